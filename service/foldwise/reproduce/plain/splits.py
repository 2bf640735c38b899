"""One function for each kind of split, named as it is. Each divides `rows`, and yields (repeat, train, test)."""

from collections.abc import Iterator

import numpy as np
from sklearn import model_selection

from foldwise.reproduce.plain.tables import Array, Data

Folds = Iterator[tuple[int, Array, Array]]


def holdout(data: Data, rows: Array, test_size: float, repeats: int, seed: int, stratify: bool) -> Folds:
    y, alone = data.y[rows], np.zeros(len(rows), dtype=bool)
    options = {"n_splits": repeats, "test_size": test_size, "random_state": seed}
    if data.groups is not None:
        parts = model_selection.GroupShuffleSplit(**options).split(y, groups=data.groups[rows])
    elif stratify and np.bincount(y).max() > 1:
        alone = np.bincount(y)[y] == 1  # A class of one row goes to the training part.
        parts = model_selection.StratifiedShuffleSplit(**options).split(y[~alone], y[~alone])
    else:
        parts = model_selection.ShuffleSplit(**options).split(y)
    for repeat, (train, test) in enumerate(parts):
        yield repeat, np.concatenate([rows[~alone][train], rows[alone]]), rows[~alone][test]


def kfold(data: Data, rows: Array, folds: int, repeats: int, seed: int, stratify: bool) -> Folds:
    y, groups = data.y[rows], None if data.groups is None else data.groups[rows]
    if stratify and np.bincount(y).max() >= folds:
        kind = model_selection.StratifiedKFold if groups is None else model_selection.StratifiedGroupKFold
    else:
        kind = model_selection.KFold if groups is None else model_selection.GroupKFold
    splitter = kind(folds, shuffle=True, random_state=np.random.RandomState(seed))
    for repeat in range(repeats):
        for train, test in splitter.split(y, y, groups):
            yield repeat, rows[train], rows[test]


def leave_one_out(data: Data, rows: Array) -> Folds:
    """With groups, one group at a time."""
    units = np.arange(len(rows)) if data.groups is None else data.groups[rows]
    for train, test in model_selection.LeaveOneGroupOut().split(rows, groups=units):
        yield 0, rows[train], rows[test]


def time_series(data: Data, rows: Array, folds: int, gap: int) -> Folds:
    """No training row shares its time with a test row."""
    timeline = rows[np.lexsort([data.place[rows], data.time[rows]])]
    for train, test in model_selection.TimeSeriesSplit(folds, gap=gap).split(timeline):
        past = train[data.time[timeline[train]] < data.time[timeline[test[0]]]]
        if len(past):
            yield 0, timeline[past], timeline[test]


def predefined(data: Data, rows: Array, fold: Array) -> Folds:
    """`fold` numbers the fold that tests each row; -1 is none."""
    for train, test in model_selection.PredefinedSplit(fold[rows]).split():
        yield 0, rows[train], rows[test]
