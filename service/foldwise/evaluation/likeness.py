"""How alike the targets of two rows are, for classes and for numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Codes, Floats, Targets, rank


@dataclass(frozen=True)
class ClassLikeness:
    """Two rows are 0 apart if they have one class, and else 1."""

    values: Codes

    def measure_gaps(self, rows: Any, others: Any) -> Floats:
        return (self.values[rows] != self.values[others]).astype(np.float64)

    def measure_mean_gap(self, groups: Codes) -> float:
        """Give the mean gap between two rows of one group."""
        cells = groups.astype(np.int64) * (self.values.max() + 1) + self.values
        return 1 - _count_pairs(cells) / _count_pairs(groups)


@dataclass(frozen=True)
class NumberLikeness:
    """Two rows are as far apart as their ranks, so neither the unit nor an outlier matters."""

    numbers: Floats

    @cached_property
    def values(self) -> Floats:
        return rank(self.numbers) / len(self.numbers)

    def measure_gaps(self, rows: Any, others: Any) -> Floats:
        return np.abs(self.values[rows] - self.values[others])

    def measure_mean_gap(self, groups: Codes) -> float:
        order = np.lexsort((self.values, groups))
        ordered = groups[order]
        below = np.arange(len(order)) - ordered.searchsorted(ordered)
        above = ordered.searchsorted(ordered, "right") - 1 - np.arange(len(order))
        return float(self.values[order] @ (below - above)) / _count_pairs(groups)


Likeness = ClassLikeness | NumberLikeness


def compare_targets(y: Targets) -> Likeness:
    return NumberLikeness(y) if y.dtype.kind == "f" else ClassLikeness(y)


def measure_chance_gap(likeness: Likeness) -> float:
    """Give the mean gap between any two rows."""
    return likeness.measure_mean_gap(np.zeros(len(likeness.values), dtype=np.intp))


def _count_pairs(codes: Codes) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float((sizes * (sizes - 1)).sum()) / 2
