"""Curves of held-out predictions, for one class against the rest.

Every point is one of scikit-learn's. Of a long curve, only some are kept.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats, weights_in
from foldwise.catalog.metrics import METRICS, Counts, Ranking
from foldwise.evaluation.tasks import Classification
from foldwise.evaluation.tasks.thresholds import counts_at, rank_scores
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry

_POINTS_FOR_ALL_CLASSES = 2000
_FEWEST_POINTS = 100
_BINS = 10


@dataclass
class OneAgainstRest:
    task: Classification
    gives_probabilities: bool
    metric: str
    code: int
    is_member: NDArray[np.bool_]
    scores: Floats
    weights: Floats | None

    @cached_property
    def thresholds(self) -> Floats:
        """Each distinct score, from the highest down."""
        return np.unique(self.scores)[::-1]

    @cached_property
    def ranking(self) -> Ranking:
        return rank_scores(self.is_member, self.scores, self.weights)

    @cached_property
    def kept(self) -> Codes:
        """The indices of the points to keep: evenly along the ROC curve, so that a rare class gets its share."""
        hits, alarms = self.ranking.hits, self.ranking.false_alarms
        most = max(_FEWEST_POINTS, _POINTS_FOR_ALL_CLASSES // len(self.task.classes))
        if len(hits) <= most:
            return np.arange(len(hits))
        return np.unique((hits / hits[-1] + alarms / alarms[-1]).searchsorted(np.linspace(0, 2, most)))

    def counts(self, thresholds: Floats) -> Counts:
        """Count hits and errors at each threshold, for the rest and then for this class."""
        costs, order = self.task.cost_matrix(), [1 - self.code, self.code]
        priced = costs[np.ix_(order, order)] if costs is not None and len(costs) == 2 else None
        return counts_at(thresholds, self.is_member.astype(np.int8), self.scores, 1, priced, self.weights)


def _points(**columns: NDArray[Any]) -> list[Item]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _roc(sides: OneAgainstRest) -> Item:
    hits, alarms = sides.ranking.hits, sides.ranking.false_alarms
    points = _points(
        x=alarms[sides.kept] / alarms[-1],
        y=hits[sides.kept] / hits[-1],
        threshold=sides.thresholds[sides.kept],
    )
    start = {"x": 0.0, "y": 0.0, "threshold": None}
    return {"area": METRICS["roc_auc"].compute(sides.ranking), "chance": 0.5, "points": [start, *points]}


def _precision_recall(sides: OneAgainstRest) -> Item:
    hits, alarms = sides.ranking.hits[sides.kept], sides.ranking.false_alarms[sides.kept]
    points = _points(
        x=hits / sides.ranking.hits[-1], y=hits / (hits + alarms), threshold=sides.thresholds[sides.kept]
    )
    return {
        "area": METRICS["average_precision"].compute(sides.ranking),
        "chance": float(np.average(sides.is_member, weights=sides.weights)),
        "points": [{"x": 0.0, "y": 1.0, "threshold": None}, *points],
    }


def _calibration(sides: OneAgainstRest) -> Item | None:
    if not sides.gives_probabilities:
        return None
    bins = np.linspace(0, 1, _BINS + 1)[1:-1].searchsorted(sides.scores)
    weights = np.ones(len(bins)) if sides.weights is None else sides.weights
    rows, total, promised, found = (
        np.bincount(bins, each) for each in (None, weights, weights * sides.scores, weights * sides.is_member)
    )
    used = rows > 0
    return {"points": _points(x=promised[used] / total[used], y=found[used] / total[used], rows=rows[used])}


def _threshold(sides: OneAgainstRest) -> Item:
    """Give the curve of the experiment's metric, if a threshold can move it, and else that of F1."""
    name = (
        sides.metric if sides.task.positive is not None and METRICS[sides.metric].needs == "counts" else "f1"
    )
    metric, thresholds = METRICS[name], sides.thresholds[sides.kept[::-1]]
    counts, constant = sides.counts(thresholds), metric.compute(sides.counts(np.array([-np.inf, np.inf])))
    rates = {side: METRICS[side].compute(counts) for side in ("precision", "recall")}
    return {
        "metric": name,
        "chance": metric.sign * float(np.nanmax(metric.sign * constant)),
        "points": _points(x=thresholds, y=metric.compute(counts), **rates),
    }


KINDS: dict[str, Callable[[OneAgainstRest], Item | None]] = {
    "roc": _roc,
    "precision_recall": _precision_recall,
    "calibration": _calibration,
    "threshold": _threshold,
}


def held_out_curves(entry: Entry, kind: str, codes: Iterable[int] | None = None) -> Iterator[Item]:
    """Yield the curve of the positive label, or of each class that some but not all held-out rows have."""
    if not isinstance(task := entry.job.task, Classification):
        return
    records = np.concatenate(entry.held_out())
    if not isinstance(task, Classification) or not np.isfinite(records["scores"]).all():
        return
    every = range(len(task.classes)) if task.positive is None else [task.positive]
    for code in every if codes is None else codes:
        is_member = records["actual"] == code
        sides = OneAgainstRest(
            task,
            entry.config.scores == "probability",
            entry.experiment.metric,
            code,
            is_member,
            records["scores"][:, code],
            weights_in(records),
        )
        if is_member.any() and not is_member.all() and (curve := KINDS[kind](sides)):
            yield {"kind": kind, "label": task.classes[code]} | curve
