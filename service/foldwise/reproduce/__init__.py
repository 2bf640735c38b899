"""Prints an experiment as a script in plain scikit-learn."""
