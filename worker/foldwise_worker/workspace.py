"""What a worker process keeps between steps: jobs, tables, folds, and the fold that it prepared last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

import pyarrow as pa

from foldwise.planning.columns import columns_with
from foldwise.planning.external import keep_answered
from foldwise.planning.folds import Fold, Folds, basis_of, make_folds
from foldwise.planning.job import Basis, Data, Job, Role
from foldwise.planning.recipes import Preparation, Recipe
from foldwise.planning.rows import Rows, select_rows
from foldwise.planning.widths import encoded_widths
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.metrics import Floats
from foldwise.store import results
from foldwise.store.database import Database
from foldwise.store.sources import source_for
from foldwise.versions import current_versions
from foldwise_worker.cell import Cell
from foldwise_worker.engine import fitting
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.parts import Features, Part, prepare, without_features
from foldwise_worker.engine.plain import Fitter, Prediction
from foldwise_worker.features import load_external, load_features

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

    def external_answers(self, job: Job) -> Prediction:
        key = (job.setup.external, job.scoring.positive, job.scoring.scores)
        if key not in self._answers:
            self._answers[key] = load_external(self.rows, job)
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
        self._place = Recent[Place](1)
        self._part = Recent[tuple[Part, bool]](1)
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
        for cache in (self._fitter, self._part, self._place, self._inner_folds, self._folds, self._tables):
            cache.clear()
        self.machine.release()

    def pass_turn(self) -> None:
        """Work too large to run beside more of its kind keeps nothing between units."""
        if self.machine.has_turn:
            self._clear()

    def cell(self, number: int, key: str) -> Cell:
        return self._cells.get(key, lambda: self._load_cell(number))

    def _load_cell(self, number: int) -> Cell:
        with self.database.read() as connection:
            job = Job.model_validate_json(results.job_of(connection, number) or "")
        if job.versions != current_versions():
            raise Refusal(
                f"It was planned for {job.versions}, and a worker has {current_versions()}. "
                "Run the same release everywhere, then resume the experiment."
            )
        return Cell(job)

    def table(self, cell: Cell) -> Table:
        return self._tables.get(cell.data_key, lambda: self._load_table(cell.job.data))

    def _load_table(self, data: Data) -> Table:
        return Table(select_rows(source_for(self.database, data), data))

    def folds(self, cell: Cell) -> Folds:
        split = (cell.data_key, repr(cell.job.split))
        return self._folds.get(split, lambda: make_folds(cell.job.split, self.table(cell).rows))

    def outer(self, cell: Cell, position: int) -> Place:
        key = ((cell.data_key, repr(cell.job.split)), position)
        return self._place.get(key, lambda: Place(key, self.folds(cell)[position]))

    def inner(self, cell: Cell, outer: Place) -> tuple[Folds, Basis]:
        assert cell.job.tuning
        rule, rows, external = cell.job.tuning.split, self.table(cell).rows, cell.job.setup.external

        def make() -> tuple[Folds, Basis]:
            folds = make_folds(rule, rows, outer.fold.train)
            folds = keep_answered(folds, external, rows) if external else folds
            return folds, basis_of(folds.class_counts(rows)[1])

        return self._inner_folds.get((outer.key, repr(rule), external), make)

    def fit(
        self, cell: Cell, place: Place, recipe: Recipe, train_scores: bool, threshold: float | None = None
    ) -> fitting.Outcome:
        outcome = self._learn(cell, place, recipe, train_scores)
        if threshold is None and not cell.job.answers_cheapest:
            return outcome
        test, train = (it and cell.decide(it, threshold) for it in (outcome.test, outcome.train))
        return replace(outcome, test=test, train=train)  # type: ignore[arg-type]

    def _learn(self, cell: Cell, place: Place, recipe: Recipe, train_scores: bool) -> fitting.Outcome:
        if cell.job.setup.external:
            answers, tested = self.table(cell).external_answers(cell.job), place.fold.test
            return fitting.Outcome(
                Prediction(answers.predicted[tested], answers.scores[tested]), None, 0.0, 0.0, True
            )
        if recipe.kind == "dummy":
            blank = Fitter(self._blank_part(cell, place.fold), self.machine)
            return fitting.run(blank, recipe, train_scores, tame=True)
        part_key = (place.key, recipe.preparation.key)
        part, tame = self._part.get(part_key, lambda: self._prepare(cell, place.fold, recipe))
        fitter = self._fitter.get(recipe.family, lambda: fitting.fitter_for(recipe.kind, part, self.machine))
        return fitting.run(fitter, recipe, train_scores, tame)

    def _prepare(self, cell: Cell, fold: Fold, recipe: Recipe) -> tuple[Part, bool]:
        part = self.prepare(cell, fold, recipe.preparation)
        return part, fitting.is_tame(part)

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

    def prepare(self, cell: Cell, fold: Fold, preparation: Preparation) -> Part:
        self.reserve(cell)
        table = self.table(cell)
        y, classes = table.rows.y, len(table.rows.classes)
        return prepare(preparation, table.features, fold.train, y[fold.train], fold.test, classes)

    def _blank_part(self, cell: Cell, fold: Fold) -> Part:
        rows = self.table(cell).rows
        y_fit = rows.y if cell.job.fit_on_all_rows else rows.y[fold.train]
        return without_features(y_fit, len(fold.train), len(fold.test), len(rows.classes))
