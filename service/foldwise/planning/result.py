"""What planning hands back. Light to import, since the API process holds no scikit-learn."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from foldwise.planning.job import Basis
from foldwise.spec.experiment import Spec
from foldwise.spec.findings import Finding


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
class Cell:
    """One model on one dataset under one split."""

    dataset: str
    split: str
    model: str
    key: str
    job: str  # As JSON.
    folds: int
    fits: int
    searches_per_fold: int  # Steps of tuning: inner folds × bundles of candidates.
    family: str  # Cells that share work sort together.


@dataclass(frozen=True)
class Diagnosis:
    """One diagnostic of one model."""

    kind: str
    link: int  # The position of the model's cell.
    cell: Cell  # Its job is the model's, and its folds are its steps.


@dataclass(frozen=True)
class Planned:
    plan: Plan
    cells: list[Cell]
    diagnoses: list[Diagnosis]
