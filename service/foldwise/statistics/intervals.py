"""The 95% interval of each score."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise.arrays import Floats
from foldwise.catalog.metrics import METRICS
from foldwise.statistics.errors import estimate_error, widens_for_leader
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
    spread, (least, most) = evidence.scores[metric], evidence.scoring.span(metric)
    error, freedom = estimate_error(evidence, metric)
    # No score is surer than its rounding, so nothing divides by zero.
    error = np.maximum(error, 10 * evidence.rounding(metric))
    # Small folds bias a regression's mean in one direction, so its interval reaches around the pooled score too.
    centres = np.array([spread.value] if evidence.scoring.classes else [spread.value, spread.pooled])
    tails = (ALPHA / 2 / contenders, ALPHA / 2)[:: METRICS[metric].sign]
    # The model that happens to name a neglected class most often leads, and also seems to neglect it least.
    is_lucky = contenders > 1 and widens_for_leader(evidence.scoring, evidence.layout, metric)
    errors = (error * (1 + spread.neglect) if is_lucky else error, error)[:: METRICS[metric].sign]
    lows, highs = (
        _find_end(centres, own, side * special.stdtrit(freedom, 1 - tail), least, most)
        for side, tail, own in zip((-1, 1), tails, errors, strict=True)
    )
    low = np.minimum(np.maximum(lows.min(axis=0), least), spread.value)
    high = np.maximum(np.minimum(highs.max(axis=0), most), spread.value)
    return Intervals(low, high, f"{evidence.layout.unit}_jackknife")


def _find_end(score: Floats, error: Floats, t: Floats, least: float, most: float) -> Floats:
    """Give the end that lies t errors from a score: Wilson's, or on the log scale if the metric has only one end."""
    if np.isfinite(span := most - least):
        return least + span * find_wilson_end((score - least) / span, error / span, t)
    away, distance = (1, score - least) if np.isfinite(least) else (-1, most - score)
    base = np.maximum(distance, error)
    return score + away * base * np.expm1(away * t * error / base)


def find_wilson_end(share: Floats, error: Floats, t: Floats) -> Floats:
    """Give an end of Wilson's interval, at the number of rows that gives the share this error.

    Near 0 and 1, it takes the number at which one row weighs as much as the error.
    """
    spread = np.maximum(share * (1 - share), 0)
    rows = np.maximum(spread, error) / error**2
    return (share * rows + t * t / 2 + t * np.sqrt(rows * spread + t * t / 4)) / (rows + t * t)
