"""Finds the leaderboard of another experiment that was tested on the same rows, so that the two can be paired."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.tasks import AnyTask
from foldwise.refusal import Refusal, listing, quote

# Numbers this close, in proportion, differ only by how a file wrote them.
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class HeldOutRows:
    """Each fold's test rows, ordered by repeat, fold and row."""

    task: AnyTask
    folds: Codes  # Repeat and fold, as 2 × rows.
    rows: Codes
    actual: NDArray[Any]  # Codes of classes, or numbers.
    weights: Floats | None

    def find_difference(self, other: "HeldOutRows") -> str | None:
        """Say what keeps the two from being paired row by row, if anything does."""
        if self.task.kind != other.task.kind:
            return f"one is a {self.task.kind}, and the other a {other.task.kind}"
        if sorted(self.task.classes) != sorted(other.task.classes):
            return f"one has the classes {listing(self.task.classes)}, and the other {listing(other.task.classes)}"
        return self._compare_folds(other) or self._compare_targets(other) or self._compare_weights(other)

    def _compare_folds(self, other: "HeldOutRows") -> str | None:
        if np.array_equal(self.rows, other.rows) and np.array_equal(self.folds, other.folds):
            return None
        own, others = np.unique(self.rows), np.unique(other.rows)
        if len(apart := np.setxor1d(own, others, assume_unique=True)):
            return (
                f"they hold out different rows: {len(own):,} and {len(others):,}, and only one holds out "
                f"row {apart[0]} (from 0)"
            )
        counts = [np.diff(held_out.folds).any(axis=0).sum() + 1 for held_out in (self, other)]
        if counts[0] == counts[1]:
            return (
                "they deal the rows into different folds, as another seed, order of the rows or `group` does. "
                "Groups of copies change with the features, so to test a column, `exclude` it in one model"
            )
        return f"they have {counts[0]:,} and {counts[1]:,} folds over all repeats"

    def _compare_targets(self, other: "HeldOutRows") -> str | None:
        labels = self.task.classes
        theirs = recode_classes(other.task, self.task)[other.actual] if labels else other.actual
        if not len(apart := np.flatnonzero(~np.isclose(self.actual, theirs, _TOLERANCE, 0))):
            return None
        first = apart[self.rows[apart].argmin()]
        own, others = (labels[y[first]] if labels else y[first].item() for y in (self.actual, theirs))
        return f"the target of row {self.rows[first]} (from 0) is {quote(own)} in one, and {quote(others)} in the other"

    def _compare_weights(self, other: "HeldOutRows") -> str | None:
        if self.weights is None or other.weights is None:
            return None if self.weights is other.weights else "only one has a `weight`"
        shares = self.weights / self.weights.sum(), other.weights / other.weights.sum()
        return None if np.allclose(*shares, _TOLERANCE, 0) else "they give the rows different weights"


@dataclass(frozen=True)
class HeldOutSplit:
    """One dataset under one split, whether it is planned or stored."""

    dataset: str
    split: str
    read_rows: Callable[[], HeldOutRows]
    models: Sequence[str] = ()  # Those that have succeeded.

    @cached_property
    def rows(self) -> HeldOutRows:
        return self.read_rows()

    def __str__(self) -> str:
        return f"{quote(self.dataset)} under {quote(self.split)}"


def recode_classes(source: AnyTask, target: AnyTask) -> Codes:
    """Give each class of one task its code in another, which may order the same labels otherwise."""
    codes = {label: code for code, label in enumerate(target.classes)}
    return np.array([codes[label] for label in source.classes], dtype=np.intp)


def find_counterpart(own: HeldOutSplit, candidates: Sequence[HeldOutSplit]) -> HeldOutSplit:
    """Find the candidate with the same held-out rows, or refuse with the cause. Names decide only among several."""

    def compare_names(candidate: HeldOutSplit) -> tuple[bool, bool]:
        return candidate.dataset != own.dataset, candidate.split != own.split

    for _, alike in groupby(sorted(candidates, key=compare_names), compare_names):
        matches = [candidate for candidate in alike if own.rows.find_difference(candidate.rows) is None]
        if len(matches) > 1:
            raise Refusal(
                f"{own} has the same held-out rows as both {matches[0]} and {matches[1]} of the other experiment. "
                "Give its dataset and split the `name`s of the one that is meant.",
                409,
            )
        if matches:
            return matches[0]
    nearest = min(candidates, key=compare_names)
    raise Refusal(
        f"{own} cannot be compared with {nearest} of the other experiment: {own.rows.find_difference(nearest.rows)}. "
        "Test both on the same rows, targets and weights, with the same split and seed.",
        409,
    )
