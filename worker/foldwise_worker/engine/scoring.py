"""Scores predictions by the metrics of a job."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from foldwise.planning.job import Scoring
from foldwise.spec.cuts import ranking_of
from foldwise.spec.metrics import METRICS, Codes, Counts, Floats

_NO_PROBABILITIES = "The model gives decision values, not probabilities."
_NO_SCORES = "The model gives labels only."
NOT_FINITE = "The model gave scores that are not finite numbers."


@dataclass
class Scores:
    """A metric is in one of the two; on a single row, one that is not per-row is in neither."""

    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tally:
    """All that scoring keeps of one set of predictions, so that a grid's need not stay in memory."""

    counts: tuple[Codes, Codes, Codes]
    scores: Scores
    one_row: bool
    cost: float


class Scorer:
    def __init__(self, scoring: Scoring) -> None:
        self._classes = len(scoring.classes)
        self._positive = scoring.positive
        self._has_probabilities = scoring.scores == "probability"
        self._not_scored = _NO_SCORES if scoring.scores == "none" else NOT_FINITE
        self.costs = scoring.cost_matrix()
        self._by_need = {
            need: [name for name in scoring.metrics if METRICS[name].needs == need]
            for need in ("counts", "ranking", "probabilities")
        }
        self.needs_scores = bool(self._by_need["ranking"] or self._by_need["probabilities"])

    def score(self, actual: Codes, predicted: Codes, scores: Floats) -> Scores:
        return self.finish([self.tally(actual, predicted, scores)])[0]

    def tally(self, actual: Codes, predicted: Codes, scores: Floats) -> Tally:
        hits = np.bincount(actual[actual == predicted], minlength=self._classes)
        support = np.bincount(actual, minlength=self._classes)
        found, one_row = Scores(), len(actual) == 1
        ranking = [] if one_row else self._by_need["ranking"]
        if self.needs_scores and not np.isfinite(scores).all():
            found.undefined = dict.fromkeys([*ranking, *self._by_need["probabilities"]], self._not_scored)
        else:
            if ranking:
                self._rank(actual, scores, support, found)
            self._judge_probabilities(actual, scores, found)
        cost = 0.0 if self.costs is None else float(self.costs[actual, predicted].sum())
        return Tally((hits, support, np.bincount(predicted, minlength=self._classes)), found, one_row, cost)

    def finish(self, tallies: Sequence[Tally]) -> list[Scores]:
        """Adds the metrics of counts, for all the tallies at once."""
        if not tallies:
            return []
        hits, actual, predicted = (
            np.array(lines, dtype=np.float64)
            for lines in zip(*(tally.counts for tally in tallies), strict=True)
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

    def _rank(self, actual: Codes, scores: Floats, support: Codes, found: Scores) -> None:
        present = np.flatnonzero(support).tolist()
        if len(present) < 2:
            found.undefined |= {name: METRICS[name].undefined for name in self._by_need["ranking"]}
            return
        ranked = present if self._positive is None else [self._positive]
        rankings = [ranking_of(actual == code, scores[:, code]) for code in ranked]
        for name in self._by_need["ranking"]:
            by_class = [METRICS[name].compute(ranking) for ranking in rankings]
            found.values[name] = by_class[0] if len(by_class) == 1 else float(np.mean(by_class))

    def _judge_probabilities(self, actual: Codes, scores: Floats, found: Scores) -> None:
        for name in self._by_need["probabilities"]:
            if self._has_probabilities:
                found.values[name] = float(METRICS[name].compute(actual, scores).sum()) / len(actual)
            else:
                found.undefined[name] = _NO_PROBABILITIES
