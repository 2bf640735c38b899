"""The work of each kind of step, from the workspace to rows for the store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.planning.folds import Fold
from foldwise.planning.rows import Rows
from foldwise.planning.source import MISSING
from foldwise.refusal import Refusal
from foldwise.spec.splits import LeaveOneOut
from foldwise.store import results as stored
from foldwise.store import tables
from foldwise.store.database import UNAVAILABLE
from foldwise.store.packing import CHUNK_ROWS, Records, record_type, unpack
from foldwise.store.work import Kind, Lease, Results, Step
from foldwise_worker.analysis.combining import first_best
from foldwise_worker.analysis.selection import Trials, judge
from foldwise_worker.analysis.summary import FoldScores, class_table, summarise
from foldwise_worker.concluding import analyse
from foldwise_worker.engine.fitting import Outcome, cause_of
from foldwise_worker.engine.plain import Prediction
from foldwise_worker.engine.scoring import Scores, Tally
from foldwise_worker.workspace import Cell, Place, Workspace

_TRAIN_PREFIX = "train."


class Steps:
    """Runs the steps of one lease."""

    def __init__(self, workspace: Workspace, lease: Lease, on_new_fit: Callable[[], None]) -> None:
        self._results = Results()
        self._workspace = workspace
        self._lease = lease
        self._on_new_fit = on_new_fit
        machine = workspace.machine
        machine.slots, machine.cores, machine.on_waiting = lease.slots, lease.cores, on_new_fit

    def run(self, step: Step) -> Results:
        """A failure ends the step's cell, and no other."""
        self._results = Results()
        work = {
            Kind.FIT: self._fit,
            Kind.SEARCH: self._search,
            Kind.REFIT: self._refit,
            Kind.SUMMARISE: self._summarise,
        }
        try:
            if self._lease.unit.kind == Kind.ANALYSE:
                self._results.analysis = analyse(self._workspace, self._lease.unit.experiment)
            else:
                work[self._lease.unit.kind](step, self._cell(step.cell))
        except UNAVAILABLE:
            raise
        except Exception as error:
            self._results.failures[step.cell] = cause_of(error)
        return self._results

    def _cell(self, number: int) -> Cell:
        return self._workspace.cell(number, self._lease.keys[number])

    def _fit(self, step: Step, cell: Cell, candidate: int = 0, search_seconds: float = 0) -> None:
        place, rows = self._workspace.outer(cell, step.fold), self._workspace.table(cell).rows
        outcome = self._workspace.fit(cell, place, cell.recipes[candidate], cell.job.scoring.train_scores)
        outcome = replace(outcome, fit_seconds=outcome.fit_seconds + search_seconds)
        self._results.add(
            "folds", step, params=cell.params(candidate), **_fold_row(cell, rows, place.fold, outcome)
        )
        self._add_predictions(step, rows, place.fold, outcome.test)
        self._results.fits[step.cell] += 1

    def _add_predictions(self, step: Step, rows: Rows, fold: Fold, prediction: Prediction) -> None:
        records = _records(rows, fold, prediction)
        for chunk, start in enumerate(range(0, len(records), CHUNK_ROWS)):
            piece = slice(start, start + CHUNK_ROWS)
            where = {"repeat": fold.repeat, "fold": fold.fold, "chunk": chunk}
            self._results.add(
                "predictions", step, **where, ids=_ids(rows, fold, piece), packed=records[piece].tobytes()
            )

    def _search(self, step: Step, cell: Cell) -> None:
        outer = self._workspace.outer(cell, step.fold)
        folds, basis = self._workspace.inner(cell, outer)
        position, bundle = divmod(step.within, len(cell.bundles))
        if position >= len(folds):
            # Training parts differ in size, and so in their number of leave-one-out folds.
            self._results.add("trials", step, step=step.within, scores={"candidates": []}, packed=None)
            return
        assert cell.job.tuning
        place = Place((outer.key, repr(cell.job.tuning.split), position), folds[position])
        scores, packed = self._try_bundle(cell, place, cell.bundles[bundle], pooled=basis == "pooled")
        self._results.add("trials", step, step=step.within, scores=scores, packed=packed)
        self._results.fits[step.cell] += len(cell.bundles[bundle])

    def _try_bundle(
        self, cell: Cell, place: Place, bundle: list[int], pooled: bool
    ) -> tuple[Any, bytes | None]:
        assert cell.job.tuning
        rows, fold = self._workspace.table(cell).rows, place.fold
        train_scores = cell.job.scoring.train_scores and not isinstance(cell.job.tuning.split, LeaveOneOut)
        tried, errors, tallies, records, seconds = [], {}, [], [], 0.0
        for candidate in bundle:
            self._on_new_fit()
            try:
                outcome = self._workspace.fit(cell, place, cell.recipes[candidate], train_scores)
            except UNAVAILABLE:
                raise
            except Exception as error:
                errors[str(candidate)] = cause_of(error)
                continue
            tried.append(candidate)
            tallies += _tallies(cell, rows, fold, outcome)
            seconds += outcome.fit_seconds + outcome.predict_seconds
            if pooled:
                records.append(_records(rows, fold, outcome.test).tobytes())
        values = [scores.values for scores in cell.scorer.finish(tallies)]
        sides = {"validation": values[::2], "train": values[1::2]} if train_scores else {"validation": values}
        scores = {"candidates": tried, "errors": errors, "repeat": fold.repeat, "seconds": seconds, **sides}
        return scores, b"".join(records) or None

    def _refit(self, step: Step, cell: Cell) -> None:
        assert cell.job.tuning
        metric = cell.job.tuning.metric
        with self._workspace.database.read() as connection:
            rows = stored.trials_of(connection, step.cell, step.fold)
        judged = [judge(trials, cell.job.scoring, cell.scorer) for trials in _trials_by_candidate(cell, rows)]
        chosen = first_best([it["validation"] and it["validation"][metric] for it in judged], metric)
        fold = self._workspace.outer(cell, step.fold).fold
        for candidate, scores in enumerate(judged):
            item = {"repeat": fold.repeat, "fold": fold.fold, "params": cell.candidates[candidate]}
            self._results.add(
                "candidates",
                step,
                candidate=candidate,
                item=item | {"selected": candidate == chosen} | scores,
            )
        if chosen is None:
            cause = next(
                (it["error"] for it in judged if it["error"]), f"{metric} is undefined on the inner folds."
            )
            raise Refusal(f"No candidate has a score in fold {fold.fold}, so none can be chosen. {cause}")
        self._fit(step, cell, chosen, sum(row.scores.get("seconds", 0) for row in rows))

    def _summarise(self, step: Step, cell: Cell) -> None:
        with self._workspace.database.read() as connection:
            columns = ("test", "train", "undefined", "fit_seconds", "predict_seconds")
            folds = stored.all_rows(connection, tables.folds, step.cell, *columns)
            repeats = stored.held_out(connection, step.cell, len(cell.job.scoring.classes))
        self._results.summaries[step.cell] = summarise(
            cell.job, cell.scorer, [_fold_scores(*it) for it in folds], repeats
        )
        for position, item in enumerate(class_table(cell.job.scoring.classes, repeats)):
            self._results.add("classes", replace(step, fold=position), item=item)


def _tallies(cell: Cell, rows: Rows, fold: Fold, outcome: Outcome) -> list[Tally]:
    sides = ((fold.test, outcome.test), (fold.train, outcome.train))
    return [cell.scorer.tally(rows.y[part], it.predicted, it.scores) for part, it in sides if it]


def _fold_row(cell: Cell, rows: Rows, fold: Fold, outcome: Outcome) -> dict[str, Any]:
    test, *trained = cell.scorer.finish(_tallies(cell, rows, fold, outcome))
    only_in_training = {
        _TRAIN_PREFIX + name: reason
        for train in trained
        for name, reason in train.undefined.items()
        if test.undefined.get(name) != reason
    }
    return {
        "repeat": fold.repeat,
        "fold": fold.fold,
        "n_train": len(fold.train),
        "n_test": len(fold.test),
        "fit_seconds": outcome.fit_seconds,
        "predict_seconds": outcome.predict_seconds,
        "converged": outcome.converged,
        "test": test.values,
        "train": trained[0].values if trained else None,
        "undefined": test.undefined | only_in_training,
    }


def _fold_scores(test: Any, train: Any, undefined: dict[str, str], fit: float, predict: float) -> FoldScores:
    if train is None:
        return FoldScores(Scores(test, undefined), None, fit, predict)
    of_training = undefined | {name.removeprefix(_TRAIN_PREFIX): reason for name, reason in undefined.items()}
    return FoldScores(Scores(test, undefined), Scores(train, of_training), fit, predict)


def _records(rows: Rows, fold: Fold, prediction: Prediction) -> Records:
    records = np.empty(len(fold.test), dtype=record_type(len(rows.classes)))
    records["row"], records["actual"] = rows.positions[fold.test], rows.y[fold.test]
    records["predicted"], records["scores"] = prediction.predicted, prediction.scores
    return records


def _ids(rows: Rows, fold: Fold, piece: slice) -> list[Any] | None:
    if rows.data.id_column is None:
        return None
    column = rows.column(rows.data.id_column)
    return [None if code == MISSING else column.labels[code] for code in column.codes[fold.test[piece]]]


def _trials_by_candidate(cell: Cell, rows: Sequence[Any]) -> list[Trials]:
    every = [Trials() for _ in cell.candidates]
    for row in rows:
        scores, tried = row.scores, row.scores["candidates"]
        for candidate, error in scores.get("errors", {}).items():
            every[int(candidate)].error = every[int(candidate)].error or error
        for side in ("validation", "train"):
            for candidate, values in zip(tried, scores.get(side, []), strict=False):
                getattr(every[candidate], side).append(Scores(values))
        if row.packed:
            records = unpack(row.packed, len(cell.job.scoring.classes)).reshape(len(tried), -1)
            for candidate, own in zip(tried, records, strict=True):
                every[candidate].records.setdefault(scores["repeat"], []).append(own)
    return every
