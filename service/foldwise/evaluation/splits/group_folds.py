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
    of_groups = np.bincount(groups * len(classes) + y, minlength=len(distinct) * len(classes))
    of_groups = of_groups.reshape(len(distinct), -1).astype(np.float64)
    shuffled = random.permutation(len(distinct))
    order = shuffled[np.argsort(-of_groups[shuffled].std(axis=1), kind="stable")]
    totals, sizes = of_groups.sum(axis=0), of_groups.sum(axis=1).tolist()
    of_folds, rows = np.zeros((folds, len(classes))), [0.0] * folds
    trials = np.array_split(
        np.eye(folds)[:, :, None], min(folds, 1 + folds * of_folds.size // _NUMBERS_AT_ONCE)
    )
    fold_of = np.empty(len(distinct), dtype=np.int32)
    for group in order.tolist():
        own = of_groups[group]
        spreads = [it for tried in trials for it in _spreads((of_folds + tried * own) / totals)]
        fold = fold_of[group] = _evenest(spreads, rows)
        of_folds[fold] += own
        rows[fold] += sizes[group]
    return fold_of[groups]


def _spreads(shares: Floats) -> list[float]:
    """Of trials × folds × classes: the mean over classes of the deviation over folds, without NumPy's wrappers."""
    _, folds, classes = shares.shape
    shares -= np.add.reduce(shares, 1, keepdims=True) / folds
    shares *= shares
    return (np.add.reduce(np.sqrt(np.add.reduce(shares, 1) / folds), 1) / classes).tolist()


def _evenest(spreads: list[float], rows: list[float]) -> int:
    """Of folds that are as even by numpy.isclose, the smaller."""
    best, least = 0, math.inf
    for fold, spread in enumerate(spreads):
        if spread < least or (spread - least <= 1e-8 + 1e-5 * least and rows[fold] < rows[best]):
            best, least = fold, spread
    return best
