"""One pass over a dataset's features, a few columns at a time, for the findings that must read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import Coded
from foldwise.evaluation.drift import Drift, find_drifts
from foldwise.evaluation.splits.folds import FoldAssignment, Folds
from foldwise.ingest.description import Column

_VALUES_AT_ONCE = 2**22
_SAMPLED_ROWS = 600
_FEWEST_SAMPLED_OF_A_CLASS = 20
_FEWEST_OF_A_CLASS = 4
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

    @property
    def has_duplicates(self) -> bool:
        return bool(self.columns) and self.row_codes.max() + 1 < len(self.rows)

    def count_tested_duplicates(self, folds: Folds) -> tuple[int, int]:
        """Count the test rows that have a copy in the training part, and all test rows, over all repeats."""
        codes = self.row_codes
        if not isinstance(folds, FoldAssignment):
            found = (np.isin(codes[fold.test], codes[fold.train], kind="table") for fold in folds)
            return sum(int(marks.sum()) for marks in found), sum(len(fold.test) for fold in folds)
        # Fold by fold, leave-one-out would take n² steps.
        seen, codes = 0, codes[folds.among]
        for assigned in folds.assigned:
            some_fold = np.empty(codes.max() + 1, dtype=assigned.dtype)
            some_fold[codes] = assigned
            straddles = np.bincount(codes[some_fold[codes] != assigned], minlength=len(some_fold)) > 0
            seen += int((straddles[codes] & (assigned >= 0)).sum())
        return seen, int((folds.assigned >= 0).sum())


def survey_features(rows: Rows, loaded: Mapping[str, Floats]) -> Survey:
    """Read every feature once. `loaded` has the numeric columns that need not be read again."""
    columns = rows.columns_with(Role.NUMBER, Role.ZERO_ONE, Role.CATEGORY)
    random = np.random.default_rng(0)
    sample = _draw_sample(rows, random)
    hashes, skills = rows.y.astype(np.uint64) * _ODD, []
    for block in _read_blocks(rows, columns, loaded):
        if sample is not None:
            skills.append(_measure_skills(block[:, sample], rows.y[sample]))
        hashes += _hash_rows(block, random)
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
        lines = [
            loaded[name] if name in loaded else _to_numbers(read[name])[rows.positions] for name in names
        ]
        yield np.array(lines, dtype=np.float64)


def _to_numbers(column: pa.ChunkedArray) -> Floats | Codes:
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column.to_numpy() if is_numeric else Coded.of(column).codes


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


def _hash_rows(block: Floats, random: np.random.Generator) -> NDArray[np.uint64]:
    # Adding zero makes -0 the same as 0.
    bits = (block + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= random.integers(2**64, size=(len(block), 1), dtype=np.uint64) | 1
    bits ^= bits >> 29
    return bits.sum(axis=0)
