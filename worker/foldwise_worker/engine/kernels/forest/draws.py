"""Draws a node's columns and thresholds from scikit-learn's random stream, for classes and numbers alike."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise_worker.engine.kernels.compiling import Array, inlined
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.workspace import BestSplit, TreeRules

LARGEST_DRAW = 2**31 - 1
NEAR = np.float32(1e-7)  # No split passes between values that are this close.


@inlined
def _draw(stream: Array) -> int:
    """The next number of scikit-learn's `our_rand_r`."""
    state = stream[0]
    state = np.uint32(state ^ (state << 13))
    state = np.uint32(state ^ (state >> 17))
    stream[0] = state ^ (state << 5)
    return stream[0] & LARGEST_DRAW


def make_column_search(
    try_column: Callable[..., tuple[bool, BestSplit]],
) -> Callable[..., tuple[BestSplit, int]]:
    """A compiled search. `try_column` says whether a column varies in a node, and gives the best split so far."""

    @inlined
    def search(data: Ranks, rules: TreeRules, work: Any, node: Any, known: int) -> tuple[BestSplit, int]:
        """The best split among randomly drawn columns, and how many columns are now known to be constant.

        `work.columns` holds, in this order: known constants that were drawn, those that were not,
        constants found here, columns not yet drawn, and columns that were tried.
        """
        columns, best = work.columns, BestSplit(-math.inf, -1, 0.0)
        untried, visited, drawn, found = len(columns), 0, 0, 0
        while untried > known + found and (visited < rules.max_features or visited <= found + drawn):
            visited += 1
            place: Any = drawn + np.int64(np.uint32(_draw(work.stream)) % np.uint32(untried - found - drawn))
            if place < known:
                target, drawn = drawn, drawn + 1
            else:
                place += found
                varies, best = try_column(data, rules, work, node, columns[place], best)
                if varies:
                    target = untried = untried - 1
                else:
                    target, found = known + found, found + 1
            columns[place], columns[target] = columns[target], columns[place]
        for place in range(known):
            columns[place] = work.constant_columns[place]
        for place in range(known, known + found):
            work.constant_columns[place] = columns[place]
        return best, known + found

    return search


@inlined
def halve(values: Array, below: Any, above: Any) -> float:
    """The threshold between two ranks."""
    return np.float64(values[below]) / 2.0 + np.float64(values[above]) / 2.0


@inlined
def pick_threshold(low: float, high: float, stream: Array) -> float:
    """A random threshold."""
    threshold = (np.float64(high) - np.float64(low)) * _draw(stream) / LARGEST_DRAW + low
    return np.float64(low) if threshold == high else threshold
