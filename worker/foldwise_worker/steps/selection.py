"""Scores the candidates of one outer fold from their inner folds, and chooses each one's threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.arrays import Records
from foldwise.catalog.learners import EXTERNAL
from foldwise.evaluation.scores import Basis, Scores, average_score
from foldwise.evaluation.search import Trial
from foldwise.evaluation.tasks.classification_scorer import NOT_FINITE
from foldwise.evaluation.tasks.task import Prediction
from foldwise.evaluation.tasks.thresholds import best_threshold
from foldwise.refusal import Refusal
from foldwise.spec.models import DEFAULT_THRESHOLD
from foldwise_worker.cell import Cell


@dataclass
class InnerResults:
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


@dataclass(frozen=True)
class Choice:
    cell: Cell
    judged: list[Judgement]
    chosen: int | None
    seconds: float

    def candidate_items(self) -> Iterator[dict[str, Any]]:
        for candidate, it in enumerate(self.judged):
            threshold = {} if it.threshold is None else {"threshold": it.threshold}
            yield {
                "params": self.cell.tuned_values[candidate] | threshold,
                "selected": candidate == self.chosen,
                "validation": it.validation,
                "train": it.train,
                "error": it.error,
            }

    def winner(self) -> tuple[int, float | None]:
        """The candidate and its threshold."""
        if self.chosen is None:
            undefined = f"{self.cell.search.metric} is undefined on the inner folds."
            cause = next((it.error for it in self.judged if it.error), undefined)
            raise Refusal(f"No candidate has a score, so none can be chosen. {cause}")
        threshold = self.judged[self.chosen].threshold
        return self.chosen, self.cell.job.model.fixed_threshold if threshold is None else threshold


def choose(cell: Cell, trials: Sequence[Trial]) -> Choice:
    """`trials` are all of one outer fold's, in the order of their steps."""
    metric, basis = cell.search.metric, trials[0].scores["basis"]
    if cell.job.model.kind == EXTERNAL and not any(trial.packed for trial in trials):
        # No training row has a score to tune on.
        return Choice(cell, [Judgement(threshold=DEFAULT_THRESHOLD)], 0, 0.0)
    judged = [_judge(cell, own, basis) for own in _by_candidate(cell, trials)]
    chosen = cell.search.choose([it.validation[metric] if it.validation else None for it in judged])
    return Choice(cell, judged, chosen, sum(trial.scores["seconds"] for trial in trials))


def _judge(cell: Cell, trials: InnerResults, basis: Basis) -> Judgement:
    """One candidate's scores. One that failed on any inner fold has none."""
    if cell.job.model.threshold == "tune":
        return _judge_at_best_threshold(cell, trials, basis)
    if trials.error:
        return Judgement(error=trials.error)
    scores = list(map(cell.scorer.score_records, trials.parts(basis))) or trials.validation
    return Judgement(
        _means(scores, cell.metrics), _means(trials.train, cell.metrics) if trials.train else None
    )


def _by_candidate(cell: Cell, trials: Sequence[Trial]) -> list[InnerResults]:
    every = [InnerResults() for _ in cell.tuned_values]
    for trial in trials:
        scores, tried = trial.scores, trial.scores["candidates"]
        for candidate, error in scores["errors"].items():
            every[int(candidate)].error = every[int(candidate)].error or error
        for side in ("validation", "train"):
            for candidate, values in zip(tried, scores.get(side, []), strict=False):
                getattr(every[candidate], side).append(Scores(values))
        if trial.packed:
            records = cell.job.task.unpack(trial.packed).reshape(len(tried), -1)
            for candidate, own in zip(tried, records, strict=True):
                every[candidate].records.setdefault(scores["repeat"], []).append(own)
    return every


def _judge_at_best_threshold(cell: Cell, trials: InnerResults, basis: Basis) -> Judgement:
    """One candidate's scores at its best threshold. Every threshold is tried on the scores of the inner folds."""
    task, parts = cell.job.task, trials.parts(basis)
    assert task.positive is not None
    if trials.error or not all(np.isfinite(part["scores"]).all() for part in parts):
        return Judgement(error=trials.error or NOT_FINITE)
    threshold = best_threshold(parts, task.positive, task.cost_matrix(), cell.search.metric)
    decided = (
        task.apply_threshold(Prediction(part["predicted"], part["scores"]), threshold) for part in parts
    )
    scores = [
        cell.scorer.score(part["actual"], own.predicted, own.scores)
        for part, own in zip(parts, decided, strict=True)
    ]
    return Judgement(_means(scores, cell.metrics), threshold=threshold)


def _means(scores: Sequence[Scores], metrics: Sequence[str]) -> dict[str, float | None]:
    return {name: average_score(scores, name) for name in metrics}
