"""From a spec and its datasets to cells, jobs and folds. Nothing here fits or stores."""
