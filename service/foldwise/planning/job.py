"""A cell's job: everything that its results depend on, and nothing else.

Rows, folds and recipes are pure functions of a job, so the job is all that is stored and sent.
"""

import hashlib
from enum import StrEnum
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from foldwise.spec.base import Part
from foldwise.spec.experiment import Group, Sample
from foldwise.spec.splits import AnyRule

Basis = Literal["mean", "pooled"]


class Role(StrEnum):
    NUMBER = "n"
    ZERO_ONE = "b"
    CATEGORY = "c"
    UNUSED = "-"


class Data(Part):
    """Which rows and columns of a table are used, and how."""

    sha256: str
    roles: str  # One Role for each column of the table: short even for 50,000 columns.
    target: str
    labels: dict[str, str]
    drop_rows: bool
    sample: Sample | None
    group: Group | None
    order_by: str | None
    id_column: str | None


class Setup(Part):
    """A model with its sweep written out and its ranges as lists."""

    kind: str
    settings: dict[str, Any]  # The fixed parameters; those of preprocessing start with "preprocess.".
    tune: dict[str, list[Any]] = {}
    draws: int | None = None
    seed: int
    kernel_rows: int = 0  # Up to this many training rows, an SVM may be fitted on a kernel matrix.


class Scoring(Part):
    classes: list[str]
    positive: int | None
    metrics: list[str]
    train_scores: bool


class Tuning(Part):
    split: AnyRule
    metric: str


class Job(Part):
    data: Data
    split: AnyRule
    basis: Basis
    setup: Setup
    tuning: Tuning | None
    scoring: Scoring
    # The baseline under pooled scores: a prior that shifted with each fold would be no floor.
    fit_on_all_rows: bool = False
    versions: dict[str, str]

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("foldwise", "scikit-learn", "numpy", "scipy")}
