"""A cell's job: everything that its results depend on, and nothing else.

Rows, folds and recipes are pure functions of a job, so the job is all that is stored and sent.
"""

import hashlib
from enum import StrEnum
from typing import Any, Literal

import numpy as np

from foldwise.spec.base import Part
from foldwise.spec.experiment import Group, Sample
from foldwise.spec.metrics import Floats
from foldwise.spec.splits import AnyRule

Basis = Literal["mean", "pooled"]


class Role(StrEnum):
    NUMBER = "n"
    ZERO_ONE = "b"
    CATEGORY = "c"
    UNUSED = "-"


class TestTable(Part):
    sha256: str
    labels: dict[str, str]
    spellings: dict[str, dict[str, str]] = {}  # By column, from its spelling of a category to training's.
    is_sparse: bool = False  # A feature that it lacks is 0.
    is_tested: bool = False  # Only test_set uses its rows.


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
    test: TestTable | None = None
    missing_values: dict[str, list[str]] = {}
    has_tied_times: bool = False  # Rows share a value of `order_by`, and no fold may straddle such a time.


class External(Part):
    column: str
    holds_scores: bool

    @property
    def field(self) -> str:
        return "score_column" if self.holds_scores else "prediction_column"


class Setup(Part):
    """A model with its sweep written out and its ranges as lists."""

    kind: str
    settings: dict[str, Any]  # The fixed parameters; those of preprocessing start with "preprocess.".
    tune: dict[str, list[Any]] = {}
    draws: int | None = None
    seed: int
    kernel_rows: int = 0  # Up to this many training rows, an SVM may be fitted on a kernel matrix.
    threshold: float | Literal["tune"] | None = None
    external: External | None = None  # Its kind is dummy: it too reads no feature and learns nothing.

    @property
    def needs_inner_folds(self) -> bool:
        return bool(self.tune) or self.threshold == "tune"


class Scoring(Part):
    classes: list[str]
    positive: int | None
    metrics: list[str]
    train_scores: bool
    scores: Literal["probability", "decision", "none"] = "probability"  # What the model gives beside labels.
    costs: list[tuple[int, int, float]] | None = None  # Actual, predicted and cost, where the spec gives one.

    def cost_matrix(self) -> Floats | None:
        if self.costs is None:
            return None
        matrix = 1 - np.eye(len(self.classes))
        for actual, predicted, cost in self.costs:
            matrix[actual, predicted] = cost
        return matrix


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
    answers_cheapest: bool = False  # The baseline under `costs`.
    versions: dict[str, str]

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()
