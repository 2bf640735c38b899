"""From a split rule to folds."""
