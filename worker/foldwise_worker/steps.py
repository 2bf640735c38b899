"""The work of each kind of step, from the workspace to rows for the store."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import orjson

from foldwise.planning.plan import make_plan
from foldwise.spec.experiment import Spec
from foldwise.store import results as stored
from foldwise.store import tables
from foldwise.store.database import UNAVAILABLE
from foldwise.store.sources import find_source
from foldwise.store.work import Kind, Lease, Results, Step
from foldwise_worker.analysis.summary import class_table, summarise
from foldwise_worker.cell import Cell
from foldwise_worker.concluding import analyse
from foldwise_worker.diagnostics import diagnose
from foldwise_worker.engine.fitting import cause_of
from foldwise_worker.fold_rows import fold_row, fold_scores, prediction_rows
from foldwise_worker.tuning import Trial, choose, try_bundle
from foldwise_worker.workspace import Workspace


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
            Kind.DIAGNOSE: self._diagnose,
        }
        try:
            if self._lease.unit.kind == Kind.PLAN:
                self._plan()
            elif self._lease.unit.kind == Kind.ANALYSE:
                self._results.analysis = analyse(self._workspace, self._lease.unit.experiment)
            else:
                work[self._lease.unit.kind](step, self._cell(step.cell))
        except UNAVAILABLE:
            raise
        except Exception as error:
            self._results.failures[step.cell] = cause_of(error)
        return self._results

    def _plan(self) -> None:
        database = self._workspace.database
        with database.read() as connection:
            spec = Spec.model_validate(orjson.loads(stored.spec_of(connection, self._lease.unit.experiment)))
        self._results.planned = make_plan(spec, partial(find_source, database), self._workspace.limits)

    def _cell(self, number: int) -> Cell:
        return self._workspace.cell(number, self._lease.keys[number])

    def _fit(self, step: Step, cell: Cell) -> None:
        self._test(step, cell, 0, cell.fixed_threshold, search_seconds=0.0)

    def _test(
        self, step: Step, cell: Cell, candidate: int, threshold: float | None, search_seconds: float
    ) -> None:
        place, rows = self._workspace.outer(cell, step.fold), self._workspace.table(cell).rows
        recipe, train_scores = cell.recipes[candidate], cell.job.scoring.train_scores
        outcome = self._workspace.fit(cell, place, recipe, train_scores, threshold)
        outcome = replace(outcome, fit_seconds=outcome.fit_seconds + search_seconds)
        row = fold_row(cell.scorer, rows, place.fold, outcome)
        self._results.add("folds", step, params=cell.params(candidate, threshold), **row)
        for chunk in prediction_rows(rows, place.fold, outcome.test):
            self._results.add("predictions", step, **chunk)
        self._results.fits[step.cell] += 1

    def _search(self, step: Step, cell: Cell) -> None:
        outer = self._workspace.outer(cell, step.fold)
        trial = try_bundle(self._workspace, cell, outer, step.within, self._on_new_fit)
        self._results.add("trials", step, step=step.within, scores=trial.scores, packed=trial.packed)
        self._results.fits[step.cell] += len(trial.scores["candidates"]) + len(trial.scores["errors"])

    def _refit(self, step: Step, cell: Cell) -> None:
        with self._workspace.database.read() as connection:
            trials = [
                Trial(row.scores, row.packed) for row in stored.trials_of(connection, step.cell, step.fold)
            ]
        choice, fold = choose(cell, trials), self._workspace.outer(cell, step.fold).fold
        for candidate, item in enumerate(choice.candidate_items()):
            self._results.add(
                "candidates",
                step,
                candidate=candidate,
                item={"repeat": fold.repeat, "fold": fold.fold} | item,
            )
        self._test(step, cell, *choice.winner(), choice.seconds)

    def _diagnose(self, step: Step, cell: Cell) -> None:
        self._results = diagnose(self._workspace, self._lease.unit.experiment, step, cell, self._on_new_fit)

    def _summarise(self, step: Step, cell: Cell) -> None:
        with self._workspace.database.read() as connection:
            columns = ("test", "train", "undefined", "fit_seconds", "predict_seconds")
            folds = stored.all_rows(connection, tables.folds, step.cell, *columns)
            repeats = stored.held_out(connection, step.cell, len(cell.job.scoring.classes))
        self._results.summaries[step.cell] = summarise(
            cell.job, cell.scorer, [fold_scores(*it) for it in folds], repeats
        )
        for position, item in enumerate(class_table(cell.job.scoring.classes, repeats)):
            self._results.add("classes", replace(step, fold=position), item=item)
