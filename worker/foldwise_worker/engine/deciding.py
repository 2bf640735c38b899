"""Turns scores into labels by a rule other than the learner's own: a threshold, or the cheapest answer."""

import numpy as np

from foldwise.spec.metrics import Floats
from foldwise_worker.engine.plain import Prediction


def by_threshold(scores: Floats, threshold: float, positive: int) -> Prediction:
    """A score at the threshold is positive, as in FixedThresholdClassifier."""
    return Prediction(np.where(scores[:, positive] >= threshold, positive, 1 - positive), scores)


def cheapest_constant(priors: Floats, costs: Floats) -> Prediction:
    # Rounded, so that of two answers that cost the same the first is given.
    expected = (priors[0] @ costs / (costs.max() or 1)).round(12)
    return Prediction(np.full(len(priors), expected.argmin()), priors)


def thresholds_between(scores: Floats) -> Floats:
    """Every way to cut the scores, ascending: all positive, each midpoint, none positive."""
    distinct = np.unique(scores)
    return np.concatenate(
        (distinct[:1], distinct[:-1] / 2 + distinct[1:] / 2, [np.nextafter(distinct[-1], np.inf)])
    )
