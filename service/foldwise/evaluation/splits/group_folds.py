"""The folds of scikit-learn's StratifiedGroupKFold, with all folds tried at once for each group.

Its loops take a minute for 100,000 groups, and planner and workers would each wait for them. Equal spreads
are told apart by rounding, so the sums here run in the same order as there.
"""

import math

import numpy as np

from foldwise.arrays import Codes, Floats

_NUMBERS_AT_ONCE = 2**20


def stratified_group_folds(y: Codes, groups: Codes, folds: int, random: np.random.RandomState) -> Codes:
    """Each row's fold. The most lopsided groups go first, each to where it leaves the classes most even."""
    classes, y = np.unique(y, return_inverse=True)
    distinct, groups = np.unique(groups, return_inverse=True)
    group_counts = np.bincount(groups * len(classes) + y, minlength=len(distinct) * len(classes))
    group_counts = group_counts.reshape(len(distinct), -1).astype(np.float64)
    shuffled = random.permutation(len(distinct))
    order = shuffled[np.argsort(-group_counts[shuffled].std(axis=1), kind="stable")]
    totals, sizes = group_counts.sum(axis=0), group_counts.sum(axis=1).tolist()
    fold_counts, rows = np.zeros((folds, len(classes))), [0.0] * folds
    trials = np.array_split(
        np.eye(folds)[:, :, None], min(folds, 1 + folds * fold_counts.size // _NUMBERS_AT_ONCE)
    )
    group_folds = np.empty(len(distinct), dtype=np.int32)
    for group in order.tolist():
        counts = group_counts[group]
        spreads = [spread for tried in trials for spread in _spreads((fold_counts + tried * counts) / totals)]
        fold = group_folds[group] = _find_evenest(spreads, rows)
        fold_counts[fold] += counts
        rows[fold] += sizes[group]
    return group_folds[groups]


def _spreads(shares: Floats) -> list[float]:
    """How unevenly each trial spreads the classes: the mean over classes of the deviation over folds.

    `shares` is trials × folds × classes. NumPy's `std` and `mean` would be slower.
    """
    _, folds, classes = shares.shape
    shares -= np.add.reduce(shares, 1, keepdims=True) / folds
    shares *= shares
    return (np.add.reduce(np.sqrt(np.add.reduce(shares, 1) / folds), 1) / classes).tolist()


def _find_evenest(spreads: list[float], rows: list[float]) -> int:
    """The fold with the least spread; of those that are equal by numpy.isclose, the one with fewer rows."""
    best, least = 0, math.inf
    for fold, spread in enumerate(spreads):
        if spread < least or (spread - least <= 1e-8 + 1e-5 * least and rows[fold] < rows[best]):
            best, least = fold, spread
    return best
