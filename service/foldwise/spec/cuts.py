"""What the metrics need, at each cut of a model's scores. Scoring, tuning and the curves all count here."""

import numpy as np

from foldwise.spec.metrics import Codes, Counts, Floats, Ranking


def ranking_of(is_member: np.ndarray, scores: Floats) -> Ranking:
    order = scores.argsort()[::-1]
    descending = scores[order]
    last_of_each = np.append(np.flatnonzero(descending[1:] != descending[:-1]), len(scores) - 1)
    hits = is_member[order].cumsum(dtype=np.float64)[last_of_each]
    return Ranking(hits, last_of_each + 1 - hits)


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
