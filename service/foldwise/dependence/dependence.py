"""A dependence that was found between rows, and whether a split lets a model profit from it."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes
from foldwise.dependence.skill import Skill
from foldwise.evaluation.splits.folds import Folds
from foldwise.evaluation.splits.overlap import count_seen
from foldwise.spec.experiment import Group

# Of the test rows that a shuffled split would expose. A cut through a sorted file parts a few rows too.
_NOTABLE_EXPOSURE = 0.25
_MOST_FOLDS_READ = 20


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows that recognise each other, by their group or by their place in time."""

    sets: Codes  # For each row, its group or its stretch of time.
    recognised: float  # The share of rows whose nearest neighbour is related to them.
    skill: Skill
    is_certain: bool
    group: Group | None = None
    order_by: str | None = None
    moments: Codes | None = None  # With `order_by`, the rank of each row's date.

    @property
    def set_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.sets)))

    def is_exposed_by(self, folds: Folds) -> bool:
        """Tell whether many test rows have related rows in their training part. In time, only later ones count."""
        if self.moments is None:
            seen, tested = count_seen(self.sets, folds)
            has_mates = np.bincount(self.sets)[self.sets] > 1
            return bool(seen / tested >= _NOTABLE_EXPOSURE * has_mates.mean())
        exposed = []
        for position in range(0, len(folds), -(-len(folds) // _MOST_FOLDS_READ)):
            fold, latest = folds[position], np.full(self.sets.max() + 1, -1, dtype=self.moments.dtype)
            np.maximum.at(latest, self.sets[fold.train], self.moments[fold.train])
            exposed.append(latest[self.sets[fold.test]] >= self.moments[fold.test])
        return bool(np.concatenate(exposed).mean() >= _NOTABLE_EXPOSURE)
