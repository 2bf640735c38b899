"""Regression: a number for each row."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.learner import ScoreKind
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.scores import Basis, Scores
from foldwise.evaluation.tasks.task import Prediction, Scorer, Target, Task, make_record_type
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.evaluation.data.source import Coded

_FEWEST_UNITS = 10
_NOT_FINITE = "The model gave predictions that are not finite numbers, or too large to score."


class Regression(Task):
    kind: Literal["regression"] = "regression"
    metric_names: ClassVar[tuple[str, ...]] = tuple(
        name for name, metric in METRICS.items() if metric.task == "regression"
    )
    is_stratified: ClassVar[bool] = False
    # So that what handles any task can ask.
    classes: ClassVar[Sequence[str]] = ()
    positive: ClassVar[None] = None
    costs: ClassVar[None] = None

    @classmethod
    def encode_target(cls, column: "Coded", renamed: Mapping[str, str], is_numeric: bool) -> Target:
        y = column.numbers()
        return Target(y, ~np.isnan(y), [])

    @classmethod
    def select_target(cls, target: Target, training: Codes, tested: Codes) -> tuple[Floats, list[str]]:
        return target.y[np.concatenate((training, tested))], []

    @classmethod
    def strata(cls, y: Floats) -> Codes:
        return np.zeros(len(y), dtype=np.intp)

    @classmethod
    def choose_basis(cls, test_counts: Codes, count_fewest_units: Callable[[], int]) -> Basis:
        """Pooled if a test part is small. Its own variance is then too low, and a good model's R² far below 0."""
        return "pooled" if count_fewest_units() < _FEWEST_UNITS else "mean"

    @property
    def default_metric(self) -> str:
        return "rmse"

    def why_unsuited(self, metric: str, dataset: str) -> str | None:
        if metric in self.metric_names:
            return None
        return f"{metric} scores classes, and {quote(dataset)} is a regression. Use {', '.join(self.metric_names)}."

    def scorer(self, metrics: Sequence[str], scores: ScoreKind = "none") -> Scorer:
        return RegressionScorer(metrics)

    def predict(self, model: Any, x: Floats, scores: ScoreKind) -> Prediction:
        return predict_numbers(model.predict(x))

    def choose_baseline(self, metric: str) -> dict[str, Any]:
        return {"strategy": METRICS[metric].best_constant}

    def describe_baseline(self, settings: Mapping[str, Any]) -> str:
        return f"always the training {settings['strategy']}"

    @property
    def record_type(self) -> np.dtype[Any]:
        return make_record_type("<f8", 0, self.is_weighted)

    def show_records(self, records: Records) -> Iterator[dict[str, Any]]:
        for actual, predicted in zip(records["actual"].tolist(), records["predicted"].tolist(), strict=True):
            yield {
                "actual": actual,
                "predicted": predicted if math.isfinite(predicted) else None,
                "scores": {},
            }

    def show_columns(self, records: Records) -> dict[str, Any]:
        return {side: np.ascontiguousarray(records[side]) for side in ("actual", "predicted")}

    def rank_errors(self, records: Records) -> Floats:
        return np.nan_to_num(np.abs(records["predicted"] - records["actual"]), nan=np.inf)

    def class_table(self, repeats: Sequence[Records]) -> list[dict[str, Any]]:
        return []

    def describe(self) -> str:
        return "is a number"


def predict_numbers(predicted: Floats) -> Prediction:
    """A regressor's answers as a prediction, which has no scores."""
    return Prediction(np.asarray(predicted, dtype=np.float64), np.empty((len(predicted), 0)))


class RegressionScorer(Scorer):
    def __init__(self, metrics: Sequence[str]) -> None:
        self.metrics = metrics

    def tally(
        self, actual: Floats, predicted: Floats, scores: Floats, weights: Floats | None = None
    ) -> Scores:
        result = Scores()
        with np.errstate(over="ignore", invalid="ignore"):
            is_finite = math.isfinite(np.square(predicted - actual).sum())
        for name in self.metrics:
            metric = METRICS[name]
            if len(actual) == 1 and not metric.per_row:
                continue
            if is_finite and math.isfinite(value := metric.compute(actual, predicted, weights)):
                result.values[name] = value
            else:
                result.undefined[name] = (is_finite and metric.undefined) or _NOT_FINITE
        return result

    def finish(self, tallies: Sequence[Scores]) -> list[Scores]:
        return list(tallies)
