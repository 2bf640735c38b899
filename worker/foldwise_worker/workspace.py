"""What a worker process keeps between steps: jobs, tables, folds, and the fold that it prepared last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import pyarrow as pa

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.data.columns import columns_with, matrix_roles
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Data, Job
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.prediction_table import PredictionTable, read_prediction_table
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.search import TrialRequest
from foldwise.evaluation.splits.folds import Fold, Folds, choose_basis, make_folds
from foldwise.evaluation.tasks import AnyTask
from foldwise.evaluation.tasks.task import Prediction
from foldwise.evaluation.time_order import follows_time
from foldwise.evaluation.uploaded import UploadedPredictions
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.store import results
from foldwise.store.database import Database
from foldwise.store.sources import open_content, open_job_source
from foldwise.versions import describe_mismatch
from foldwise_worker.cell import Cell
from foldwise_worker.engine.features import load_features
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.memory import measure_fold
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.preparing import Features, PreparedFold, prepare

T = TypeVar("T")

_KEEP_SECONDS = 5


class RecentCache(Generic[T]):
    """A cache that drops its oldest entry before it makes a new one, so that the two never fill the memory."""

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
class LoadedTable:
    """A job's rows, and the arrays that have been read from them."""

    rows: Rows
    _answers: dict[Hashable, Prediction] = field(default_factory=dict)
    _subsets: "RecentCache[LoadedTable]" = field(default_factory=lambda: RecentCache(2))

    def with_roles(self, roles: str | None) -> "LoadedTable":
        """The table as a model with its own features sees it."""
        return self._subsets.get(roles, lambda: LoadedTable(self.rows.with_roles(roles))) if roles else self

    def read_answers(self, external: External, task: AnyTask) -> Prediction:
        key = (external, task.positive)
        if key not in self._answers:
            self._answers[key] = external.read_answers(self.rows, task)
        return self._answers[key]

    @cached_property
    def features(self) -> Features:
        return load_features(self.rows)

    def loaded_numbers(self) -> dict[str, Floats]:
        """The numeric features by name, if a fit has loaded them already."""
        if "features" not in vars(self):
            return {}
        columns = columns_with(self.rows.data.roles, self.rows.source, Role.NUMBER, Role.ZERO_ONE)
        return {
            column.name: values
            for column, values in zip(columns, self.features.numbers, strict=True)
            if column.type == "number"
        }


@dataclass(frozen=True)
class KeyedFold:
    """An outer or an inner fold, with the key under which the work on it is cached."""

    key: Hashable
    fold: Fold


class Workspace:
    def __init__(self, database: Database, machine: Machine, limits: Limits) -> None:
        self.limits = limits
        self.database = database
        self.machine = machine
        self._lock = threading.Lock()
        self._idle_timer = threading.Timer(_KEEP_SECONDS, self._clear_when_idle)
        self._cells = RecentCache[Cell](1024)
        self._tables = RecentCache[LoadedTable](2)
        self._predictions = RecentCache[PredictionTable](16)
        self._folds = RecentCache[Folds](8)
        self._inner_folds = RecentCache[tuple[Folds, Basis]](4)
        self.requests = RecentCache[list[TrialRequest]](4)  # Of the latest rounds of searches.
        self._outer_fold = RecentCache[KeyedFold](1)
        self.prepared = RecentCache[tuple[PreparedFold, bool]](1)  # With whether its values are finite.
        self.fitter = RecentCache[Fitter](1)  # Of that prepared fold.
        self._experiment_id = ""

    def turn_to(self, experiment_id: str) -> None:
        """Drop what was fitted for another experiment, since one with `reuse` off must be fitted anew."""
        if experiment_id != self._experiment_id:
            self._experiment_id = experiment_id
            self.fitter.clear()
            self.prepared.clear()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold the caches. They outlast a short pause, since the next experiment is often on the same data."""
        self._idle_timer.cancel()
        with self._lock:
            yield
        self._idle_timer = threading.Timer(_KEEP_SECONDS, self._clear_when_idle)
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _clear_when_idle(self) -> None:
        with self._lock:
            self._clear()
            pa.default_memory_pool().release_unused()

    def _clear(self) -> None:
        for cache in (
            self._cells,
            self.fitter,
            self.requests,
            self.prepared,
            self._outer_fold,
            self._inner_folds,
            self._predictions,
            self._folds,
            self._tables,
        ):
            cache.clear()
        self.machine.release()

    def release_memory_lock(self) -> None:
        """Drop all that is cached if this process holds the lock for large work, so that another can take it."""
        if self.machine.holds_memory_lock:
            self._clear()

    def cell(self, number: int) -> Cell:
        return self._cells.get(number, lambda: self._load_cell(number))

    def _load_cell(self, number: int) -> Cell:
        with self.database.read() as connection:
            stored = results.get_cell(connection, number)
        job = Job.model_validate_json(stored.job)
        if mismatch := describe_mismatch(job.versions):
            raise Refusal(
                f"A worker has {mismatch}. Run the same release everywhere, then resume the experiment."
            )
        return Cell(number, job, stored.metrics, stored.search_rounds, stored.rescores)

    def table(self, cell: Cell) -> LoadedTable:
        """The rows of a cell, with its model's features."""
        return self.whole_table(cell).with_roles(cell.job.model.roles)

    def whole_table(self, cell: Cell) -> LoadedTable:
        return self._tables.get(cell.data_key, lambda: self._load_table(cell.job.data))

    def _load_table(self, data: Data) -> LoadedTable:
        return LoadedTable(select_rows(open_job_source(self.database, data), data))

    def predictions(self, cell: Cell, uploaded: UploadedPredictions) -> PredictionTable:
        def read() -> PredictionTable:
            if uploaded.sha256 is None:
                raise Refusal(str(uploaded.error))
            source = open_content(self.database, uploaded.sha256)
            return read_prediction_table(source, uploaded.chosen, self.table(cell).rows)

        return self._predictions.get(cell.number, read)

    def folds(self, cell: Cell) -> Folds:
        split = (cell.data_key, repr(cell.job.split))
        return self._folds.get(split, lambda: make_folds(cell.job.split, self.table(cell).rows))

    def outer_fold(self, cell: Cell, position: int) -> KeyedFold:
        key = ((cell.data_key, repr(cell.job.split)), position)
        return self._outer_fold.get(key, lambda: KeyedFold(key, self.folds(cell)[position]))

    def inner_folds(self, cell: Cell, outer_fold: KeyedFold) -> tuple[Folds, Basis]:
        rule, rows, first = cell.search.split, self.table(cell).rows, cell.candidates[0]
        external = first if isinstance(first, External) else None

        def make() -> tuple[Folds, Basis]:
            folds = make_folds(rule, rows, outer_fold.fold.train)
            folds = external.keep_answered(folds, rows) if external else folds
            return folds, choose_basis(folds, rows, folds.count_strata(rows)[1])

        return self._inner_folds.get((outer_fold.key, repr(rule), external), make)

    def reserve(self, cell: Cell, pipeline: Pipeline) -> None:
        """Make room in memory for one fold, as this pipeline prepares it."""
        self.fitter.clear()
        self.prepared.clear()
        self.machine.reserve(
            *measure_fold(self.table(cell).rows, pipeline), "Use `sample` or fewer `features`"
        )

    def describe_part(self, cell: Cell, train: Codes) -> TrainingPart:
        """All that steps may know of these training rows, but for their matrix."""
        rows = self.table(cell).rows
        return TrainingPart(
            None,
            matrix_roles(rows.data.roles),
            rows.y[train],
            bool(rows.classes),
            rows.weights_at(train),
            None if rows.groups is None else rows.groups.codes[train],
            rows.time[train] if follows_time(cell.job) else None,
        )

    def prepare(self, cell: Cell, fold: Fold, pipeline: Pipeline) -> PreparedFold:
        self.reserve(cell, pipeline)
        features, part, job = self.table(cell).features, self.describe_part(cell, fold.train), cell.job
        return prepare(pipeline.steps, features, part, fold.train, fold.test, job.task, job.model.engine)
