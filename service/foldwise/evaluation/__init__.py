"""What a job means: its rows, folds, task, pipeline and search. Planning and the workers both use it."""
