"""Scores the candidates of one outer fold from their inner folds, and chooses each one's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from foldwise.planning.job import Basis, Scoring
from foldwise.spec.cuts import counts_at
from foldwise.spec.metrics import METRICS, Records, ratio
from foldwise_worker.analysis.combining import mean_of
from foldwise_worker.analysis.summary import pool
from foldwise_worker.engine.deciding import by_threshold, thresholds_between
from foldwise_worker.engine.scoring import NOT_FINITE, Scorer, Scores


@dataclass
class Trials:
    """What one candidate did on the inner folds."""

    validation: list[Scores] = field(default_factory=list)
    train: list[Scores] = field(default_factory=list)
    # Each fold's, by repeat. They are kept only to be pooled, or to choose a threshold.
    records: dict[int, list[Records]] = field(default_factory=dict)
    error: str | None = None

    def parts(self, basis: Basis) -> list[Records]:
        """The records that are scored together."""
        if basis == "pooled":
            return [np.concatenate(of_repeat) for of_repeat in self.records.values()]
        return [of_fold for of_repeat in self.records.values() for of_fold in of_repeat]


@dataclass(frozen=True)
class Judgement:
    validation: dict[str, float | None] | None = None
    train: dict[str, float | None] | None = None
    error: str | None = None
    threshold: float | None = None


def judge(trials: Trials, basis: Basis, scoring: Scoring, scorer: Scorer) -> Judgement:
    """A candidate that failed on any inner fold has no score."""
    if trials.error:
        return Judgement(error=trials.error)
    scores = [pool(scorer, part) for part in trials.parts(basis)] or trials.validation
    return Judgement(
        _means(scores, scoring.metrics), _means(trials.train, scoring.metrics) if trials.train else None
    )


def judge_at_best_threshold(
    trials: Trials, basis: Basis, scoring: Scoring, scorer: Scorer, metric: str
) -> Judgement:
    """Nothing is refitted: every threshold is tried on the scores that the inner folds gave."""
    parts, positive = trials.parts(basis), scoring.positive
    assert positive is not None
    if trials.error or not all(np.isfinite(part["scores"]).all() for part in parts):
        return Judgement(error=trials.error or NOT_FINITE)
    threshold = _best_threshold(parts, positive, scorer, metric)
    decided = ((part["actual"], by_threshold(part["scores"], threshold, positive)) for part in parts)
    scores = [scorer.score(actual, it.predicted, it.scores) for actual, it in decided]
    return Judgement(_means(scores, scoring.metrics), threshold=threshold)


def _best_threshold(parts: Sequence[Records], positive: int, scorer: Scorer, metric: str) -> float:
    """Of equally good thresholds, the lowest."""
    measure = METRICS[metric]
    thresholds = thresholds_between(np.concatenate([part["scores"][:, positive] for part in parts]))
    total, defined = np.zeros(len(thresholds)), np.zeros(len(thresholds))
    for part in parts:
        values = measure.compute(
            counts_at(thresholds, part["actual"], part["scores"][:, positive], positive, scorer.costs)
        )
        total += np.nan_to_num(values)
        defined += ~np.isnan(values)
    gains = ratio(measure.sign * total, defined, -np.inf)
    # Rounding must not break a tie.
    return float(thresholds[np.isclose(gains, gains.max(), rtol=1e-12, atol=0).argmax()])


def _means(scores: Sequence[Scores], metrics: Sequence[str]) -> dict[str, float | None]:
    return {name: mean_of(scores, name) for name in metrics}
