"""Finds rows that lie on the line between two others of their class, as those that SMOTE makes do."""

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.rows import Rows

_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 30
_FEWEST_VALUES = 20
_FEWEST_ROWS = 20
_MOST_ROWS = 5_000
_MOST_CLASSES = 30
_ASKED = 80
_NEIGHBOURS = 30
_SMALLEST_STEP = 0.002  # In standard deviations.
# In steps of each column: how far a row may lie from its line, a line's end must lie from it, and a decoy is moved.
_TOLERANCE = 0.4
_CLEAR_STEPS = 1.5
_DECOY_STEPS = 1.0
_TIMES_DECOYS = 3


def measure_interpolation(rows: Rows) -> dict[int, float]:
    """Give, by class, the share of its rows that lie between two of its others. Empty if the columns cannot tell."""
    columns = [column for column in rows.columns_with(Role.NUMBER) if column.type == "number"]
    columns = [column for column in columns if column.distinct >= _FEWEST_VALUES][:_MOST_COLUMNS]
    if len(columns) < _FEWEST_COLUMNS or not rows.classes:
        return {}
    values = [cells.to_numpy() for cells in rows.source.read_each(columns)]
    shares = {}
    for code in np.argsort(rows.class_counts)[-_MOST_CLASSES:].tolist():
        own = rows.positions[(rows.y == code) & ~rows.is_of_test_file]
        x = np.array([column[own] for column in values], dtype=np.float64)
        if len(own) >= _FEWEST_ROWS:
            shares[code] = _measure_share_between(_standardise(x))
    return shares


def _standardise(x: Floats) -> Floats:
    """Scale each line in place. A gap counts as 0."""
    for line in x:
        line[~np.isfinite(line)] = 0
        # Divided first, so that the squares of huge values do not overflow.
        line /= np.abs(line).max() or 1
        line -= line.mean()
        line /= line.std() or 1
    return x


def _measure_share_between(x: Floats) -> float:
    """`x` has a line for each column. Decoys, which are rows moved a little, show what chance alone gives."""
    random = np.random.default_rng(0)
    if x.shape[1] > _MOST_ROWS:
        # The rows near the middle. A random sample would lose each row's neighbours.
        x = x[:, np.argpartition(np.einsum("ij,ij->j", x, x), _MOST_ROWS)[:_MOST_ROWS]]
    # Rounding moves a row off its line by up to half a step, so offsets are measured in each column's steps.
    gaps = np.diff(np.sort(x), axis=1)
    grains = np.where(gaps > 0, gaps, 1).min(axis=1)
    steps = grains.clip(min=_SMALLEST_STEP)
    asked = x.T[random.permutation(x.shape[1])[:_ASKED]]
    count = min(_NEIGHBOURS, x.shape[1])
    nearest = np.argpartition((x**2).sum(axis=0) - 2 * asked @ x, count - 1)[:, :count]
    offsets = (x.T[nearest] - asked[:, None]) / steps
    # A neighbour that differs in a column or two lines up by chance.
    is_usable = np.count_nonzero(np.abs(offsets) > _CLEAR_STEPS, axis=2) >= _FEWEST_COLUMNS
    varies = np.count_nonzero(offsets, axis=1) > count / 2
    tolerances = _TOLERANCE * np.sqrt(varies.sum(axis=1))
    moves = random.choice([-_DECOY_STEPS, _DECOY_STEPS], size=asked.shape) * varies
    # A cast to whole numbers rounds down, so the row may have been half a step higher.
    lifts = (varies * grains / steps / 2)[:, None]
    real, decoys = (
        _find_between(ends, is_usable, tolerances) | _find_between(ends - lifts, is_usable, tolerances)
        for ends in (offsets, offsets - moves[:, None])
    )
    return float(real.mean()) if real.sum() > _TIMES_DECOYS * decoys.sum() else 0.0


def _find_between(ends: Floats, is_usable: NDArray[np.bool_], tolerances: Floats) -> NDArray[np.bool_]:
    """Tell for each point whether a line between two of its `ends`, which are offsets from it, passes it closely."""
    products = ends @ ends.transpose(0, 2, 1)
    squares = np.einsum("ijj->ij", products)
    a, b = squares[:, :, None], squares[:, None]
    # The distance from the line is twice the triangle's area, divided by the line's length.
    is_close = a * b - products**2 <= tolerances[:, None, None] ** 2 * (a + b - 2 * products)
    return np.any(is_close & (products < 0) & is_usable[:, :, None] & is_usable[:, None], axis=(1, 2))
