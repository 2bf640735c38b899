"""Curves of held-out predictions, for one class against the rest.

Every point is one of scikit-learn's. Of a long curve, only some are kept.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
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

    @cached_property
    def thresholds(self) -> Floats:
        """Each distinct score, from the highest down."""
        return np.unique(self.scores)[::-1]

    @cached_property
    def ranking(self) -> Ranking:
        return rank_scores(self.is_member, self.scores)

    @cached_property
    def kept(self) -> Codes:
        """Evenly along the ROC curve, so that a rare class gets as many points as the rest."""
        hits, alarms = self.ranking.hits, self.ranking.false_alarms
        most = max(_FEWEST_POINTS, _POINTS_FOR_ALL_CLASSES // len(self.task.classes))
        if len(hits) <= most:
            return np.arange(len(hits))
        return np.unique((hits / hits[-1] + alarms / alarms[-1]).searchsorted(np.linspace(0, 2, most)))

    def counts(self, thresholds: Floats) -> Counts:
        """The rest first, then this class."""
        costs, order = self.task.cost_matrix(), [1 - self.code, self.code]
        priced = costs[np.ix_(order, order)] if costs is not None and len(costs) == 2 else None
        return counts_at(thresholds, self.is_member.astype(np.int8), self.scores, 1, priced)


def _points(**columns: NDArray[Any]) -> list[Item]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _roc(it: OneAgainstRest) -> Item:
    hits, alarms = it.ranking.hits, it.ranking.false_alarms
    points = _points(
        x=alarms[it.kept] / alarms[-1], y=hits[it.kept] / hits[-1], threshold=it.thresholds[it.kept]
    )
    start = {"x": 0.0, "y": 0.0, "threshold": None}
    return {"area": METRICS["roc_auc"].compute(it.ranking), "chance": 0.5, "points": [start, *points]}


def _precision_recall(it: OneAgainstRest) -> Item:
    hits, alarms = it.ranking.hits[it.kept], it.ranking.false_alarms[it.kept]
    points = _points(x=hits / it.ranking.hits[-1], y=hits / (hits + alarms), threshold=it.thresholds[it.kept])
    return {
        "area": METRICS["average_precision"].compute(it.ranking),
        "chance": float(it.is_member.mean()),
        "points": [{"x": 0.0, "y": 1.0, "threshold": None}, *points],
    }


def _calibration(it: OneAgainstRest) -> Item | None:
    if not it.gives_probabilities:
        return None
    bins = np.linspace(0, 1, _BINS + 1)[1:-1].searchsorted(it.scores)
    rows, promised, found = (np.bincount(bins, weights) for weights in (None, it.scores, it.is_member))
    used = rows > 0
    return {"points": _points(x=promised[used] / rows[used], y=found[used] / rows[used], rows=rows[used])}


def _threshold(it: OneAgainstRest) -> Item:
    """Of the experiment's metric, if a threshold can move it; else of F1."""
    name = it.metric if it.task.positive is not None and METRICS[it.metric].needs == "counts" else "f1"
    metric, thresholds = METRICS[name], it.thresholds[it.kept[::-1]]
    counts, constant = it.counts(thresholds), metric.compute(it.counts(np.array([-np.inf, np.inf])))
    sides = {side: METRICS[side].compute(counts) for side in ("precision", "recall")}
    return {
        "metric": name,
        "chance": metric.sign * float(np.nanmax(metric.sign * constant)),
        "points": _points(x=thresholds, y=metric.compute(counts), **sides),
    }


KINDS: dict[str, Callable[[OneAgainstRest], Item | None]] = {
    "roc": _roc,
    "precision_recall": _precision_recall,
    "calibration": _calibration,
    "threshold": _threshold,
}


def held_out_curves(entry: Entry, kind: str, codes: Iterable[int] | None = None) -> Iterator[Item]:
    """Of the positive label, or of each class. One that all or no held-out rows have has no curve."""
    task, records = entry.job.task, np.concatenate(entry.held_out())
    if not np.isfinite(records["scores"]).all():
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
        )
        if is_member.any() and not is_member.all() and (curve := KINDS[kind](sides)):
            yield {"kind": kind, "label": task.classes[code]} | curve
