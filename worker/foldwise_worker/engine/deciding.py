"""Turns scores into labels by a rule other than the learner's own: a threshold, or the cheapest answer."""

import numpy as np

from foldwise.spec.metrics import Codes, Counts, Floats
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


def counts_at(
    thresholds: Floats, actual: Codes, scores: Floats, positive: int, costs: Floats | None
) -> Counts:
    """One line for each threshold, from one sort of each class's scores."""
    confusions = np.empty((len(thresholds), 2, 2))
    for code in (0, 1):
        own = np.sort(scores[actual == code])
        below = own.searchsorted(thresholds)
        confusions[:, code, 1 - positive], confusions[:, code, positive] = below, len(own) - below
    return Counts(
        confusions.diagonal(axis1=1, axis2=2),
        confusions.sum(axis=2),
        confusions.sum(axis=1),
        positive,
        None if costs is None else (confusions * costs).sum(axis=(1, 2)),
    )
