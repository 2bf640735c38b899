"""The arithmetic of the regression metrics. Each takes the actual values, the predicted ones and any weights."""

import math

import numpy as np

from foldwise.arrays import Floats

_EPSILON = float(np.finfo(np.float64).eps)


def rmse(actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    return math.sqrt(_average((actual - predicted) ** 2, weights))


def mae(actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    return _average(np.abs(predicted - actual), weights)


def median_absolute_error(actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    errors = np.abs(predicted - actual)
    if weights is None:
        return float(np.median(errors))
    order = errors.argsort()
    below = weights[order].cumsum()
    middle = int(below.searchsorted(below[-1] / 2))
    # Where the weights divide evenly, the median lies between two errors.
    is_even = below[middle] - below[-1] / 2 <= _EPSILON * min(1, below[-1])
    return float(errors[order[middle : middle + 1 + is_even]].mean())


def mape(actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    """The mean of the errors as shares of the actual values: 0.1 is 10%."""
    return _average(np.abs(predicted - actual) / np.abs(actual), weights) if actual.all() else math.nan


def r2(actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    if not np.ptp(actual):
        return math.nan
    each = 1.0 if weights is None else weights
    spread = (each * (actual - _average(actual, weights)) ** 2).sum()
    return float(1 - (each * (actual - predicted) ** 2).sum() / spread)


def _average(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() / len(values) if weights is None else (values * weights).sum() / weights.sum())
