"""The metrics. A new one is one entry in METRICS.

The arithmetic follows sklearn.metrics step for step, because tuning takes the first best candidate
and so depends on the last bit of a score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.catalog import regression_scores
from foldwise.catalog.task_kinds import TaskKind

ONE_ROW = "A test part of one row defines only the per-row metrics."


@dataclass
class Counts:
    """Counts of rows by class, with a line for each set of predictions, to score a whole grid at once.

    Where rows have weights, each counts as its weight.
    """

    hits: Floats
    actual: Floats
    predicted: Floats
    positive: int | None
    cost: Floats | None = None  # The total over all rows, where the dataset has `costs`.

    @classmethod
    def of(cls, confusion: Floats, positive: int | None) -> "Counts":
        """The counts of one confusion matrix, of actual by predicted classes."""
        return cls(
            confusion.diagonal()[None], confusion.sum(axis=1)[None], confusion.sum(axis=0)[None], positive
        )

    @cached_property
    def rows(self) -> Floats:
        return self.actual.sum(axis=1)


@dataclass
class Ranking:
    """Counts of rows at or above each distinct score, highest first, for one class against the rest."""

    hits: Floats  # True positives.
    false_alarms: Floats  # False positives.


Needs = Literal["counts", "ranking", "probabilities", "errors"]


@dataclass(frozen=True)
class Metric:
    """A metric. `compute` takes what `needs` names, and may give NaN for the reason in `undefined`."""

    needs: Needs
    compute: Callable[..., Any]
    in_sklearn: (
        str  # For reproduce.py: an expression of `actual`, `predicted`, `scores`, `weights` and `data`.
    )
    direction: Literal["higher", "lower"] = "higher"
    low: float | None = 0.0
    high: float | None = 1.0
    two_classes_only: bool = False
    needs_costs: bool = False
    per_row: bool = False
    undefined: str = ""
    in_target_units: bool = False
    best_constant: Literal["mean", "median"] = "mean"  # What a regression's baseline predicts.

    @property
    def task(self) -> TaskKind:
        return "regression" if self.needs == "errors" else "classification"

    @property
    def sign(self) -> int:
        return 1 if self.direction == "higher" else -1

    def merit(self, scores: Any) -> Any:
        """The scores as they are ranked: higher is better, and rounding errors cannot break a tie."""
        if not self.in_target_units:
            return np.round(self.sign * scores, 12)
        fraction, exponent = np.frexp(self.sign * scores)
        return np.ldexp(np.round(fraction, 12), exponent)


def ratio(part: Floats, whole: Floats, otherwise: float = 0.0) -> Floats:
    return np.divide(part, whole, out=np.full(part.shape, otherwise), where=whole != 0)


def precision(counts: Counts) -> Floats:
    return ratio(counts.hits, counts.predicted)


def recall(counts: Counts, otherwise: float = 0.0) -> Floats:
    return ratio(counts.hits, counts.actual, otherwise)


def f_score(counts: Counts, beta: float = 1.0, otherwise: float = 0.0) -> Floats:
    return ratio((1 + beta**2) * counts.hits, beta**2 * counts.actual + counts.predicted, otherwise)


def _accuracy(counts: Counts) -> Floats:
    return counts.hits.sum(axis=1) / counts.rows


def _balanced_accuracy(counts: Counts) -> Floats:
    return recall(counts).sum(axis=1) / (counts.actual > 0).sum(axis=1)


def _mcc(counts: Counts) -> Floats:
    actual, predicted, rows = counts.actual, counts.predicted, counts.rows
    covariance = counts.hits.sum(axis=1) * rows - (actual * predicted).sum(axis=1)
    # In this form it is exactly 0 for a constant answer, also under fractional weights.
    spread = np.prod(
        [(side * (side.sum(axis=1, keepdims=True) - side)).sum(axis=1) for side in (predicted, actual)],
        axis=0,
    )
    return ratio(covariance, np.sqrt(spread))


def _kappa(counts: Counts) -> Floats:
    rows = counts.rows[:, None]
    errors_by_chance = (counts.actual * (rows - counts.predicted) / rows).sum(axis=1)
    return 1 - ratio(counts.rows - counts.hits.sum(axis=1), errors_by_chance, np.nan)


def _macro(by_class: Callable[[Counts], Floats], counts: Counts) -> Floats:
    return by_class(counts).sum(axis=1) / (counts.actual + counts.predicted > 0).sum(axis=1)


def _weighted(by_class: Callable[[Counts], Floats], counts: Counts) -> Floats:
    return (by_class(counts) * counts.actual).sum(axis=1) / counts.rows


def _sklearn_call(function: str, *options: str) -> str:
    return f"metrics.{function}({', '.join(['actual', 'predicted', *options, 'sample_weight=weights'])})"


def _averages(name: str, by_class: Callable[[Counts], Floats]) -> dict[str, Metric]:
    # With one label a row, every micro average is the accuracy.
    ways: dict[str, Callable[[Counts], Floats]] = {
        "macro": partial(_macro, by_class),
        "micro": _accuracy,
        "weighted": partial(_weighted, by_class),
    }
    return {
        f"{name}_{way}": Metric("counts", compute, _sklearn_call(f"{name}_score", f"average={way!r}"))
        for way, compute in ways.items()
    }


def _positive_class_metric(
    by_class: Callable[[Counts], Floats], in_sklearn: str, undefined: str = ""
) -> Metric:
    return Metric(
        "counts",
        lambda counts: by_class(counts)[:, counts.positive],
        in_sklearn,
        two_classes_only=True,
        undefined=undefined,
    )


def _roc_auc(ranking: Ranking) -> float:
    hits, false_alarms = ranking.hits, ranking.false_alarms
    up, right = hits[1:] - hits[:-1], false_alarms[1:] - false_alarms[:-1]
    corner = np.ones(len(hits), dtype=bool)
    corner[1:-1] = (up[1:] != up[:-1]) | (right[1:] != right[:-1])
    y = np.concatenate(([0.0], hits[corner])) / hits[-1]
    x = np.concatenate(([0.0], false_alarms[corner])) / false_alarms[-1]
    return float(((x[1:] - x[:-1]) * (y[1:] + y[:-1]) / 2.0).sum())


def _average_precision(ranking: Ranking) -> float:
    hits = ranking.hits[::-1]
    found = np.concatenate((hits / hits[0], [0.0]))
    return float(-((found[1:] - found[:-1]) * (hits / (hits + ranking.false_alarms[::-1]))).sum())


def _log_loss(actual: Codes, probabilities: Floats) -> Floats:
    tiny = 2.0**-52
    return -np.log(probabilities[np.arange(len(actual)), actual].clip(tiny, 1 - tiny))


def _brier(actual: Codes, probabilities: Floats) -> Floats:
    errors = probabilities.copy()
    errors[np.arange(len(actual)), actual] -= 1
    return (errors**2).sum(axis=1) * (0.5 if probabilities.shape[1] == 2 else 1.0)


def _loss(compute: Callable[..., float], in_sklearn: str, **more: Any) -> Metric:
    return Metric("errors", compute, in_sklearn, "lower", high=None, per_row=True, **more)


_NO_POSITIVE = "No row has the positive label, and none is predicted to."
_ONE_CLASS = "All rows are of one class, so there is nothing to rank."
_POSITIVE = "pos_label=data.positive"
_OR_NAN = "zero_division=np.nan"

METRICS: dict[str, Metric] = {
    "accuracy": Metric("counts", _accuracy, _sklearn_call("accuracy_score"), per_row=True),
    "balanced_accuracy": Metric("counts", _balanced_accuracy, _sklearn_call("balanced_accuracy_score")),
    "mcc": Metric("counts", _mcc, _sklearn_call("matthews_corrcoef"), low=-1.0),
    "kappa": Metric(
        "counts",
        _kappa,
        _sklearn_call("cohen_kappa_score"),
        low=-1.0,
        undefined="All rows and all predictions are of one class.",
    ),
    **_averages("precision", precision),
    **_averages("recall", recall),
    **_averages("f1", f_score),
    "precision": _positive_class_metric(precision, _sklearn_call("precision_score", _POSITIVE)),
    "recall": _positive_class_metric(
        partial(recall, otherwise=np.nan),
        _sklearn_call("recall_score", _POSITIVE, _OR_NAN),
        "No row has the positive label.",
    ),
    "f1": _positive_class_metric(
        partial(f_score, otherwise=np.nan), _sklearn_call("f1_score", _POSITIVE, _OR_NAN), _NO_POSITIVE
    ),
    "f2": _positive_class_metric(
        partial(f_score, beta=2.0, otherwise=np.nan),
        _sklearn_call("fbeta_score", "beta=2", _POSITIVE, _OR_NAN),
        _NO_POSITIVE,
    ),
    "specificity": _positive_class_metric(
        lambda counts: recall(counts, np.nan)[:, ::-1],
        _sklearn_call("recall_score", "pos_label=1 - data.positive", _OR_NAN),
        "Every row has the positive label.",
    ),
    "roc_auc": Metric(
        "ranking",
        _roc_auc,
        "one_against_rest(metrics.roc_auc_score, data, actual, scores, weights)",
        undefined=_ONE_CLASS,
    ),
    "average_precision": Metric(
        "ranking",
        _average_precision,
        "one_against_rest(metrics.average_precision_score, data, actual, scores, weights)",
        undefined=_ONE_CLASS,
    ),
    "log_loss": Metric(
        "probabilities",
        _log_loss,
        "probability_loss(metrics.log_loss, actual, scores, weights)",
        "lower",
        high=None,
        per_row=True,
    ),
    "brier": Metric(
        "probabilities",
        _brier,
        "probability_loss(metrics.brier_score_loss, actual, scores, weights)",
        "lower",
        high=2.0,
        per_row=True,
    ),
    "cost": Metric(
        "counts",
        lambda counts: counts.cost / counts.rows,
        "np.average(data.costs[actual, predicted], weights=weights)",
        "lower",
        high=None,
        needs_costs=True,
        per_row=True,
    ),
    "rmse": _loss(regression_scores.rmse, _sklearn_call("root_mean_squared_error"), in_target_units=True),
    "mae": _loss(
        regression_scores.mae,
        _sklearn_call("mean_absolute_error"),
        in_target_units=True,
        best_constant="median",
    ),
    "median_absolute_error": _loss(
        regression_scores.median_absolute_error,
        _sklearn_call("median_absolute_error"),
        in_target_units=True,
        best_constant="median",
    ),
    "mape": _loss(
        regression_scores.mape,
        f"({_sklearn_call('mean_absolute_percentage_error')} if actual.all() else np.nan)",
        undefined="The target is 0 in some row, and an error is no share of 0.",
        best_constant="median",
    ),
    "r2": Metric(
        "errors",
        regression_scores.r2,
        f"({_sklearn_call('r2_score')} if np.ptp(actual) else np.nan)",
        low=None,
        undefined="The target is the same in all rows, so there is no variance to explain.",
    ),
}


def is_share_of_rows(metric: str) -> bool:
    """Tell whether a metric is accuracy, or a micro average, which equals it."""
    return METRICS[metric].compute is METRICS["accuracy"].compute
