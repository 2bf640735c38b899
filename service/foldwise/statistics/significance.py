"""What comparisons and rankings share: the level of a test, and Holm's adjustment."""

import numpy as np

from foldwise.arrays import Floats

ALPHA = 0.05


def holm(p_values: Floats) -> Floats:
    """The adjusted p-values. One that is NaN stays so, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
