"""One function for each kind of split, named as it is. Each divides `rows`, and yields (repeat, train, test)."""

from collections.abc import Iterator

import numpy as np
from sklearn import model_selection

from foldwise.reproduce.plain.tables import Array, ExperimentData

Folds = Iterator[tuple[int, Array, Array]]


def holdout(
    data: ExperimentData, rows: Array, test_size: float, repeats: int, seed: int, stratify: bool
) -> Folds:
    """Random divisions into a training part and a test part. Groups stay whole."""
    y, is_alone = data.y[rows], np.zeros(len(rows), dtype=bool)
    options = {"n_splits": repeats, "test_size": test_size, "random_state": seed}
    if data.groups is not None:
        splits = model_selection.GroupShuffleSplit(**options).split(y, groups=data.groups[rows])
    elif stratify and np.bincount(y).max() > 1:
        is_alone = np.bincount(y)[y] == 1  # A class of one row goes to the training part.
        splits = model_selection.StratifiedShuffleSplit(**options).split(y[~is_alone], y[~is_alone])
    else:
        splits = model_selection.ShuffleSplit(**options).split(y)
    for repeat, (train, test) in enumerate(splits):
        yield repeat, np.concatenate([rows[~is_alone][train], rows[is_alone]]), rows[~is_alone][test]


def kfold(data: ExperimentData, rows: Array, folds: int, repeats: int, seed: int, stratify: bool) -> Folds:
    """The folds of k-fold cross-validation, shuffled anew for each repeat. Groups stay whole."""
    y, groups = data.y[rows], None if data.groups is None else data.groups[rows]
    if stratify and np.bincount(y).max() >= folds:
        splitter_class = (
            model_selection.StratifiedKFold if groups is None else model_selection.StratifiedGroupKFold
        )
    else:
        splitter_class = model_selection.KFold if groups is None else model_selection.GroupKFold
    splitter = splitter_class(folds, shuffle=True, random_state=np.random.RandomState(seed))
    for repeat in range(repeats):
        for train, test in splitter.split(y, y, groups):
            yield repeat, rows[train], rows[test]


def leave_one_out(data: ExperimentData, rows: Array) -> Folds:
    """A fold for each row or, if there are groups, for each group."""
    groups = np.arange(len(rows)) if data.groups is None else data.groups[rows]
    for train, test in model_selection.LeaveOneGroupOut().split(rows, groups=groups):
        yield 0, rows[train], rows[test]


def time_series(data: ExperimentData, rows: Array, folds: int, gap: int) -> Folds:
    """Folds that train on the past and test on what follows. No training row has the time of a test row."""
    timeline = rows[np.lexsort([data.position[rows], data.time[rows]])]
    for train, test in model_selection.TimeSeriesSplit(folds, gap=gap).split(timeline):
        past = train[data.time[timeline[train]] < data.time[timeline[test[0]]]]
        if len(past):
            yield 0, timeline[past], timeline[test]


def predefined(data: ExperimentData, rows: Array, fold: Array) -> Folds:
    """The folds that the data gives: `fold` has the number of the fold that tests each row, or -1 for none."""
    for train, test in model_selection.PredefinedSplit(fold[rows]).split():
        yield 0, rows[train], rows[test]
