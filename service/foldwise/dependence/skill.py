"""How much of a nearest neighbour's skill comes from rows that a fair split would keep away from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes
from foldwise.dependence.points import Matrix
from foldwise.evaluation.likeness import Likeness, measure_chance_gap

FEWEST_RECOGNISED = 0.3  # The share of rows whose nearest neighbour must be a related row.
_CLEAR_LOSS = 0.1
_VAST_LOSS = 0.7
_CLEAR_ERRORS = 3
_NOTABLE_ERRORS = 2


@dataclass(frozen=True)
class Skill:
    """How like a row's target is that of its nearest neighbour: 0 by chance, and 1 if always the same."""

    shuffled: float
    apart: float  # With its related rows barred.
    error: float  # The standard error of the loss.

    @property
    def loss(self) -> float:
        return self.shuffled - self.apart

    def is_clearly_lower(self, least: float = _CLEAR_LOSS) -> bool:
        # A few groups cannot show any loss precisely, so a vast one needs less proof.
        errors = _NOTABLE_ERRORS if self.loss >= _VAST_LOSS else _CLEAR_ERRORS
        return self.loss >= max(least, errors * self.error)

    def seems_lower(self) -> bool:
        return self.loss >= max(_CLEAR_LOSS, _NOTABLE_ERRORS * self.error)


def measure_skill(
    distances: Matrix, is_related: NDArray[np.bool_], target: Likeness, clusters: Codes
) -> Skill:
    """Measure the skill with and without related rows. Rows of one cluster count as one piece of evidence."""
    rows, chance = np.arange(len(distances)), measure_chance_gap(target)
    shuffled = target.measure_gaps(rows, distances.argmin(axis=1))
    apart = target.measure_gaps(rows, np.where(is_related, np.inf, distances).argmin(axis=1))
    room, losses = max(chance, 1 / len(rows)), apart - shuffled
    by_cluster = np.bincount(np.unique(clusters, return_inverse=True)[1], losses - losses.mean())
    error = float(np.sqrt((by_cluster**2).sum())) / len(rows) / room
    return Skill(float(chance - shuffled.mean()) / room, float(chance - apart.mean()) / room, error)
