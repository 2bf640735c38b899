"""Numbers as people write them."""

import numpy as np
import pyarrow as pa


def settle_numbers(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The one form in which numbers are kept: int64 if that loses nothing, else finite float64."""
    if pa.types.is_integer(values.type):
        return values.cast(pa.int64())
    floats = values.cast(pa.float64()).to_numpy()
    gaps = ~np.isfinite(floats)
    floats = np.where(gaps, 0.0, floats) + 0.0
    whole = np.all(floats == np.trunc(floats)) and np.all(np.abs(floats) < 2.0**63)
    return pa.chunked_array([pa.array(floats.astype(np.int64) if whole else floats, mask=gaps)])
