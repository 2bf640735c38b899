"""What passes between the store and a worker: a lease one way, its results the other."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from foldwise.findings.finding import Finding
from foldwise.planning.result import PlannedExperiment

# Stands for the cell of a step that concerns the whole experiment. No cell has this number.
NO_CELL = 0


class UnitKind(StrEnum):
    """The kinds of unit. Within an experiment they are claimed in this order."""

    PLAN = "plan"  # The one step of an experiment that was not finished before an upgrade.
    SUMMARISE = "summarise"  # A step is a cell whose folds are done.
    REFIT = "refit"  # A step is a fold of a tuned cell whose search is done.
    SEARCH = "search"  # A step is a bundle of candidates on one inner fold.
    FIT = "fit"  # A step is one cell on one fold; the cells of a fold follow each other.
    ANALYSE = "analyse"  # The one step that follows when every cell has ended.
    DIAGNOSE = "diagnose"  # A step is a fold of a diagnostic, or a pooled repeat. These follow the analysis.

    @property
    def fits_models(self) -> bool:
        return self not in (UnitKind.PLAN, UnitKind.SUMMARISE, UnitKind.ANALYSE)


@dataclass(frozen=True)
class Step:
    """One piece of a unit's work."""

    number: int
    cell: int
    fold: int  # Its position, through all repeats.
    within: int  # Its position among the steps of that fold.


@dataclass(frozen=True)
class Unit:
    """A batch of steps, numbered from `start` up to `stop`. They run fold by fold, `width` to a fold."""

    number: int
    attempt: int
    experiment: int
    kind: UnitKind
    cells: list[int]
    width: int
    start: int
    stop: int

    @classmethod
    def from_row(cls, row: Any) -> "Unit":
        return cls(
            row.number,
            row.attempt,
            row.experiment,
            UnitKind(row.kind),
            row.cells,
            row.width,
            row.start,
            row.stop,
        )

    def step(self, number: int) -> Step:
        fold, within = divmod(number, self.width)
        return Step(number, self.cells[within % len(self.cells)], fold, within)

    @property
    def folds(self) -> tuple[int, int]:
        """The positions of its first and last fold."""
        return self.start // self.width, (self.stop - 1) // self.width


@dataclass(frozen=True)
class Lease:
    """A unit that a worker has claimed, with what it needs to run it."""

    unit: Unit
    wanted: set[int]  # The unit's cells that have not ended.
    done: set[tuple[int, int, int | None]]  # Cell, fold, and a search step or None for the whole fold.
    fit_timeout_seconds: float
    slots: int  # The number of processes of the worker that holds it.
    cores: int  # How many one fit may use.
    experiment_id: str
    is_first: bool  # Whether it is the first since the experiment was submitted or resumed.

    def missing_steps(self) -> Iterator[Step]:
        for number in range(self.unit.start, self.unit.stop):
            step = self.unit.step(number)
            whole_fold, search_step = (step.cell, step.fold, None), (step.cell, step.fold, step.within)
            if step.cell in self.wanted and whole_fold not in self.done and search_step not in self.done:
                yield step


@dataclass
class Analysis:
    """What the analysis gives. Each list holds rows for the table of its name."""

    is_whole: bool  # Whether every model succeeded.
    intervals: list[dict[str, Any]] = field(default_factory=list)
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    rankings: list[dict[str, Any]] = field(default_factory=list)
    segments: list[dict[str, Any]] = field(default_factory=list)
    requirements: list[dict[str, Any]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    conclusion: str = ""
    main_split: str | None = None
    methods: list[str] = field(default_factory=list)
    passed: bool | None = None


@dataclass
class Results:
    """Rows to insert, by the name of their table, and what became of cells."""

    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    fits: Counter[int] = field(default_factory=Counter)
    summaries: dict[int, dict[str, Any]] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    analysis: Analysis | None = None
    planned: PlannedExperiment | None = None

    def add(self, table: str, step: Step, /, **values: Any) -> None:
        self.rows.setdefault(table, []).append({"cell": step.cell, "position": step.fold, **values})

    def merge(self, other: "Results") -> None:
        for table, rows in other.rows.items():
            self.rows.setdefault(table, []).extend(rows)
        self.fits.update(other.fits)
        self.summaries |= other.summaries
        self.failures |= other.failures
        self.analysis = other.analysis or self.analysis
        self.planned = other.planned or self.planned
