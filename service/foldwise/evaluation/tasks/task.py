"""A task says what kind of target is predicted, and holds all that depends on that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.estimator import Estimator
from foldwise.catalog.learner import ScoreKind
from foldwise.evaluation.scores import Scores
from foldwise.spec.base import StrictModel

if TYPE_CHECKING:
    from foldwise.evaluation.data.source import Coded

CHUNK_ROWS = 2048  # Held-out records in one stored row.


@dataclass(frozen=True)
class Target:
    """The target of every row of a table."""

    y: Codes
    is_known: np.ndarray
    classes: list[str]


@dataclass(frozen=True)
class Prediction:
    predicted: Codes
    scores: Floats  # Rows × the task's classes.


class Scorer(ABC):
    """Scores predictions by some of a task's metrics."""

    metrics: Sequence[str]

    @abstractmethod
    def tally(self, actual: Codes, predicted: Codes, scores: Floats) -> Any:
        """The little that `finish` needs of some predictions, so that they need not stay in memory."""

    @abstractmethod
    def finish(self, tallies: Sequence[Any]) -> list[Scores]:
        """The scores of many tallies at once, which is quicker than one by one."""

    def score(self, actual: Codes, predicted: Codes, scores: Floats) -> Scores:
        return self.finish([self.tally(actual, predicted, scores)])[0]

    def score_records(self, records: Records) -> Scores:
        return self.score(records["actual"], records["predicted"], records["scores"])


class Task(StrictModel, ABC):
    """A kind of target, with its settings. It is part of a job, so its fields are stored and hashed."""

    kind: str
    metric_names: ClassVar[tuple[str, ...]]

    @classmethod
    @abstractmethod
    def encode_target(cls, column: "Coded", renamed: list[str], is_numeric: bool) -> Target:
        """The target as models learn it. `renamed` has the column's labels after the spec's `labels`."""

    @classmethod
    @abstractmethod
    def select_target(cls, target: Target, training: Codes, tested: Codes) -> tuple[Codes, list[str]]:
        """The target of the rows in use, and its classes. Those of the training file come before the test file's."""

    @classmethod
    @abstractmethod
    def strata(cls, y: Codes) -> Codes:
        """For each row, the stratum whose share a stratified split or sample keeps."""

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

    @abstractmethod
    def apply_threshold(self, prediction: Prediction, threshold: float) -> Prediction: ...

    @abstractmethod
    def best_threshold(self, held_out: Sequence[Records], metric: str) -> float:
        """The threshold with the best mean score over several sets of held-out records."""

    @abstractmethod
    def baseline(self, seed: int) -> Estimator:
        """The estimator that ignores the features."""

    @abstractmethod
    def decide_baseline(self, prediction: Prediction) -> Prediction:
        """The baseline's best constant answer, from what its estimator gave."""

    @property
    @abstractmethod
    def baseline_words(self) -> str: ...

    @property
    @abstractmethod
    def record_type(self) -> np.dtype[Any]:
        """The stored form of one held-out row: row, actual, predicted and scores."""

    def unpack(self, packed: bytes) -> Records:
        return np.frombuffer(packed, dtype=self.record_type)

    @abstractmethod
    def show_records(self, records: Records) -> Iterator[dict[str, Any]]:
        """Each record's part of an item of the table `predictions`."""

    @abstractmethod
    def class_table(self, repeats: Sequence[Records]) -> list[dict[str, Any]]:
        """The items of the table `classes`, from each repeat's held-out records."""

    @abstractmethod
    def describe(self) -> str:
        """What the target holds, for the report's methods: "has 3 classes"."""
