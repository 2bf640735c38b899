"""How well a column gives a class."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.leaks.probe import FEWEST_ROWS, RESTATES, Flags, Lines, Skills, correlate_with_first

_SAMPLED_ROWS = 600
_FEWEST_OF_A_CLASS = 4


@dataclass(frozen=True)
class ClassProbe:
    sample: Codes
    y: Codes  # Of the sample.
    classes: int

    def measure(self, lines: Lines) -> Skills:
        """Measure how much more often than by chance the next row, in a column's order, has the same class.

        Equal values stay shuffled, so this suits categories and thresholds alike, and an identifier scores 0.
        """
        sizes = np.bincount(self.y)
        chance = (sizes - 1) / (len(self.y) - 1)
        worth = np.where(sizes > 0, 1 / np.maximum(sizes - 1, 1) / (1 - chance), 0)
        ordered = self.y[np.argsort(lines.values, axis=1, kind="stable")]
        alike = np.where(ordered[:, 1:] == ordered[:, :-1], worth[ordered[:, 1:]], 0).sum(axis=1)
        skills = (alike - (chance / (1 - chance))[sizes > 0].sum()) / np.count_nonzero(sizes)
        return Skills(skills, (skills >= RESTATES) & (np.array(lines.distinct) <= 2 * self.classes))

    def find_twins(self, lines: Lines) -> Flags:
        ranks = np.array([np.sort(line).searchsorted(line) for line in lines.values], dtype=np.float64)
        # Any two columns that separate the classes agree across them, so only the order within a class counts.
        for line in ranks:
            line -= np.bincount(self.y, line)[self.y] / np.bincount(self.y)[self.y]
        return correlate_with_first(ranks)


def sample_classes(rows: Rows, random: np.random.Generator) -> ClassProbe | None:
    """Draw up to an equal share of each class. Tiny classes prove nothing, and are left out."""
    classes = np.flatnonzero(rows.class_counts >= _FEWEST_OF_A_CLASS)
    if len(classes) < 2 or rows.class_counts[classes].sum() < FEWEST_ROWS:
        return None
    most = max(_SAMPLED_ROWS // len(classes), FEWEST_ROWS)
    members = (np.flatnonzero(rows.y == code) for code in classes)
    sample = random.permutation(np.concatenate([random.permutation(own)[:most] for own in members]))
    return ClassProbe(sample, rows.y[sample], len(rows.classes))
