"""Hashes that are equal for rows with equal features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import FEATURES
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.source import Coded, Source

Hashes = NDArray[np.uint64]
_MOST_ROWS_OF_A_TEXT = 20


def to_numbers(column: pa.ChunkedArray) -> Floats | Codes:
    """Give a column's numbers or, if it has none, the codes of its values."""
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column.to_numpy() if is_numeric else Coded.of(column).codes


def hash_values(lines: Floats, random: np.random.Generator) -> Hashes:
    """Hash each value of a matrix that has a line for each column. A row's fingerprint is the sum of its hashes."""
    # Adding zero makes -0 the same as 0.
    bits = (lines + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= random.integers(2**64, size=(len(lines), 1), dtype=np.uint64) | 1
    bits ^= bits >> 29
    return bits


def hash_features(source: Source, roles: str, positions: Codes) -> Iterator[Hashes]:
    """Yield the hashes of these rows, one feature at a time."""
    random = np.random.default_rng(0)
    features = columns_with(roles, source, *FEATURES)
    for cells in source.read_each(features):
        yield hash_values(to_numbers(cells)[None, positions].astype(np.float64), random)[0]


def number_copies(source: Source, roles: str, positions: Codes) -> tuple[Codes, Codes]:
    """Number the sets of equal rows as they first appear. Give each row's number, and each set's first row."""
    fingerprints = sum(hash_features(source, roles, positions), np.zeros(len(positions), dtype=np.uint64))
    return _number_as_they_appear(fingerprints)


def number_repeated_texts(column: Coded) -> tuple[Codes, Codes]:
    """The same for the rows that share a text. A gap, or a stock phrase that many rows have, joins no rows."""
    codes, alone = column.codes + 1, len(column.values) + 1 + np.arange(len(column.codes))
    is_own = (codes > 0) & (np.bincount(codes)[codes] <= _MOST_ROWS_OF_A_TEXT)
    return _number_as_they_appear(np.where(is_own, codes, alone))


def _number_as_they_appear(values: NDArray[Any]) -> tuple[Codes, Codes]:
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes], np.sort(first)
