"""Scores a classifier's predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.catalog.learner import ScoreKind
from foldwise.catalog.metrics import METRICS, Counts
from foldwise.evaluation.scores import Scores
from foldwise.evaluation.tasks.task import Scorer
from foldwise.evaluation.tasks.thresholds import rank_scores

_NO_PROBABILITIES = "The model gives decision values, not probabilities."
_NO_SCORES = "The model gives labels only."
NOT_FINITE = "The model gave scores that are not finite numbers."


@dataclass(frozen=True)
class Tally:
    counts: tuple[NDArray[Any], ...]  # For each class: its hits, its rows and its predictions.
    scores: Scores  # By the metrics that need more than counts.
    one_row: bool
    cost: float


class ClassificationScorer(Scorer):
    def __init__(
        self,
        classes: int,
        positive: int | None,
        costs: Floats | None,
        metrics: Sequence[str],
        scores: ScoreKind,
    ) -> None:
        self.metrics = metrics
        self._classes = classes
        self._positive = positive
        self._costs = costs
        self._has_probabilities = scores == "probability"
        self._not_scored = _NO_SCORES if scores == "none" else NOT_FINITE
        self._by_need = {
            need: [name for name in metrics if METRICS[name].needs == need]
            for need in ("counts", "ranking", "probabilities")
        }
        self._needs_scores = bool(self._by_need["ranking"] or self._by_need["probabilities"])

    def tally(self, actual: Codes, predicted: Codes, scores: Floats, weights: Floats | None = None) -> Tally:
        is_hit = actual == predicted
        hits = np.bincount(actual[is_hit], None if weights is None else weights[is_hit], self._classes)
        support = np.bincount(actual, weights, self._classes)
        result, one_row = Scores(), len(actual) == 1
        ranking = [] if one_row else self._by_need["ranking"]
        if self._needs_scores and not np.isfinite(scores).all():
            result.undefined = dict.fromkeys([*ranking, *self._by_need["probabilities"]], self._not_scored)
        else:
            if ranking:
                self._score_rankings(actual, scores, weights, support, result)
            self._score_probabilities(actual, scores, weights, result)
        cost = 0.0 if self._costs is None else _total(self._costs[actual, predicted], weights)
        return Tally((hits, support, np.bincount(predicted, weights, self._classes)), result, one_row, cost)

    def finish(self, tallies: Sequence[Tally]) -> list[Scores]:
        """Each tally's scores, with the metrics of counts worked out for all tallies at once."""
        if not tallies:
            return []
        hits, actual, predicted = (
            np.array(by_tally, dtype=np.float64)
            for by_tally in zip(*(tally.counts for tally in tallies), strict=True)
        )
        counts = Counts(hits, actual, predicted, self._positive, np.array([tally.cost for tally in tallies]))
        for name in self._by_need["counts"]:
            metric = METRICS[name]
            if not metric.per_row and all(tally.one_row for tally in tallies):
                continue
            for tally, value in zip(tallies, metric.compute(counts).tolist(), strict=True):
                if tally.one_row and not metric.per_row:
                    continue
                if math.isnan(value):
                    tally.scores.undefined[name] = metric.undefined
                else:
                    tally.scores.values[name] = value
        return [tally.scores for tally in tallies]

    def _score_rankings(
        self, actual: Codes, scores: Floats, weights: Floats | None, support: NDArray[Any], result: Scores
    ) -> None:
        present = np.flatnonzero(support).tolist()
        if len(present) < 2:
            result.undefined |= {name: METRICS[name].undefined for name in self._by_need["ranking"]}
            return
        ranked = present if self._positive is None else [self._positive]
        rankings = [rank_scores(actual == code, scores[:, code], weights) for code in ranked]
        for name in self._by_need["ranking"]:
            by_class = [METRICS[name].compute(ranking) for ranking in rankings]
            result.values[name] = by_class[0] if len(by_class) == 1 else float(np.mean(by_class))

    def _score_probabilities(
        self, actual: Codes, scores: Floats, weights: Floats | None, result: Scores
    ) -> None:
        rows = len(actual) if weights is None else float(weights.sum())
        for name in self._by_need["probabilities"]:
            if self._has_probabilities:
                result.values[name] = _total(METRICS[name].compute(actual, scores), weights) / rows
            else:
                result.undefined[name] = _NO_PROBABILITIES


def _total(values: Floats, weights: Floats | None) -> float:
    return float((values if weights is None else values * weights).sum())
