"""Classification: one of several labels for each row."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats, Records, weights_in
from foldwise.catalog.learner import ScoreKind
from foldwise.catalog.metrics import METRICS, Counts, f_score, precision, recall
from foldwise.evaluation.data.labels import sort_labels, suggest_mapping
from foldwise.evaluation.scores import Basis
from foldwise.evaluation.tasks.class_scores import predict_with_decisions, predict_with_probabilities
from foldwise.evaluation.tasks.classification_scorer import ClassificationScorer
from foldwise.evaluation.tasks.task import Prediction, Scorer, Target, Task, make_record_type
from foldwise.evaluation.tasks.thresholds import best_threshold
from foldwise.refusal import Refusal, listing, quote

if TYPE_CHECKING:
    from foldwise.evaluation.data.source import Coded


class Classification(Task):
    """Classes are numbered by their position in `classes`."""

    kind: Literal["classification"] = "classification"
    classes: list[str]
    positive: int | None = None  # Set only if there are two classes.
    costs: list[tuple[int, int, float]] | None = None  # Actual, predicted and cost, where the spec gives one.
    metric_names: ClassVar[tuple[str, ...]] = tuple(
        name for name, metric in METRICS.items() if metric.task == "classification"
    )
    is_stratified: ClassVar[bool] = True

    @classmethod
    def encode_target(cls, column: "Coded", renamed: Mapping[str, str], is_numeric: bool) -> Target:
        labels = [renamed.get(label, label) for label in column.labels]
        classes = sort_labels(labels, is_numeric)
        code_of = {label: code for code, label in enumerate(classes)}
        # A gap's code is -1, so it takes the last entry.
        y = np.array([*(code_of[label] for label in labels), -1])[column.codes]
        return Target(y, y >= 0, classes)

    @classmethod
    def select_target(cls, target: Target, training: Codes, tested: Codes) -> tuple[Codes, list[str]]:
        """The rows' classes, numbered anew without those that no training row has."""
        is_present = np.bincount(target.y[training], minlength=len(target.classes)) > 0
        classes = list(compress(target.classes, is_present))
        if unknown := [target.classes[code] for code in np.unique(target.y[tested]) if not is_present[code]]:
            likely = suggest_mapping(unknown[:20], classes)
            mapping = json.dumps(likely or dict.fromkeys(unknown[:3], "…"), ensure_ascii=False)
            raise Refusal.at(
                "/test/labels",
                f"The test file has the labels {listing(unknown)}, and training has only {listing(classes)}. "
                f'If they are the same classes, map them{", probably" if likely else ""} so: "labels": {mapping}.',
                likely or None,
            )
        return (np.cumsum(is_present) - 1)[target.y[np.concatenate((training, tested))]], classes

    @classmethod
    def strata(cls, y: Codes) -> Codes:
        return y

    @classmethod
    def choose_basis(cls, test_counts: Codes, count_fewest_units: Callable[[], int]) -> Basis:
        """Pooled if a test part lacks a class, since a mean would mislead."""
        return "mean" if test_counts.all() else "pooled"

    @property
    def default_metric(self) -> str:
        return "cost" if self.costs else "f1_macro"

    def why_unsuited(self, metric: str, dataset: str) -> str | None:
        if metric not in self.metric_names:
            return f"{metric} scores numbers, and {quote(dataset)} is a classification. Use one such as f1_macro."
        if METRICS[metric].two_classes_only and self.positive is None:
            other = f"{metric}_macro" if f"{metric}_macro" in METRICS else "f1_macro"
            return (
                f"{metric} needs two classes, and {quote(dataset)} has {len(self.classes)}. "
                f"Use {other}, or merge classes with `labels`."
            )
        if METRICS[metric].needs_costs and not self.costs:
            example = {self.classes[-1]: {self.classes[0]: 5}}
            return f"{metric} needs `costs`, and {quote(dataset)} has none. Add them, like {quote(example)}."
        return None

    def cost_matrix(self) -> Floats | None:
        """The cost of each actual and predicted class. An error that the spec does not price costs 1."""
        if self.costs is None:
            return None
        matrix = 1 - np.eye(len(self.classes))
        for actual, predicted, cost in self.costs:
            matrix[actual, predicted] = cost
        return matrix

    def scorer(self, metrics: Sequence[str], scores: ScoreKind = "probability") -> Scorer:
        return ClassificationScorer(len(self.classes), self.positive, self.cost_matrix(), metrics, scores)

    def predict(self, model: Any, x: Floats, scores: ScoreKind) -> Prediction:
        return (predict_with_probabilities if scores == "probability" else predict_with_decisions)(
            model, x, len(self.classes)
        )

    def apply_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """The prediction with labels from the positive label's score.

        A score at the threshold is positive, as in FixedThresholdClassifier.
        """
        assert self.positive is not None
        is_positive = prediction.scores[:, self.positive] >= threshold
        return Prediction(np.where(is_positive, self.positive, 1 - self.positive), prediction.scores)

    def best_threshold(self, held_out: Sequence[Records], metric: str) -> float:
        assert self.positive is not None
        return best_threshold(held_out, self.positive, self.cost_matrix(), metric)

    def decide_baseline(self, prediction: Prediction) -> Prediction:
        if (costs := self.cost_matrix()) is None:
            return prediction
        # Rounded, so that of two answers that cost the same the first is given.
        expected = (prediction.scores[0] @ costs / (costs.max() or 1)).round(12)
        return Prediction(np.full(len(prediction.scores), expected.argmin()), prediction.scores)

    def describe_baseline(self, settings: Mapping[str, Any]) -> str:
        return f"always the {'cheapest answer' if self.costs else 'commonest class'}"

    @property
    def record_type(self) -> np.dtype[Any]:
        return make_record_type("<i4", len(self.classes), self.is_weighted)

    def show_records(self, records: Records) -> Iterator[dict[str, Any]]:
        labels = self.classes
        for actual, predicted, scores in zip(
            records["actual"].tolist(), records["predicted"].tolist(), records["scores"], strict=True
        ):
            yield {
                "actual": labels[actual],
                "predicted": labels[predicted],
                "scores": dict(zip(labels, scores.tolist(), strict=True)),
            }

    def show_columns(self, records: Records) -> dict[str, Any]:
        # The API's own process loads no Arrow.
        import pyarrow as pa

        labels = pa.array(self.classes)
        return {
            "actual": labels.take(records["actual"]),
            "predicted": labels.take(records["predicted"]),
            "scores": dict(zip(self.classes, records["scores"].T, strict=True)),
        }

    def rank_errors(self, records: Records) -> Floats:
        """How far the predicted class's score is above the actual one's. A top score alone may be a near tie."""
        scores, at = records["scores"], np.arange(len(records))
        with np.errstate(over="ignore"):
            return scores[at, records["predicted"]] - scores[at, records["actual"]]

    def confusion(self, repeats: Sequence[Records], weighted: bool) -> NDArray[Any]:
        """The rows, or their weights, of each actual and predicted class."""
        size = len(self.classes)
        pairs = (
            np.bincount(
                records["actual"] * size + records["predicted"],
                weights_in(records) if weighted else None,
                size**2,
            )
            for records in repeats
        )
        return sum(pairs, np.zeros(size**2, dtype=np.int64)).reshape(size, size)

    def class_table(self, repeats: Sequence[Records]) -> list[dict[str, Any]]:
        """An item for each class. A row counts once in each repeat that tests it. Only the scores are weighted."""
        labels, confusion = self.classes, self.confusion(repeats, weighted=False)
        weighted = self.confusion(repeats, weighted=True) if self.is_weighted else confusion
        counts = Counts.of(weighted.astype(np.float64), None)
        by_class = {
            "precision": precision(counts)[0],
            "recall": recall(counts, otherwise=np.nan)[0],
            "f1": f_score(counts, otherwise=np.nan)[0],
        }
        return [
            {
                "label": label,
                **{
                    name: None if np.isnan(values[code]) else float(values[code])
                    for name, values in by_class.items()
                },
                "support": int(confusion[code].sum()),
                "predicted_as": dict(zip(labels, confusion[code].tolist(), strict=True)),
                "reason": None if confusion[code].any() else "No held-out row is of this class.",
            }
            for code, label in enumerate(labels)
        ]

    def describe(self) -> str:
        positive = (
            "" if self.positive is None else f", of which {quote(self.classes[self.positive])} is positive"
        )
        return f"has {len(self.classes):,} classes{positive}"
