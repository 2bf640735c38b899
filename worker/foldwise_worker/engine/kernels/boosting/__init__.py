"""Histogram gradient boosting, equal to scikit-learn's bit for bit."""
