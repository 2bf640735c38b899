"""One pass over a dataset's features, a few columns at a time, for the findings that must read them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import FEATURES, Role
from foldwise.evaluation.data.fingerprints import hash_values, number_copies, to_numbers
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.drift import Drift, find_drifts
from foldwise.evaluation.leaks.classes import sample_classes
from foldwise.evaluation.leaks.numbers import sample_numbers
from foldwise.evaluation.leaks.probe import Lines, Probe, Skills
from foldwise.evaluation.leaks.texts import measure_text
from foldwise.evaluation.splits.folds import Folds
from foldwise.evaluation.splits.overlap import count_seen
from foldwise.ingest.description import Column

_VALUES_AT_ONCE = 2**18  # Few enough to stay in the processor's cache.
_DRAW_PROBE: Mapping[str, Callable[[Rows, np.random.Generator], Probe | None]] = {
    "classification": sample_classes,
    "regression": sample_numbers,
}


@dataclass(frozen=True)
class Survey:
    rows: Rows
    columns: Sequence[Column]
    probe: Probe | None  # None if the rows are too few.
    skills: Skills | None
    telling_words: Mapping[str, list[str]]  # For each column of text, as in `TextSkill`.
    row_codes: Codes  # From 0 up, and equal for rows that have the same features and target.

    @cached_property
    def drifts(self) -> dict[str, Drift]:
        """By name, for the features and for a numeric target, whose unit may differ as theirs may."""
        target = [] if self.rows.classes else [self.rows.source.columns[self.rows.data.target]]
        return find_drifts(self.rows, [*target, *self.columns])

    def find_twins(self, positions: list[int]) -> list[int]:
        """Give the first of these columns, and the others that say the same."""
        if len(positions) < 2 or self.probe is None:
            return positions
        columns = [self.columns[position] for position in positions]
        values = np.concatenate(
            [block[:, self.probe.sample] for _, block in _read_blocks(self.rows, columns, {})]
        )
        is_twin = self.probe.find_twins(_describe_lines(values, columns))
        return positions[:1] + np.compress(is_twin[1:], positions[1:]).tolist()

    @property
    def has_duplicates(self) -> bool:
        return bool(self.columns) and self.row_codes.max() + 1 < len(self.rows)

    def count_tested_duplicates(self, folds: Folds) -> tuple[int, int]:
        """Count the test rows that have a copy in the training part, and all test rows, over all repeats."""
        return count_seen(self.row_codes, folds)

    @cached_property
    def feature_codes(self) -> Codes:
        """From 0 up, and equal for rows that have the same features, whatever their targets."""
        return number_copies(self.rows.source, self.rows.data.roles, self.rows.positions)[0]

    def count_tested_lookalikes(self, folds: Folds) -> tuple[int, int]:
        """Count the test rows whose features stand in the training part, and all test rows, over all repeats."""
        return count_seen(self.feature_codes, folds)


def survey_features(rows: Rows, loaded: Mapping[str, Floats]) -> Survey:
    """Read every feature once. `loaded` has the numeric columns that need not be read again."""
    columns = rows.columns_with(*FEATURES)
    random = np.random.default_rng(0)
    probe, measured = _DRAW_PROBE[rows.data.task](rows, random), []
    hashes = hash_values(rows.y[None].astype(np.float64), random)[0]
    for own, block in _read_blocks(rows, columns, loaded):
        if probe:
            measured.append(probe.measure(_describe_lines(block[:, probe.sample], own)))
        hashes += hash_values(block, random).sum(axis=0)
    skills = Skills(*map(np.concatenate, zip(*measured, strict=True))) if measured else None
    words = _read_texts(rows, columns, probe, skills) if probe and skills else {}
    return Survey(rows, columns, probe, skills, words, np.unique(hashes, return_inverse=True)[1])


def _read_texts(rows: Rows, columns: Sequence[Column], probe: Probe, skills: Skills) -> dict[str, list[str]]:
    """Raise each text's skill, so far that of its whole values, to what its words give. Give the telling words."""
    texts, words = rows.columns_with(Role.TEXT), {}
    for column, cells in zip(texts, rows.source.read_each(texts), strict=True):
        sampled = cells.take(rows.positions[probe.sample]).cast(pa.string()).to_pylist()
        found, position = measure_text(sampled, rows.y[probe.sample], probe), columns.index(column)
        skills.values[position] = max(skills.values[position], found.value)
        skills.restate[position] |= found.restates
        words[column.name] = found.words if found.restates or found.value >= skills.values[position] else []
    return words


def _describe_lines(values: Floats, columns: Sequence[Column]) -> Lines:
    return Lines(
        values, [column.distinct for column in columns], [column.type == "category" for column in columns]
    )


def _read_blocks(
    rows: Rows, columns: Sequence[Column], loaded: Mapping[str, Floats]
) -> Iterator[tuple[Sequence[Column], Floats]]:
    """Yield a few columns at a time, with their values as the lines of a matrix."""
    at_once = max(1, _VALUES_AT_ONCE // rows.source.description.rows)
    for start in range(0, len(columns), at_once):
        own = columns[start : start + at_once]
        names = [column.name for column in own]
        unread = [name for name in names if name not in loaded]
        read = dict(zip(unread, rows.source.read(unread).columns if unread else [], strict=True))
        lines = [loaded[name] if name in loaded else to_numbers(read[name])[rows.positions] for name in names]
        yield own, np.array(lines, dtype=np.float64)
