"""The 95% interval of each score."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise.arrays import Floats
from foldwise.catalog.metrics import METRICS
from foldwise.statistics.errors import estimate_error
from foldwise.statistics.evidence import Evidence
from foldwise.statistics.significance import ALPHA


@dataclass(frozen=True)
class Intervals:
    """Each model's interval. It is NaN where the model has no value, or if only one row or group was tested."""

    low: Floats
    high: Floats
    method: str


def bound_scores(evidence: Evidence, metric: str, contenders: int = 1) -> Intervals:
    """Give each model's interval.

    For the best of several `contenders`, the worse end moves out, since luck helped to make it the best.
    """
    layout, value = evidence.layout, evidence.scores[metric].value
    (error, freedom), (least, most) = estimate_error(evidence, metric), evidence.scoring.span(metric)
    # No score is surer than its rounding, so nothing divides by zero.
    error = np.maximum(error, 10 * evidence.rounding(metric))
    tails = (ALPHA / 2 / contenders, ALPHA / 2)[:: METRICS[metric].sign]
    ends = []
    for side, tail in zip((-1, 1), tails, strict=True):
        t = side * special.stdtrit(freedom, 1 - tail)
        if np.isfinite(span := most - least):
            ends.append(least + span * find_wilson_end((value - least) / span, error / span, t))
        else:
            # On the log scale of the distance from the one end that the metric has.
            away, distance = (1, value - least) if np.isfinite(least) else (-1, most - value)
            base = np.maximum(distance, error)
            ends.append(value + away * base * np.expm1(away * t * error / base))
    low, high = np.minimum(np.maximum(ends[0], least), value), np.maximum(np.minimum(ends[1], most), value)
    return Intervals(low, high, f"{layout.unit}_jackknife")


def find_wilson_end(share: Floats, error: Floats, t: Floats) -> Floats:
    """Give an end of Wilson's interval, at the number of rows that gives the share this error.

    Near 0 and 1, it takes the number at which one row weighs as much as the error.
    """
    spread = np.maximum(share * (1 - share), 0)
    rows = np.maximum(spread, error) / error**2
    return (share * rows + t * t / 2 + t * np.sqrt(rows * spread + t * t / 4)) / (rows + t * t)
