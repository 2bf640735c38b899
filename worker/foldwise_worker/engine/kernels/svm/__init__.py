"""The support vector classifier, equal to scikit-learn's within its solver's tolerance."""
