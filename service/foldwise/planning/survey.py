"""One pass over a dataset's features, a few columns at a time, for the findings that must read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import Coded
from foldwise.ingest.description import Column

_CELLS_AT_ONCE = 2**22
_SAMPLED_ROWS = 600
_FEWEST_SAMPLED_OF_A_CLASS = 20
_FEWEST_OF_A_CLASS = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Survey:
    columns: Sequence[Column]
    # How well each column alone gives the class: 0 is chance, 1 is perfectly. None if the rows are too few.
    skills: Floats | None
    fingerprints: NDArray[np.uint64]  # Equal for rows that have the same features and class.


def survey_of(rows: Rows, loaded: Mapping[str, Floats]) -> Survey:
    """`loaded` has the numeric columns that need not be read again."""
    columns = columns_with(rows.data.roles, rows.source, Role.NUMBER, Role.ZERO_ONE, Role.CATEGORY)
    random = np.random.default_rng(0)
    sample = _sample(rows, random)
    fingerprints, skills = rows.y.astype(np.uint64) * _ODD, []
    for block in _blocks(rows, columns, loaded):
        if sample is not None:
            skills.append(_skills(block[:, sample], rows.y[sample]))
        fingerprints += _fingerprints(block, random)
    return Survey(columns, np.concatenate(skills) if skills else None, fingerprints)


def _blocks(rows: Rows, columns: Sequence[Column], loaded: Mapping[str, Floats]) -> Iterator[Floats]:
    """One line for each column."""
    at_once = max(1, _CELLS_AT_ONCE // rows.source.description.rows)
    for start in range(0, len(columns), at_once):
        names = [column.name for column in columns[start : start + at_once]]
        unread = [name for name in names if name not in loaded]
        read = dict(zip(unread, rows.source.read(unread).columns if unread else [], strict=True))
        lines = [loaded[name] if name in loaded else _numbers(read[name])[rows.positions] for name in names]
        yield np.array(lines, dtype=np.float64)


def _numbers(column: pa.ChunkedArray) -> Floats | Codes:
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column.to_numpy() if is_numeric else Coded.of(column).codes


def _sample(rows: Rows, random: np.random.Generator) -> Codes | None:
    """As many of each class as it has, up to an equal share, and shuffled. Tiny classes prove nothing."""
    classes = np.flatnonzero(rows.class_counts >= _FEWEST_OF_A_CLASS)
    if len(classes) < 2 or rows.class_counts[classes].sum() < _FEWEST_SAMPLED_OF_A_CLASS:
        return None
    most = max(_SAMPLED_ROWS // len(classes), _FEWEST_SAMPLED_OF_A_CLASS)
    members = (np.flatnonzero(rows.y == code) for code in classes)
    return random.permutation(np.concatenate([random.permutation(it)[:most] for it in members]))


def _skills(block: Floats, y: Codes) -> Floats:
    """How often the next row, in the order of a column, has the same class, beyond what chance would give.

    Equal values stay shuffled, so this suits categories and thresholds alike, and an identifier scores 0.
    """
    sizes = np.bincount(y)
    chance = (sizes - 1) / (len(y) - 1)
    worth = np.where(sizes > 0, 1 / np.maximum(sizes - 1, 1) / (1 - chance), 0)
    ordered = y[np.argsort(block, axis=1, kind="stable")]
    alike = np.where(ordered[:, 1:] == ordered[:, :-1], worth[ordered[:, 1:]], 0).sum(axis=1)
    return (alike - (chance / (1 - chance))[sizes > 0].sum()) / np.count_nonzero(sizes)


def _fingerprints(block: Floats, random: np.random.Generator) -> NDArray[np.uint64]:
    # Adding zero makes -0 the same as 0.
    bits = (block + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= random.integers(2**64, size=(len(block), 1), dtype=np.uint64) | 1
    bits ^= bits >> 29
    return bits.sum(axis=0)
