"""Names for the kinds of NumPy array that pass between packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]  # Positions: of rows, or of values among a column's distinct ones.
Targets = NDArray[Any]  # Of rows: the codes of their classes, or numbers.
Records = NDArray[Any]  # Held-out rows, with the fields of their task's `record_type`.


def weights_in(records: Records) -> Floats | None:
    """The weight of each held-out row, or None if the dataset has no `weight`."""
    return records["weight"] if "weight" in (records.dtype.names or ()) else None


def rank(values: NDArray[Any]) -> Floats:
    """Give each value its place from 0 up. Equal values share the mean of theirs, and gaps come last."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2
