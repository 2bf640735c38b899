"""A task says what kind of target is predicted, and holds all that depends on that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldwise.arrays import Codes, Floats, Records, Targets, weights_in
from foldwise.catalog.learner import ScoreKind
from foldwise.evaluation.scores import Basis, Scores
from foldwise.spec.base import StrictModel

if TYPE_CHECKING:
    from foldwise.evaluation.data.source import Coded

CHUNK_ROWS = 2048  # Held-out records in one stored row.


@dataclass(frozen=True)
class Target:
    """The target of every row of a table."""

    y: Targets
    is_known: np.ndarray
    classes: list[str]


@dataclass(frozen=True)
class Prediction:
    predicted: Targets
    scores: Floats  # Rows × the task's classes.


class Scorer(ABC):
    """Scores predictions by some of a task's metrics."""

    metrics: Sequence[str]

    @abstractmethod
    def tally(
        self, actual: Targets, predicted: Targets, scores: Floats, weights: Floats | None = None
    ) -> Any:
        """The little that `finish` needs of some predictions, so that they need not stay in memory."""

    @abstractmethod
    def finish(self, tallies: Sequence[Any]) -> list[Scores]:
        """The scores of many tallies at once, which is quicker than one by one."""

    def score(
        self, actual: Targets, predicted: Targets, scores: Floats, weights: Floats | None = None
    ) -> Scores:
        return self.finish([self.tally(actual, predicted, scores, weights)])[0]

    def score_records(self, records: Records) -> Scores:
        return self.score(records["actual"], records["predicted"], records["scores"], weights_in(records))


class Task(StrictModel, ABC):
    """A kind of target, with its settings. It is part of a job, so its fields are stored and hashed."""

    kind: str
    is_weighted: bool = False
    metric_names: ClassVar[tuple[str, ...]]
    is_stratified: ClassVar[bool]  # Whether random splits and samples keep the shares of its strata.

    @classmethod
    @abstractmethod
    def encode_target(cls, column: "Coded", renamed: Mapping[str, str], is_numeric: bool) -> Target:
        """The target as models learn it. `renamed` is the spec's `labels`."""

    @classmethod
    @abstractmethod
    def select_target(cls, target: Target, training: Codes, tested: Codes) -> tuple[Targets, list[str]]:
        """The target of the rows in use, and its classes. Those of the training file come before the test file's."""

    @classmethod
    @abstractmethod
    def strata(cls, y: Targets) -> Codes:
        """For each row, the stratum whose share a stratified split or sample keeps."""

    @classmethod
    @abstractmethod
    def choose_basis(cls, test_counts: Codes, count_fewest_units: Callable[[], int]) -> Basis:
        """How the folds' scores are combined.

        `test_counts` is folds × strata. The function gives the rows, or the groups, of the smallest test part.
        """

    @property
    @abstractmethod
    def default_metric(self) -> str: ...

    @abstractmethod
    def why_unsuited(self, metric: str, dataset: str) -> str | None:
        """The refusal's words if a metric has no meaning here, else None."""

    @abstractmethod
    def scorer(self, metrics: Sequence[str], scores: ScoreKind = "probability") -> Scorer: ...

    @abstractmethod
    def predict(self, model: Any, x: Floats, scores: ScoreKind) -> Prediction:
        """What a fitted estimator answers for prepared rows."""

    def apply_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        raise TypeError(f"Planning refuses a threshold in {self.kind}.")

    def best_threshold(self, held_out: Sequence[Records], metric: str) -> float:
        """The threshold with the best mean score over several sets of held-out records."""
        raise TypeError(f"Planning refuses a threshold in {self.kind}.")

    def cost_matrix(self) -> Floats | None:
        return None

    def choose_baseline(self, metric: str) -> dict[str, Any]:
        """The settings of the kind `dummy` that give the best constant answer by a metric."""
        return {}

    def decide_baseline(self, prediction: Prediction) -> Prediction:
        """The baseline's best constant answer, from what its estimator gave."""
        return prediction

    @abstractmethod
    def describe_baseline(self, settings: Mapping[str, Any]) -> str: ...

    @property
    @abstractmethod
    def record_type(self) -> np.dtype[Any]:
        """The stored form of one held-out row: row, actual, predicted, scores and any weight."""

    def unpack(self, packed: bytes) -> Records:
        return np.frombuffer(packed, dtype=self.record_type)

    @abstractmethod
    def show_records(self, records: Records) -> Iterator[dict[str, Any]]:
        """Each record's part of an item of the table `predictions`."""

    @abstractmethod
    def show_columns(self, records: Records) -> dict[str, Any]:
        """The same for a download, with an array for each value."""

    @abstractmethod
    def rank_errors(self, records: Records) -> Floats:
        """How bad each wrong prediction is. Higher is worse."""

    @abstractmethod
    def class_table(self, repeats: Sequence[Records]) -> list[dict[str, Any]]:
        """The items of the table `classes`, from each repeat's held-out records."""

    @abstractmethod
    def describe(self) -> str:
        """What the target holds, for the report's methods: "has 3 classes"."""


@cache
def make_record_type(target: str, classes: int, is_weighted: bool) -> np.dtype[Any]:
    fields: list[Any] = [
        ("row", "<i4"),
        ("actual", target),
        ("predicted", target),
        ("scores", "<f8", (classes,)),
    ]
    return np.dtype(fields + [("weight", "<f8")] * is_weighted)
