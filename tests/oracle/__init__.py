"""docs/reference/methods.md in plain scikit-learn and pandas. It imports nothing from Foldwise."""
