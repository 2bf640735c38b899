"""A spec's split as scikit-learn's splitters."""

import numpy as np
from sklearn import model_selection as ms


def folds_of(split, problem, seed=42):
    """For each repeat, its pairs of training and test positions."""
    kind = split["kind"]
    if kind == "auto":
        kind = "time_series" if problem.order_by else "leave_one_out" if len(problem.y) <= 200 else "kfold"
    return globals()[f"_{kind}"](
        {"seed": seed, "repeats": 1, "stratify": bool(problem.classes)} | split, problem
    )


def inner_of(split):
    if split["kind"] == "time_series":
        return split.get("inner", {"kind": "time_series", "gap": split.get("gap", 0)})
    return split.get("inner", {"kind": "kfold", "folds": 5})


def _holdout(split, problem):
    y = problem.y
    options = {"test_size": split.get("test_size", 0.3), "random_state": split["seed"]}
    if problem.groups is not None:
        pairs = ms.GroupShuffleSplit(split["repeats"], **options).split(y, y, problem.groups)
    elif split["stratify"]:
        alone = np.array([(y == label).sum() == 1 for label in y])
        others = np.flatnonzero(~alone)
        pairs = (
            (np.r_[others[train], np.flatnonzero(alone)], others[test])
            for train, test in ms.StratifiedShuffleSplit(split["repeats"], **options).split(others, y[others])
        )
    else:
        pairs = ms.ShuffleSplit(split["repeats"], **options).split(y)
    return [[pair] for pair in pairs]


def _kfold(split, problem):
    y, folds, repeats = problem.y, split.get("folds", 10), split["repeats"]
    stratified = split["stratify"] and np.bincount(y).max() >= folds
    if problem.groups is None:
        repeated = ms.RepeatedStratifiedKFold if stratified else ms.RepeatedKFold
        pairs = list(repeated(n_splits=folds, n_repeats=repeats, random_state=split["seed"]).split(y, y))
        return [pairs[start : start + folds] for start in range(0, len(pairs), folds)]
    grouped = ms.StratifiedGroupKFold if stratified else ms.GroupKFold
    splitter = grouped(folds, shuffle=True, random_state=np.random.RandomState(split["seed"]))
    return [list(splitter.split(y, y, problem.groups)) for _ in range(repeats)]


def _leave_one_out(split, problem):
    if problem.groups is None:
        return [list(ms.LeaveOneOut().split(problem.y))]
    return [list(ms.LeaveOneGroupOut().split(problem.y, groups=problem.groups))]


def _time_series(split, problem):
    frame = problem.frame.assign(_here=range(len(problem.y))).sort_index()
    if problem.order_by:
        frame = frame.sort_values(problem.order_by, kind="stable")
    order = frame["_here"].to_numpy()
    splitter = ms.TimeSeriesSplit(split.get("folds", 5), gap=split.get("gap", 0))
    times = frame[problem.order_by].to_numpy() if problem.order_by else np.arange(len(order))
    pairs = [(train[times[train] != times[test[0]]], test) for train, test in splitter.split(order)]
    return [[(order[train], order[test]) for train, test in pairs if len(train)]]


def _predefined(split, problem):
    column = problem.frame[split["column"]]
    if "test" in split:
        marks = np.where(column.isin(split["test"]), 0, -1)
    else:
        marks = np.unique(column, return_inverse=True)[1]
    return [list(ms.PredefinedSplit(marks).split())]
