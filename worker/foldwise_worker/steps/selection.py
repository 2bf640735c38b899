"""Scores the candidates of one outer fold from their inner folds, and chooses each one's threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.arrays import Records, weights_in
from foldwise.catalog.learners import EXTERNAL
from foldwise.evaluation.scores import Basis, Scores, average_score
from foldwise.evaluation.search import Trial
from foldwise.evaluation.tasks.classification_scorer import NOT_FINITE
from foldwise.evaluation.tasks.task import Prediction
from foldwise.refusal import Refusal
from foldwise.spec.models import DEFAULT_THRESHOLD
from foldwise_worker.cell import Cell


@dataclass
class InnerResults:
    """What one candidate did on the inner folds."""

    validation: list[Scores] = field(default_factory=list)
    train: list[Scores] = field(default_factory=list)
    # Each fold's records, by repeat. They are kept only to be pooled, or to choose a threshold.
    records: dict[int, list[Records]] = field(default_factory=dict)
    error: str | None = None
    folds: int = 0

    def held_out(self, basis: Basis) -> list[Records]:
        """The records that are scored together."""
        if basis == "pooled":
            return [np.concatenate(of_repeat) for of_repeat in self.records.values()]
        return [of_fold for of_repeat in self.records.values() for of_fold in of_repeat]


@dataclass(frozen=True)
class CandidateScores:
    validation: dict[str, float | None] | None = None
    train: dict[str, float | None] | None = None
    error: str | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Choice:
    cell: Cell
    candidates: list[CandidateScores]
    folds: list[int]  # How many inner folds each candidate was scored on.
    chosen: int | None
    seconds: float

    def candidate_items(self) -> Iterator[dict[str, Any]]:
        for candidate, scores in enumerate(self.candidates):
            threshold = {} if scores.threshold is None else {"threshold": scores.threshold}
            yield {
                "params": self.cell.tuned_values[candidate] | threshold,
                "selected": candidate == self.chosen,
                "inner_folds": self.folds[candidate],
                "validation": scores.validation,
                "train": scores.train,
                "error": scores.error,
            }

    def winner(self) -> tuple[int, float | None]:
        """The position of the chosen candidate, and its threshold."""
        if self.chosen is None:
            undefined = f"{self.cell.search.metric} is undefined on the inner folds."
            cause = next((scores.error for scores in self.candidates if scores.error), undefined)
            raise Refusal(f"No candidate has a score, so none can be chosen. {cause}")
        threshold = self.candidates[self.chosen].threshold
        return self.chosen, self.cell.job.model.fixed_threshold if threshold is None else threshold


def choose(cell: Cell, trials: Sequence[Trial]) -> Choice:
    """Score the candidates and choose the best. `trials` are all of one outer fold's, in the order of their steps."""
    metric, basis = cell.search.metric, trials[0].scores["basis"]
    if cell.job.model.kind == EXTERNAL and not any(trial.packed for trial in trials):
        # No training row has a score to tune on.
        return Choice(cell, [CandidateScores(threshold=DEFAULT_THRESHOLD)], [0], 0, 0.0)
    by_candidate = _group_by_candidate(cell, trials)
    candidates, folds = (
        [_score_candidate(cell, inner, basis) for inner in by_candidate],
        [inner.folds for inner in by_candidate],
    )
    # A candidate that was dropped may look better than the rest on its few folds. It counts only if they fail.
    most = max(
        (count for scores, count in zip(candidates, folds, strict=True) if scores.validation), default=0
    )
    chosen = cell.search.choose(
        [
            scores.validation[metric] if scores.validation and count == most else None
            for scores, count in zip(candidates, folds, strict=True)
        ]
    )
    return Choice(cell, candidates, folds, chosen, sum(trial.scores["seconds"] for trial in trials))


def score_so_far(cell: Cell, trials: Sequence[Trial]) -> list[float | None]:
    """Each candidate's score by the search's metric, on the inner folds on which it has been tried."""
    basis = trials[0].scores["basis"]
    scored = (_score_candidate(cell, inner, basis) for inner in _group_by_candidate(cell, trials))
    return [scores.validation[cell.search.metric] if scores.validation else None for scores in scored]


def _score_candidate(cell: Cell, inner: InnerResults, basis: Basis) -> CandidateScores:
    """One candidate's scores. One that failed on any inner fold has none."""
    if cell.job.model.threshold == "tune":
        return _score_at_best_threshold(cell, inner, basis)
    if inner.error:
        return CandidateScores(error=inner.error)
    scores = list(map(cell.scorer.score_records, inner.held_out(basis))) or inner.validation
    return CandidateScores(
        _average_scores(scores, cell.metrics),
        _average_scores(inner.train, cell.metrics) if inner.train else None,
    )


def _group_by_candidate(cell: Cell, trials: Sequence[Trial]) -> list[InnerResults]:
    by_candidate = [InnerResults() for _ in cell.tuned_values]
    for trial in trials:
        scores, tried = trial.scores, trial.scores["candidates"]
        for candidate, error in scores["errors"].items():
            by_candidate[int(candidate)].error = by_candidate[int(candidate)].error or error
        for candidate in tried:
            by_candidate[candidate].folds += 1
        for side in ("validation", "train"):
            for candidate, values in zip(tried, scores.get(side, []), strict=False):
                getattr(by_candidate[candidate], side).append(Scores(values))
        if trial.packed:
            records = cell.job.task.unpack(trial.packed).reshape(len(tried), -1)
            for candidate, own in zip(tried, records, strict=True):
                by_candidate[candidate].records.setdefault(scores["repeat"], []).append(own)
    return by_candidate


def _score_at_best_threshold(cell: Cell, inner: InnerResults, basis: Basis) -> CandidateScores:
    """One candidate's scores at its best threshold. Every threshold is tried on the scores of the inner folds."""
    task, held_out = cell.job.task, inner.held_out(basis)
    if inner.error or not all(np.isfinite(records["scores"]).all() for records in held_out):
        return CandidateScores(error=inner.error or NOT_FINITE)
    threshold = task.best_threshold(held_out, cell.search.metric)
    predictions = (
        task.apply_threshold(Prediction(records["predicted"], records["scores"]), threshold)
        for records in held_out
    )
    scores = [
        cell.scorer.score(records["actual"], prediction.predicted, prediction.scores, weights_in(records))
        for records, prediction in zip(held_out, predictions, strict=True)
    ]
    return CandidateScores(_average_scores(scores, cell.metrics), threshold=threshold)


def _average_scores(scores: Sequence[Scores], metrics: Sequence[str]) -> dict[str, float | None]:
    return {name: average_score(scores, name) for name in metrics}
