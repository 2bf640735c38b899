"""Rows as points, for finding their nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.arrays import Codes
from foldwise.catalog.roles import FEATURES, Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import Coded

Matrix = NDArray[np.float32]

SAMPLED_ROWS = 1500
_MOST_FEATURES = 100
# Of a long table, fewer are read: about this many values, and at least this many features.
_MOST_VALUES = 2**23
_FEWEST_FEATURES = 20
_MOST_AXES_OF_A_CATEGORY = 24
# In standard deviations. An outlier would otherwise decide every distance that it is part of.
_FARTHEST = 4


@dataclass(frozen=True)
class Points:
    """Some rows' features. Each column adds about as much to a distance as any other."""

    rows: Codes  # Ascending.
    axes: Matrix  # One line for each axis, with a value for each of `rows`.
    columns: NDArray[np.str_]  # The name of each axis's column.

    def take(self, rows: Codes, without: str | None) -> Matrix:
        """Give these rows' values on the axes of all columns but one."""
        return self.axes[self.columns != without][:, self.rows.searchsorted(rows)]


def read_points(rows: Rows, wanted: Codes) -> Points:
    """Read the points of the wanted rows. Of a very wide table, evenly spaced features stand for all."""
    wanted, source = np.unique(wanted), rows.source
    features = columns_with(rows.data.roles, source, *FEATURES)
    features = features[:: -(-len(features) // _MOST_FEATURES)]
    most = max(_FEWEST_FEATURES, _MOST_VALUES // source.description.rows)
    features = sorted(features, key=lambda column: -column.distinct)[:most]
    # Texts are only equal or not, which is enough to recognise a copy.
    categories = {column.name for column in columns_with(rows.data.roles, source, Role.CATEGORY, Role.TEXT)}
    blocks = [
        (_spread_category if column.name in categories else _standardise)(cells.take(rows.positions[wanted]))
        for column, cells in zip(features, source.read_each(features), strict=True)
    ]
    names = np.repeat([column.name for column in features], [len(block) for block in blocks])
    return Points(wanted, np.concatenate(blocks, dtype=np.float32), names)


def _standardise(cells: pa.ChunkedArray) -> np.ndarray:
    values = (
        (cells.cast(pa.int64()) if pa.types.is_timestamp(cells.type) else cells).to_numpy().astype(np.float64)
    )
    known = values[np.isfinite(values)]
    if not len(known) or known.min() == known.max():
        return np.zeros((1, len(values)))
    # Divided first, so that the squares of huge values do not overflow.
    values, known = values / np.abs(known).max(), known / np.abs(known).max()
    return np.nan_to_num((values - known.mean()) / known.std()).clip(-_FARTHEST, _FARTHEST)[None]


def _spread_category(cells: pa.ChunkedArray) -> np.ndarray:
    """Give one-hot axes or, for many values, random directions, which are nearly as far apart."""
    coded = Coded.of(cells)
    count = len(coded.values) + 1  # A gap is the last value.
    if count <= _MOST_AXES_OF_A_CATEGORY:
        return np.eye(count)[:, coded.codes]
    directions = np.random.default_rng(0).normal(size=(_MOST_AXES_OF_A_CATEGORY, count))
    return (directions / np.linalg.norm(directions, axis=0))[:, coded.codes]


def measure_distances(axes: Matrix, asked: int, barred: Sequence[Codes]) -> Matrix:
    """Give, for each of the first `asked` points, numbers that order all points by their distance from it.

    They are infinite for the point itself, and for those that share a code with it in one of `barred`.
    """
    distances = (axes**2).sum(axis=0) - 2 * axes[:, :asked].T @ axes
    np.fill_diagonal(distances, np.inf)
    for codes in barred:
        distances[codes[:asked, None] == codes] = np.inf
    return distances
