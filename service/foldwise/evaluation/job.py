"""A job holds everything that one model's predictions depend on, and nothing else.

Rows, folds and pipelines are pure functions of a job, so the job is all that is stored and sent.
"""

import hashlib
from typing import Any, Literal

from foldwise.catalog.learner import Learner, ScoreKind
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.search import AnySearch
from foldwise.evaluation.tasks import AnyTask
from foldwise.spec.base import StrictModel
from foldwise.spec.experiment import Engine, Group, Sample
from foldwise.spec.splits import AnyRule


class TestTable(StrictModel):
    """A separate test file, and how it is matched to the training file."""

    sha256: str
    labels: dict[str, str]
    spellings: dict[str, dict[str, str]] = {}  # By column, from its spelling of a category to training's.
    is_sparse: bool = False  # A feature that it lacks is 0.
    is_tested: bool = False  # Only test_set uses its rows.


class Data(StrictModel):
    """Which rows and columns of a table are used, and how."""

    sha256: str
    roles: str  # One Role for each column of the table: short even for 50,000 columns.
    target: str
    task: TaskKind = "classification"  # How the target is encoded.
    labels: dict[str, str]
    drop_rows: bool
    sample: Sample | None
    group: Group | None
    order_by: str | None
    id_column: str | None
    weight: str | None = None
    test: TestTable | None = None
    missing_values: dict[str, list[str]] = {}
    has_tied_times: bool = False  # Rows share a value of `order_by`, and no fold may straddle such a time.


class ModelConfig(StrictModel):
    """One entry of a leaderboard: a spec's model with its sweep written out and its ranges as lists."""

    kind: str  # A learner's, or BASELINE, EXTERNAL or PREDICTIONS.
    task: TaskKind = "classification"  # Says which learner the kind means.
    settings: dict[str, Any]  # Those that are not tuned.
    tune: dict[str, list[Any]] = {}
    draws: int | None = None
    # The candidates, where they were drawn from a continuous range. `tune` then has each setting's drawn values.
    drawn: list[dict[str, Any]] | None = None
    roles: str | None = None  # In place of the dataset's, if it has its own `features` or `exclude`.
    standardises_target: bool = False  # Because the target is beyond the learner's precision.
    seed: int
    threshold: float | Literal["tune"] | None = None
    scores: ScoreKind = "probability"
    engine: Engine = "fast"

    @property
    def learner(self) -> Learner | None:
        return LEARNERS[self.task].get(self.kind)

    @property
    def reads_features(self) -> bool:
        return self.learner is not None and self.learner.reads_features

    @property
    def needs_search(self) -> bool:
        return bool(self.tune) or self.threshold == "tune"

    @property
    def fixed_threshold(self) -> float | None:
        return None if self.threshold == "tune" else self.threshold


class Job(StrictModel):
    """One model on one dataset under one split. Metrics are no part of it, but for the one that steers its search."""

    data: Data
    task: AnyTask
    split: AnyRule
    basis: Basis
    model: ModelConfig
    search: AnySearch | None
    train_scores: bool
    versions: dict[str, str]

    @property
    def roles(self) -> str:
        """The role of each column of the table for this model."""
        return self.model.roles or self.data.roles

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()
