"""Names for the kinds of NumPy array that pass between packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]  # Positions: of rows, or of values among a column's distinct ones.
Records = NDArray[Any]  # Held-out rows, with the fields of their task's `record_type`.
