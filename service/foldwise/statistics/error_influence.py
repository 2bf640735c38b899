"""The influences of rows on the metrics of a regression."""

import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import special

from foldwise.arrays import Floats, Records
from foldwise.catalog.metrics import METRICS, ratio
from foldwise.statistics.influence import (
    Influence,
    average_defined,
    count_effective_rows,
    jackknife_mean,
    read_weights,
)
from foldwise.statistics.significance import ALPHA

# No metric, but the score by which a regressor is shown to do better than guessing. Guessing gives 0.
RANK_COVARIANCE = "rank covariance"
NORMAL_TAILS = 1.25  # The ratio of RMSE to MAE, if errors are normal.
TAILS_MARGIN = 0.6  # About two standard errors of that ratio, times the root of the rows.


def find_error_influences(repeats: Sequence[Records], metrics: Sequence[str]) -> Iterator[Influence]:
    """Yield the influences on one metric at a time, so that memory does not grow with their number."""
    weights = [read_weights(part) for part in repeats]
    rows = count_effective_rows(weights[0])
    for name in metrics:
        found = [
            _JACKKNIVES[name](part["actual"], part["predicted"], own)
            for part, own in zip(repeats, weights, strict=True)
        ]
        pooled = average_defined([score for score, _ in found])
        influences, error = (
            np.concatenate([own for _, own in found]),
            abs(1 - pooled if name == "r2" else pooled),
        )
        size = max(float(np.abs(influences).max()), error, sys.float_info.min)
        floor = 2 * (error / size / rows) ** 2
        yield Influence(name, pooled, influences, floor, floor, size=size)


def measure_tails(records: Records) -> float:
    """Give how far the ratio of RMSE to MAE may lie above that of normal errors. Few rows can hide heavy tails."""
    errors, weights = np.abs(records["predicted"] - records["actual"]), read_weights(records)
    if not 0 < (mean := weights @ errors / weights.sum()) < np.inf:
        return 0.0
    found = np.sqrt(weights @ (errors / mean) ** 2 / weights.sum())
    return float(found + TAILS_MARGIN / count_effective_rows(weights) ** 0.5 - NORMAL_TAILS)


def _jackknife_rmse(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    square, influences = jackknife_mean((predicted - actual) ** 2, weights)
    return square**0.5, square**0.5 - np.sqrt(np.maximum(square - influences, 0))


def _jackknife_mae(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    return jackknife_mean(np.abs(predicted - actual), weights)


def _jackknife_mape(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    if not actual.all():
        return np.nan, np.zeros(len(actual))
    return jackknife_mean(np.abs((predicted - actual) / actual), weights)


def _jackknife_r2(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    if not np.ptp(actual):
        return np.nan, np.zeros(len(actual))
    total = weights.sum()
    errors = weights * (predicted - actual) ** 2
    spreads = weights * (actual - weights @ actual / total) ** 2
    unexplained = errors.sum() / spreads.sum()
    # Leaving a row out moves the mean too. Where that leaves equal targets, only rounding is left of their spread.
    left = spreads.sum() - ratio(spreads * total, total - weights)
    is_defined = left > 1e-12 * spreads.sum()
    return 1 - unexplained, is_defined * (ratio(errors.sum() - errors, left * is_defined) - unexplained)


def _linearise_median(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    """A median's jackknife is inconsistent. Woodruff (1952) carries over that of the share of rows above it."""
    errors = np.abs(predicted - actual)
    median = METRICS["median_absolute_error"].compute(actual, predicted, weights)
    # Errors that tie with the median, but for rounding, are on neither side.
    sides = np.sign(errors - median) * (np.abs(errors - median) > 1e-12 * (np.abs(actual) + median))
    is_tied = np.count_nonzero(sides == 0) > 1
    reach = min(special.ndtri(1 - ALPHA / 2) / 2 / count_effective_rows(weights) ** 0.5, 0.5)
    # A median among ties, as of counts, stays put and then moves by a whole step. So take the largest step nearby.
    shares = np.clip(0.5 + np.array([-reach, reach]) * (1 + is_tied), 0, 1)
    low, high = np.quantile(errors, shares, method="inverted_cdf", weights=weights)
    width = 2 * max(high - median, median - low) if is_tied else high - low
    mean, influences = jackknife_mean(sides, weights)
    # Half of the rows on each side would have a spread of 1. With ties it is less, and the median no surer.
    spread = np.sqrt(weights @ (sides - mean) ** 2 / weights.sum()) or 1.0
    return median, influences / spread / 2 * width / (2 * reach)


def _jackknife_rank_covariance(actual: Floats, predicted: Floats, weights: Floats) -> tuple[float, Floats]:
    return jackknife_mean(_centre_ranks(actual, weights) * _centre_ranks(predicted, weights), weights)


def _centre_ranks(values: Floats, weights: Floats) -> Floats:
    """Give each row the share of the weight below its value, less one half. Ties count half."""
    place = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(place, weights) / weights.sum()
    return (shares.cumsum() - shares / 2 - 0.5)[place] * (len(shares) > 1)


_JACKKNIVES: dict[str, Callable[[Floats, Floats, Floats], tuple[float, Floats]]] = {
    "rmse": _jackknife_rmse,
    "mae": _jackknife_mae,
    "median_absolute_error": _linearise_median,
    "mape": _jackknife_mape,
    "r2": _jackknife_r2,
    RANK_COVARIANCE: _jackknife_rank_covariance,
}
