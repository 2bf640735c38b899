"""What the metrics need at each threshold on a model's scores. Scoring, tuning and the curves all count here."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Codes, Floats, Records, weights_in
from foldwise.catalog.metrics import METRICS, Counts, Ranking, ratio


def rank_scores(is_member: np.ndarray, scores: Floats, weights: Floats | None = None) -> Ranking:
    """The true and the false positives at each distinct score, from the highest down."""
    order = scores.argsort()[::-1]
    descending = scores[order]
    last_of_each = np.append(np.flatnonzero(descending[1:] != descending[:-1]), len(scores) - 1)
    if weights is not None:
        return Ranking(*((weights * side)[order].cumsum()[last_of_each] for side in (is_member, ~is_member)))
    hits = is_member[order].cumsum(dtype=np.float64)[last_of_each]
    return Ranking(hits, last_of_each + 1 - hits)


def counts_at(
    thresholds: Floats,
    actual: Codes,
    scores: Floats,
    positive: int,
    costs: Floats | None,
    weights: Floats | None = None,
) -> Counts:
    """The counts at each threshold, from one sort of each class's scores."""
    confusions = np.empty((len(thresholds), 2, 2))
    for code in (0, 1):
        class_scores = scores[actual == code]
        order = class_scores.argsort()
        each = np.ones(len(order)) if weights is None else weights[actual == code][order]
        running = np.append(0, each.cumsum())
        below = running[class_scores[order].searchsorted(thresholds)]
        confusions[:, code, 1 - positive], confusions[:, code, positive] = below, running[-1] - below
    return Counts(
        confusions.diagonal(axis1=1, axis2=2),
        confusions.sum(axis=2),
        confusions.sum(axis=1),
        positive,
        None if costs is None else (confusions * costs).sum(axis=(1, 2)),
    )


def thresholds_between(scores: Floats) -> Floats:
    """Every threshold that gives other labels, ascending: all positive, each midpoint, none positive."""
    distinct = np.unique(scores)
    return np.concatenate(
        (distinct[:1], distinct[:-1] / 2 + distinct[1:] / 2, [np.nextafter(distinct[-1], np.inf)])
    )


def best_threshold(held_out: Sequence[Records], positive: int, costs: Floats | None, metric: str) -> float:
    """The threshold with the best mean score over the sets of records; of equally good ones, the lowest."""
    measure = METRICS[metric]
    thresholds = thresholds_between(np.concatenate([records["scores"][:, positive] for records in held_out]))
    total, defined = np.zeros(len(thresholds)), np.zeros(len(thresholds))
    for records in held_out:
        actual, scores = records["actual"], records["scores"][:, positive]
        values = measure.compute(counts_at(thresholds, actual, scores, positive, costs, weights_in(records)))
        total += np.nan_to_num(values)
        defined += ~np.isnan(values)
    gains = ratio(measure.sign * total, defined, -np.inf)
    # Rounding must not break a tie.
    return float(thresholds[np.isclose(gains, gains.max(), rtol=1e-12, atol=0).argmax()])
