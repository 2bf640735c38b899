"""Seeded subsets of rows. A larger one holds every smaller one, and rows keep their order."""

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.data.rows import Rows


def stratified(rows: Rows, among: Codes, count: int, seed: int) -> Codes:
    """A subset with each stratum in proportion, and with at least one row of each if there is room."""
    if count >= len(among):
        return among
    strata = rows.strata[among]
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    sizes, sorted_strata = np.bincount(strata), strata[order]
    rank_in_stratum = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[sorted_strata]
    taken = order[np.argsort(rank_in_stratum / sizes[sorted_strata], kind="stable")[:count]]
    return among[np.sort(taken)]


def for_training(rows: Rows, train: Codes, count: int, seed: int, in_time: bool) -> Codes:
    """What a smaller dataset would have held: whole groups and, in time, the latest rows."""
    if count >= len(train) or (rows.groups is None and not in_time):
        return stratified(rows, train, count, seed)
    _, groups = np.unique(train if rows.groups is None else rows.groups.codes[train], return_inverse=True)
    sizes = np.bincount(groups)
    if in_time:
        latest = np.zeros(len(sizes), dtype=np.int64)
        np.maximum.at(latest, groups, rows.time[train])
        order = np.argsort(-latest)
    else:
        order = np.random.default_rng(seed).permutation(len(sizes))
    enough = np.searchsorted(np.cumsum(sizes[order]), count) + 1
    return train[np.isin(groups, order[:enough])]
