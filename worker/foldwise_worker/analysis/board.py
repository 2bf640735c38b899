"""A board: the models of one dataset under one split, as the analysis sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS, Counts, Metric
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.tasks import AnyTask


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
class Entry:
    """A model that has finished."""

    name: str
    config: ModelConfig
    test: dict[str, dict[str, Any]]  # As in its summary.
    train: dict[str, dict[str, Any]] | None
    counts: Counts  # One line, over all held-out predictions.
    # Gives each repeat's held-out records. A call, so that only one model's are in memory at a time.
    held_out: Callable[[], Sequence[Records]]
    by_fold: Floats | None = None  # The board's metric, where the design is "folds".
    by_repeat: Sequence[float] = ()  # The board's metric, where the split repeats.
    chosen: Sequence[dict[str, Any]] = ()  # Each fold's parameters, if it was tuned.
    unconverged: int = 0  # Folds.
    sweep: str | None = None  # The name that it shares with the rest of its sweep.
    is_baseline: bool = False

    @property
    def learns(self) -> bool:
        return self.config.reads_features

    def value(self, metric: str) -> float | None:
        return self.test[metric]["value"] if metric in self.test else None


@dataclass(frozen=True)
class Board:
    dataset: str
    split: str
    design: Design
    task: AnyTask
    metrics: Sequence[str]
    metric: str
    seed: int
    entries: Sequence[Entry]  # In the order of the spec, the baseline last.
    also_bootstrapped: Sequence[str] = ()
    failed: Sequence[str] = ()  # The names of the models that are no entry.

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

    @cached_property
    def baseline(self) -> int | None:
        return next((place for place in self.scores if self.entries[place].is_baseline), None)

    @cached_property
    def ranked(self) -> list[int]:
        """The places of the scored models but the baseline, best first."""
        models = (place for place in self.scores if place != self.baseline)
        return sorted(models, key=lambda place: -self.merits[place])

    @cached_property
    def merits(self) -> dict[int, float]:
        return {place: self.measure.merit(score) for place, score in self.scores.items()}

    @cached_property
    def leaders(self) -> list[int]:
        """The places that share the first rank."""
        return [place for place in self.ranked if self.merits[place] == self.merits[self.ranked[0]]]

    @cached_property
    def sweeps(self) -> dict[str, list[int]]:
        """The places of each sweep's models, best first."""
        sweeps: dict[str, list[int]] = {}
        for place in self.ranked:
            if name := self.entries[place].sweep:
                sweeps.setdefault(name, []).append(place)
        return sweeps


def is_share_of_rows(metric: str) -> bool:
    """True of accuracy and of the micro averages, which equal it."""
    return METRICS[metric].compute is METRICS["accuracy"].compute
