"""From a spec and its datasets to cells, recipes and folds. Nothing here fits or stores."""
