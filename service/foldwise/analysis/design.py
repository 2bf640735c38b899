"""How the rows of a split were divided, and all else that intervals and tests are worked out from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.catalog.metrics import METRICS, Metric
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.tasks import AnyTask
from foldwise.results.leaderboard import Entry


@dataclass(frozen=True)
class Design:
    """How the rows were divided, which decides the interval and the test."""

    basis: Basis
    folds: int  # Over all repeats.
    ratio: float  # Test rows to training rows.
    tested: Floats  # Distinct test rows, by class.
    retests: bool = False  # There are more held-out predictions than rows.
    groups: Codes | None = None  # Of each row of the table.
    # Rows of a group that tend to share a class count as this many times fewer.
    clustering: float = 1.0

    @property
    def kind(self) -> Literal["holdout", "folds", "pooled"]:
        return "holdout" if self.folds == 1 else "folds" if self.basis == "mean" else "pooled"

    @property
    def leaves_one_row_out(self) -> bool:
        """Or nearly so: folds of two rows behave alike."""
        return self.ratio * self.rows < 3

    @cached_property
    def rows(self) -> float:
        return float(self.tested.sum())


def design_of(
    basis: Basis, folds: int, trained: int, support: Floats, y: Codes, positions: Codes, groups: Codes | None
) -> Design:
    """`trained` and `support` count a row once for each fold that trains on it, or tests it."""
    held_out = float(support.sum())
    tested = support * min(1.0, len(y) / held_out)
    design = Design(basis, folds, held_out / trained, tested, retests=held_out > len(y))
    if groups is None:
        return design
    by_position = np.zeros(positions.max() + 1, dtype=np.intp)
    by_position[positions] = groups
    return replace(design, groups=by_position, clustering=_clustering(y, groups))


def _clustering(y: Codes, groups: Codes) -> float:
    """Kish's design effect, from how much more often than by chance two rows of a group share a class."""
    sizes = np.bincount(groups).astype(np.float64)
    alike = np.unique(groups.astype(np.int64) * (y.max() + 1) + y, return_counts=True)[1]
    pairs = float((sizes * (sizes - 1)).sum())
    by_chance = float(((np.bincount(y) / len(y)) ** 2).sum())
    excess = (float((alike * (alike - 1)).sum()) - pairs * by_chance) / (1 - by_chance)
    return 1 + max(excess, 0) / len(y)


@dataclass(frozen=True)
class MethodInput:
    design: Design
    task: AnyTask
    metrics: Sequence[str]
    metric: str
    seed: int
    entries: Sequence[Entry]  # Those that have finished.
    also_bootstrapped: Sequence[str] = ()

    @property
    def measure(self) -> Metric:
        return METRICS[self.metric]

    @property
    def sign(self) -> int:
        return self.measure.sign

    @cached_property
    def costs(self) -> Floats | None:
        return self.task.cost_matrix()

    def most_of_a_row(self, metric: str) -> float:
        """What one wrong row weighs: 1, or in whatever unit costs are, the dearest error."""
        return float(self.costs.max() or 1) if self.costs is not None and METRICS[metric].needs_costs else 1.0

    @property
    def scale(self) -> float:
        return self.most_of_a_row(self.metric)

    @cached_property
    def scores(self) -> dict[int, float]:
        """The value of `metric`, by the place of each entry that has one."""
        values = (entry.value(self.metric) for entry in self.entries)
        return {place: value for place, value in enumerate(values) if value is not None}
