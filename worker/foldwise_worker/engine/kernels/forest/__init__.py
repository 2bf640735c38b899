"""Decision trees, random forests and extra trees, equal to scikit-learn's bit for bit."""
