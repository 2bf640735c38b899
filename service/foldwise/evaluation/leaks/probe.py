"""What the survey asks about a column and the target, on a sample of the rows."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats

Flags = NDArray[np.bool_]

FEWEST_ROWS = 20
RESTATES = 0.97
_TWINS = 0.95  # A correlation of ranks.


class Skills(NamedTuple):
    """For each column."""

    values: Floats  # How well it alone gives the target: 0 is chance, 1 is perfectly.
    restate: Flags  # It spells the target anew, and so is a leak however well the others do.


class Lines(NamedTuple):
    """Some columns' values in the sampled rows."""

    values: Floats  # Columns × rows. A category's are codes.
    distinct: Sequence[int]  # In the whole table.
    are_categories: Sequence[bool]


class Probe(Protocol):
    @property
    def sample(self) -> Codes:
        """Shuffled, so that rows with equal values meet in no order."""

    def measure(self, lines: Lines) -> Skills: ...

    def find_twins(self, lines: Lines) -> Flags:
        """Tell which columns say the same as the first."""


def correlate_with_first(remainders: Floats) -> Flags:
    """Tell which lines follow the first or its reverse. Each is a column's ranks, less what the target explains."""
    lengths = np.linalg.norm(remainders, axis=1)
    return np.abs(remainders @ remainders[0]) > _TWINS * lengths * lengths[0]
