"""Each held-out row's influence on a score: its repeat's pooled score, less that score without the row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Records, weights_in
from foldwise.catalog.metrics import METRICS, ratio


@dataclass(frozen=True)
class Scoring:
    """What scoring needs beside the records."""

    classes: int  # 0 in a regression.
    positive: int | None = None
    costs: Floats | None = None  # Actual × predicted.

    def span(self, metric: str) -> tuple[float, float]:
        """The least and the most that a metric can be."""
        measure = METRICS[metric]
        least = -np.inf if measure.low is None else measure.low
        if measure.needs_costs and self.costs is not None:
            return least, float(self.costs.max()) or 1.0
        return least, measure.high or np.inf

    def scale(self, metric: str) -> float:
        """What one row of the wrong class weighs: 1, or in whatever unit costs are, the dearest error."""
        return self.span(metric)[1] if METRICS[metric].needs_costs else 1.0


@dataclass(frozen=True)
class Influence:
    metric: str
    pooled: float  # The mean over the repeats in which it is defined.
    rows: Floats  # Of each record of each repeat; 0 where the score is undefined without it.
    floor: float  # The least variance: that of a few rows turning out otherwise.
    paired_floor: float  # Its part in the floor of a difference.
    guesswork: float = 0.0  # The variance to add if the labels are no better than guesses.
    size: float = 1.0  # The floors are in its square. It keeps the powers of huge or tiny errors in range.


def read_weights(records: Records) -> Floats:
    """Give the rows' weights with a mean of 1, so that their unit changes nothing."""
    weights = weights_in(records)
    return np.ones(len(records)) if weights is None else weights / weights.mean()


def count_effective_rows(weights: Floats) -> float:
    """Count the rows of equal weight that would give as sure a mean, as Kish does."""
    return float(weights.sum() ** 2 / (weights @ weights))


def jackknife_mean(values: Floats, weights: Floats) -> tuple[float, Floats]:
    """Give the weighted mean of the rows' values, and each row's influence on it."""
    total = weights.sum()
    mean = float(weights @ values / total)
    return mean, ratio(weights * (values - mean), total - weights)


def average_defined(scores: Sequence[float]) -> float:
    defined = [score for score in scores if not np.isnan(score)]
    return sum(defined) / len(defined) if defined else np.nan
