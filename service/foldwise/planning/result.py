"""What planning hands back. Light to import, since the API process holds no scikit-learn."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from foldwise.evaluation.scores import Basis
from foldwise.findings.finding import Finding
from foldwise.spec.experiment import Spec


class Span(BaseModel):
    """The least and the most over a split's folds."""

    min: int
    max: int


class ClassSizes(BaseModel):
    rows: int
    train: Span
    test: Span


class SplitSizes(BaseModel):
    dataset: str
    split: str
    kind: str
    folds: int = Field(description="Over all repeats.")
    basis: Basis = Field(description="How the folds' scores will be combined.")
    n_train: Span
    n_test: Span
    classes: dict[str, ClassSizes]
    inner_folds: Span | None = Field(description="In each training part; null when nothing is tuned.")


class Plan(BaseModel):
    spec: Spec = Field(description="With every default filled in.")
    fits: int = Field(description="Inner ones included.")
    folds: list[SplitSizes]
    findings: list[Finding]


@dataclass(frozen=True)
class PlannedCell:
    """One model on one dataset under one split."""

    dataset: str
    split: str
    model: str
    key: str
    job: str  # As JSON.
    folds: int
    fits: int
    search_rounds: list[int]  # The steps in each round of its search, in one outer fold.
    metrics: list[str]  # Those that it is scored by. An experiment shows only those that it asked for.
    can_rescore: bool  # The stored predictions of an equal job are enough to score it.
    family: str  # Cells that share work sort together.
    estimated_seconds: float  # Of all its fits, on one core.
    versions: dict[str, str]  # Its job's.


@dataclass(frozen=True)
class PlannedDiagnostic:
    """One diagnostic of one model."""

    kind: str
    link: int  # The position of the model's cell.
    cell: PlannedCell  # Its job is the model's, and its folds are its steps.


@dataclass(frozen=True)
class PlannedExperiment:
    plan: Plan
    cells: list[PlannedCell]
    diagnostics: list[PlannedDiagnostic]
    relations_checked: bool  # The plan has the findings about related rows.
