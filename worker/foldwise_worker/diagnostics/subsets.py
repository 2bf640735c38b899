"""Seeded subsets of rows. A larger one holds every smaller one, and rows keep their order."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.data.rows import Rows


def stratified(rows: Rows, among: Codes, count: int, seed: int) -> Codes:
    """Each class in proportion, and with at least one row if there is room."""
    if count >= len(among):
        return among
    y = rows.y[among]
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    sizes, sorted_y = np.bincount(y), y[order]
    within_class = np.arange(len(y)) - (np.cumsum(sizes) - sizes)[sorted_y]
    taken = order[np.argsort(within_class / sizes[sorted_y], kind="stable")[:count]]
    return among[np.sort(taken)]


def for_training(rows: Rows, train: Codes, count: int, seed: int, in_time: bool) -> Codes:
    """What a smaller dataset would have held: whole groups and, in time, the latest rows."""
    if count >= len(train) or (rows.groups is None and not in_time):
        return stratified(rows, train, count, seed)
    _, units = np.unique(train if rows.groups is None else rows.groups.codes[train], return_inverse=True)
    sizes = np.bincount(units)
    if in_time:
        latest = np.zeros(len(sizes), dtype=np.int64)
        np.maximum.at(latest, units, rows.time[train])
        order = np.argsort(-latest)
    else:
        order = np.random.default_rng(seed).permutation(len(sizes))
    enough = np.searchsorted(np.cumsum(sizes[order]), count) + 1
    return train[np.isin(units, order[:enough])]
