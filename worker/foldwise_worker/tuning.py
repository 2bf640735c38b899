"""Tuning inside one outer fold: trying candidates on its inner folds, then choosing among them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.planning.job import Basis, Tuning
from foldwise.refusal import Refusal
from foldwise.spec.models import DEFAULT_THRESHOLD
from foldwise.spec.splits import LeaveOneOut
from foldwise.store.database import UNAVAILABLE
from foldwise.store.packing import unpack
from foldwise_worker.analysis.combining import first_best
from foldwise_worker.analysis.selection import Judgement, Trials, judge, judge_at_best_threshold
from foldwise_worker.cell import Cell
from foldwise_worker.engine.fitting import cause_of
from foldwise_worker.engine.scoring import Scores
from foldwise_worker.fold_rows import records_of, tallies_of
from foldwise_worker.workspace import Place, Workspace


@dataclass(frozen=True)
class Trial:
    """One bundle of candidates on one inner fold, as the table `trials` holds it."""

    scores: dict[str, Any]
    packed: bytes | None = None


def _tuning(cell: Cell) -> Tuning:
    assert cell.job.tuning
    return cell.job.tuning


def try_bundle(
    workspace: Workspace, cell: Cell, outer: Place, step: int, on_new_fit: Callable[[], None]
) -> Trial:
    """`step` counts through the bundles of each inner fold."""
    folds, basis = workspace.inner(cell, outer)
    position, bundle = divmod(step, len(cell.bundles))
    if position >= len(folds):
        # Training parts differ in size, and so in their number of leave-one-out folds.
        return Trial({"candidates": [], "errors": {}, "seconds": 0.0, "basis": basis})
    rows, fold, rule = workspace.table(cell).rows, folds[position], _tuning(cell).split
    place = Place((outer.key, repr(rule), position), fold)
    # Its threshold is known only after all inner folds, when the training predictions are gone.
    seeks_threshold = cell.job.setup.threshold == "tune"
    train_scores = cell.job.scoring.train_scores and not seeks_threshold and not isinstance(rule, LeaveOneOut)
    tried, errors, tallies, records, seconds = [], {}, [], [], 0.0
    for candidate in cell.bundles[bundle]:
        on_new_fit()
        try:
            outcome = workspace.fit(cell, place, cell.recipes[candidate], train_scores, cell.fixed_threshold)
        except UNAVAILABLE:
            raise
        except Exception as error:
            errors[str(candidate)] = cause_of(error)
            continue
        tried.append(candidate)
        seconds += outcome.fit_seconds + outcome.predict_seconds
        if not seeks_threshold:
            tallies += tallies_of(cell.scorer, rows, fold, outcome)
        if seeks_threshold or basis == "pooled":
            records.append(records_of(rows, fold, outcome.test).tobytes())
    values = [scores.values for scores in cell.scorer.finish(tallies)]
    sides = {"validation": values[::2], "train": values[1::2]} if train_scores else {"validation": values}
    scores = {
        "candidates": tried,
        "errors": errors,
        "seconds": seconds,
        "basis": basis,
        "repeat": fold.repeat,
    }
    return Trial(scores | sides, b"".join(records) or None)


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
                "params": self.cell.candidates[candidate] | threshold,
                "selected": candidate == self.chosen,
                "validation": it.validation,
                "train": it.train,
                "error": it.error,
            }

    def winner(self) -> tuple[int, float | None]:
        """The candidate and its threshold."""
        if self.chosen is None:
            undefined = f"{_tuning(self.cell).metric} is undefined on the inner folds."
            cause = next((it.error for it in self.judged if it.error), undefined)
            raise Refusal(f"No candidate has a score, so none can be chosen. {cause}")
        threshold = self.judged[self.chosen].threshold
        return self.chosen, self.cell.fixed_threshold if threshold is None else threshold


def choose(cell: Cell, trials: Sequence[Trial]) -> Choice:
    """`trials` are all of one outer fold's, in the order of their steps."""
    metric, basis = _tuning(cell).metric, trials[0].scores["basis"]
    if cell.job.setup.external and not any(trial.packed for trial in trials):
        # No training row has a score to tune on.
        return Choice(cell, [Judgement(threshold=DEFAULT_THRESHOLD)], 0, 0.0)
    judged = [_judge(cell, own, basis) for own in _by_candidate(cell, trials)]
    chosen = first_best([it.validation[metric] if it.validation else None for it in judged], metric)
    return Choice(cell, judged, chosen, sum(trial.scores["seconds"] for trial in trials))


def _judge(cell: Cell, trials: Trials, basis: Basis) -> Judgement:
    if cell.job.setup.threshold == "tune":
        return judge_at_best_threshold(trials, basis, cell.job.scoring, cell.scorer, _tuning(cell).metric)
    return judge(trials, basis, cell.job.scoring, cell.scorer)


def _by_candidate(cell: Cell, trials: Sequence[Trial]) -> list[Trials]:
    every = [Trials() for _ in cell.candidates]
    for trial in trials:
        scores, tried = trial.scores, trial.scores["candidates"]
        for candidate, error in scores["errors"].items():
            every[int(candidate)].error = every[int(candidate)].error or error
        for side in ("validation", "train"):
            for candidate, values in zip(tried, scores.get(side, []), strict=False):
                getattr(every[candidate], side).append(Scores(values))
        if trial.packed:
            records = unpack(trial.packed, len(cell.job.scoring.classes)).reshape(len(tried), -1)
            for candidate, own in zip(tried, records, strict=True):
                every[candidate].records.setdefault(scores["repeat"], []).append(own)
    return every
