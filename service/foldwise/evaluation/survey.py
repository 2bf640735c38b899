"""One pass over a dataset's features, a few columns at a time, for the findings that must read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.fingerprints import hash_values, to_numbers
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.drift import Drift, find_drifts
from foldwise.evaluation.splits.folds import Folds
from foldwise.evaluation.splits.overlap import count_seen
from foldwise.ingest.description import Column

_VALUES_AT_ONCE = 2**18  # Few enough to stay in the processor's cache.
_SAMPLED_ROWS = 600
_FEWEST_SAMPLED_OF_A_CLASS = 20
_FEWEST_OF_A_CLASS = 4
_TWINS = 0.95  # A correlation of ranks.
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Survey:
    rows: Rows
    columns: Sequence[Column]
    # How well each column alone gives the class: 0 is chance, 1 is perfectly. None if the rows are too few.
    skills: Floats | None
    row_codes: Codes  # From 0 up, and equal for rows that have the same features and class.

    @cached_property
    def drifts(self) -> dict[str, Drift]:
        return find_drifts(self.rows, self.columns)

    def find_twins(self, positions: list[int]) -> list[int]:
        """Give the first of these columns, and the others that put each class's rows in its order or the reverse."""
        sample = _draw_sample(self.rows, np.random.default_rng(0))
        if len(positions) < 2 or sample is None:
            return positions
        blocks = _read_blocks(self.rows, [self.columns[position] for position in positions], {})
        y, lines = self.rows.y[sample], (line for block in blocks for line in block[:, sample])
        ranks = np.array([np.sort(line).searchsorted(line) for line in lines], dtype=np.float64)
        # Any two columns that separate the classes agree across them, so only the order within a class counts.
        for line in ranks:
            line -= np.bincount(y, line)[y] / np.bincount(y)[y]
        lengths = np.linalg.norm(ranks, axis=1)
        is_twin = np.abs(ranks @ ranks[0]) > _TWINS * lengths * lengths[0]
        return positions[:1] + np.compress(is_twin[1:], positions[1:]).tolist()

    @property
    def has_duplicates(self) -> bool:
        return bool(self.columns) and self.row_codes.max() + 1 < len(self.rows)

    def count_tested_duplicates(self, folds: Folds) -> tuple[int, int]:
        """Count the test rows that have a copy in the training part, and all test rows, over all repeats."""
        return count_seen(self.row_codes, folds)


def survey_features(rows: Rows, loaded: Mapping[str, Floats]) -> Survey:
    """Read every feature once. `loaded` has the numeric columns that need not be read again."""
    columns = rows.columns_with(Role.NUMBER, Role.ZERO_ONE, Role.CATEGORY)
    random = np.random.default_rng(0)
    sample = _draw_sample(rows, random)
    hashes, skills = rows.y.astype(np.uint64) * _ODD, []
    for block in _read_blocks(rows, columns, loaded):
        if sample is not None:
            skills.append(_measure_skills(block[:, sample], rows.y[sample]))
        hashes += hash_values(block, random).sum(axis=0)
    return Survey(
        rows, columns, np.concatenate(skills) if skills else None, np.unique(hashes, return_inverse=True)[1]
    )


def _read_blocks(rows: Rows, columns: Sequence[Column], loaded: Mapping[str, Floats]) -> Iterator[Floats]:
    """Yield a few columns at a time, as the lines of a matrix."""
    at_once = max(1, _VALUES_AT_ONCE // rows.source.description.rows)
    for start in range(0, len(columns), at_once):
        names = [column.name for column in columns[start : start + at_once]]
        unread = [name for name in names if name not in loaded]
        read = dict(zip(unread, rows.source.read(unread).columns if unread else [], strict=True))
        lines = [loaded[name] if name in loaded else to_numbers(read[name])[rows.positions] for name in names]
        yield np.array(lines, dtype=np.float64)


def _draw_sample(rows: Rows, random: np.random.Generator) -> Codes | None:
    """Draw up to an equal share of each class, shuffled. Tiny classes prove nothing, and are left out."""
    classes = np.flatnonzero(rows.class_counts >= _FEWEST_OF_A_CLASS)
    if len(classes) < 2 or rows.class_counts[classes].sum() < _FEWEST_SAMPLED_OF_A_CLASS:
        return None
    most = max(_SAMPLED_ROWS // len(classes), _FEWEST_SAMPLED_OF_A_CLASS)
    members = (np.flatnonzero(rows.y == code) for code in classes)
    return random.permutation(np.concatenate([random.permutation(own)[:most] for own in members]))


def _measure_skills(block: Floats, y: Codes) -> Floats:
    """Measure how much more often than by chance the next row, in a column's order, has the same class.

    Equal values stay shuffled, so this suits categories and thresholds alike, and an identifier scores 0.
    """
    sizes = np.bincount(y)
    chance = (sizes - 1) / (len(y) - 1)
    worth = np.where(sizes > 0, 1 / np.maximum(sizes - 1, 1) / (1 - chance), 0)
    ordered = y[np.argsort(block, axis=1, kind="stable")]
    alike = np.where(ordered[:, 1:] == ordered[:, :-1], worth[ordered[:, 1:]], 0).sum(axis=1)
    return (alike - (chance / (1 - chance))[sizes > 0].sum()) / np.count_nonzero(sizes)
