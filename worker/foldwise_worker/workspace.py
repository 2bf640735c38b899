"""What a worker process keeps between steps: jobs, tables, folds, and the fold that it prepared last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Generic, TypeVar

import pyarrow as pa

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.baseline import Baseline
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.widths import encoded_widths
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Data, Job
from foldwise.evaluation.pipeline import Pipeline, PipelineStep
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.search import TrialRequest
from foldwise.evaluation.splits.folds import Fold, Folds, choose_basis, make_folds
from foldwise.evaluation.tasks import AnyTask
from foldwise.evaluation.tasks.task import Prediction
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.store import results
from foldwise.store.database import Database
from foldwise.store.sources import open_job_source
from foldwise.versions import current_versions
from foldwise_worker.cell import Cell
from foldwise_worker.engine import fitting
from foldwise_worker.engine.features import load_features
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.preparing import Features, PreparedFold, prepare, without_features

T = TypeVar("T")

# The table, its prepared form, and the copy that most learners make; or as many of the scores.
_COPIES_OF_A_FOLD = 3
_KEEP_SECONDS = 5


class Recent(Generic[T]):
    """A cache that drops its oldest entry before it makes a new one, so that two never fill the memory."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key in self._entries:
            self._entries.move_to_end(key)
        else:
            if len(self._entries) >= self._size:
                self._entries.popitem(last=False)
            self._entries[key] = make()
        return self._entries[key]

    def clear(self) -> None:
        self._entries.clear()


@dataclass(frozen=True)
class Table:
    rows: Rows
    _answers: dict[Hashable, Prediction] = field(default_factory=dict)

    def read_answers(self, external: External, task: AnyTask) -> Prediction:
        key = (external, task.positive)
        if key not in self._answers:
            self._answers[key] = external.read_answers(self.rows, task)
        return self._answers[key]

    @cached_property
    def features(self) -> Features:
        return load_features(self.rows)

    def loaded_numbers(self) -> dict[str, Floats]:
        """By column, if a fit has had them loaded."""
        if "features" not in vars(self):
            return {}
        columns = columns_with(self.rows.data.roles, self.rows.source, Role.NUMBER, Role.ZERO_ONE)
        return {
            it.name: line
            for it, line in zip(columns, self.features.numbers, strict=True)
            if it.type == "number"
        }

    @cached_property
    def encoded_columns(self) -> int:
        """At most, and from the profile alone, so that it is known before anything is loaded."""
        return sum(encoded_widths(self.rows))


@dataclass(frozen=True)
class Place:
    """A fold: an outer one, or one inside it."""

    key: Hashable
    fold: Fold


class Workspace:
    def __init__(self, database: Database, machine: Machine, limits: Limits) -> None:
        self.limits = limits
        self.database = database
        self.machine = machine
        self._lock = threading.Lock()
        self._resting = threading.Timer(_KEEP_SECONDS, self._rest)
        self._cells = Recent[Cell](1024)
        self._tables = Recent[Table](2)
        self._folds = Recent[Folds](8)
        self._inner_folds = Recent[tuple[Folds, Basis]](4)
        self.requests = Recent[list[TrialRequest]](4)  # Of the latest rounds of searches.
        self._place = Recent[Place](1)
        self._part = Recent[tuple[PreparedFold, bool]](1)
        self._fitter = Recent[Fitter](1)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """What is kept outlasts a short pause, since the next experiment is often on the same data."""
        self._resting.cancel()
        with self._lock:
            yield
        self._resting = threading.Timer(_KEEP_SECONDS, self._rest)
        self._resting.daemon = True
        self._resting.start()

    def _rest(self) -> None:
        with self._lock:
            self._clear()
            pa.default_memory_pool().release_unused()

    def _clear(self) -> None:
        self._cells.clear()
        for cache in (
            self._fitter,
            self.requests,
            self._part,
            self._place,
            self._inner_folds,
            self._folds,
            self._tables,
        ):
            cache.clear()
        self.machine.release()

    def release_memory_lock(self) -> None:
        """Work too large to run beside more of its kind keeps nothing between units."""
        if self.machine.holds_memory_lock:
            self._clear()

    def cell(self, number: int) -> Cell:
        return self._cells.get(number, lambda: self._load_cell(number))

    def _load_cell(self, number: int) -> Cell:
        with self.database.read() as connection:
            stored = results.get_cell(connection, number)
        job = Job.model_validate_json(stored.job)
        if job.versions != current_versions():
            raise Refusal(
                f"It was planned for {job.versions}, and a worker has {current_versions()}. "
                "Run the same release everywhere, then resume the experiment."
            )
        return Cell(number, job, stored.metrics, stored.search_rounds, stored.rescores)

    def table(self, cell: Cell) -> Table:
        return self._tables.get(cell.data_key, lambda: self._load_table(cell.job.data))

    def _load_table(self, data: Data) -> Table:
        return Table(select_rows(open_job_source(self.database, data), data))

    def folds(self, cell: Cell) -> Folds:
        split = (cell.data_key, repr(cell.job.split))
        return self._folds.get(split, lambda: make_folds(cell.job.split, self.table(cell).rows))

    def outer(self, cell: Cell, position: int) -> Place:
        key = ((cell.data_key, repr(cell.job.split)), position)
        return self._place.get(key, lambda: Place(key, self.folds(cell)[position]))

    def inner(self, cell: Cell, outer: Place) -> tuple[Folds, Basis]:
        assert cell.job.search
        rule, rows, first = cell.job.search.split, self.table(cell).rows, cell.candidates[0]
        external = first if isinstance(first, External) else None

        def make() -> tuple[Folds, Basis]:
            folds = make_folds(rule, rows, outer.fold.train)
            folds = external.keep_answered(folds, rows) if external else folds
            return folds, choose_basis(folds.count_strata(rows)[1])

        return self._inner_folds.get((outer.key, repr(rule), external), make)

    def fit(
        self, cell: Cell, place: Place, position: int, train_scores: bool, threshold: float | None = None
    ) -> fitting.Outcome:
        """What one of the cell's candidates predicts on a fold."""
        task, fold, table = cell.job.task, place.fold, self.table(cell)
        match candidate := cell.candidates[position]:
            case External():
                answers = table.read_answers(candidate, task)
                outcome = fitting.Outcome(Prediction(answers.predicted[fold.test], answers.scores[fold.test]))
            case Baseline():
                learnt = slice(None) if candidate.fits_all_rows else fold.train
                outcome = self._fit_without_features(
                    cell, fold, candidate.pipeline, table.rows.y[learnt], train_scores
                )
                outcome = outcome.decided(task.decide_baseline)
            case Pipeline() if not candidate.learner.reads_features:
                outcome = self._fit_without_features(
                    cell, fold, candidate, table.rows.y[fold.train], train_scores
                )
            case _:
                outcome = self._fit_pipeline(cell, place, cell.pipeline(position), train_scores)
        return (
            outcome
            if threshold is None
            else outcome.decided(partial(task.apply_threshold, threshold=threshold))
        )

    def _fit_without_features(
        self, cell: Cell, fold: Fold, pipeline: Pipeline, y: Codes, train_scores: bool
    ) -> fitting.Outcome:
        blank = without_features(y, len(fold.train), len(fold.test), cell.job.task)
        return fitting.run(Fitter(blank, self.machine), pipeline, train_scores, is_finite=True)

    def _fit_pipeline(
        self, cell: Cell, place: Place, pipeline: Pipeline, train_scores: bool
    ) -> fitting.Outcome:
        def make_part() -> tuple[PreparedFold, bool]:
            part = self.prepare(cell, place.fold, pipeline.steps)
            return part, fitting.is_finite(part)

        part, is_finite = self._part.get((place.key, pipeline.preparation_key), make_part)
        fitter = self._fitter.get(pipeline.family, lambda: fitting.make_fitter(pipeline, part, self.machine))
        return fitting.run(fitter, pipeline, train_scores, is_finite)

    def reserve(self, cell: Cell) -> None:
        """Makes room for one prepared fold."""
        self._fitter.clear()
        self._part.clear()
        table = self.table(cell)
        rows, columns = len(table.rows), table.encoded_columns
        self.machine.reserve(
            _COPIES_OF_A_FOLD * 8 * rows * max(columns, len(table.rows.classes)),
            f"a fold of {rows:,} rows and {columns:,} encoded columns",
            "Use `sample` or fewer `features`",
        )

    def prepare(self, cell: Cell, fold: Fold, steps: Sequence[PipelineStep]) -> PreparedFold:
        self.reserve(cell)
        table = self.table(cell)
        return prepare(steps, table.features, fold.train, table.rows.y[fold.train], fold.test, cell.job.task)
