"""Every metric from sklearn.metrics, with None where the docs call it undefined."""

from dataclasses import dataclass

import numpy as np
from sklearn import metrics as m

PER_ROW = ("accuracy", "log_loss", "brier")
OF_NUMBERS = {
    "rmse": m.root_mean_squared_error,
    "mae": m.mean_absolute_error,
    "median_absolute_error": m.median_absolute_error,
    "mape": m.mean_absolute_percentage_error,
    "r2": m.r2_score,
}
LOSSES = ("log_loss", "brier", "rmse", "mae", "median_absolute_error", "mape")
OF_POSITIVE = ("precision", "recall", "f1", "f2", "specificity")
AVERAGED = [
    f"{name}_{how}" for name in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")
]
OF_ANY_CLASSES = (*PER_ROW, "balanced_accuracy", "mcc", "kappa", *AVERAGED, "roc_auc", "average_precision")


@dataclass(frozen=True)
class Answers:
    actual: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray  # Rows × the dataset's classes.
    are_probabilities: bool
    weights: np.ndarray | None = None


def answers_of(model, x, actual, classes, weights=None):
    if not classes:
        return Answers(actual, model.predict(x), np.empty((len(actual), 0)), False, weights)
    are_probabilities = hasattr(model, "predict_proba")
    raw = model.predict_proba(x) if are_probabilities else model.decision_function(x)
    scores = np.full((len(actual), classes), 0.0 if are_probabilities else np.finfo(float).min)
    scores[:, model.classes_] = np.c_[-raw, raw] if raw.ndim == 1 else raw
    return Answers(actual, model.predict(x), scores, are_probabilities, weights)


def pooled(parts):
    fields = (
        np.concatenate([getattr(it, name) for it in parts]) for name in ("actual", "predicted", "scores")
    )
    weights = None if parts[0].weights is None else np.concatenate([part.weights for part in parts])
    return Answers(*fields, parts[0].are_probabilities, weights)


def metrics_for(positive):
    return [*OF_ANY_CLASSES, *(OF_POSITIVE if positive is not None else ())]


def score(name, answers, positive):
    weighted = {"sample_weight": answers.weights}
    if name in OF_NUMBERS:
        is_undefined = {"r2": np.ptp(answers.actual) == 0, "mape": (answers.actual == 0).any()}.get(name)
        return (
            None if is_undefined else float(OF_NUMBERS[name](answers.actual, answers.predicted, **weighted))
        )
    if len(answers.actual) == 1 and name not in PER_ROW:
        return None
    if name in ("roc_auc", "average_precision"):
        value = _of_ranking(name, answers, positive)
    elif name in ("log_loss", "brier"):
        loss = m.log_loss if name == "log_loss" else m.brier_score_loss
        labels = list(range(answers.scores.shape[1]))
        value = (
            loss(answers.actual, answers.scores, labels=labels, **weighted)
            if answers.are_probabilities
            else np.nan
        )
    else:
        value = _of_labels(name, answers.actual, answers.predicted, positive, weighted)
    return None if np.isnan(value) else float(value)


def _of_ranking(name, answers, positive):
    present = np.unique(answers.actual)
    if len(present) < 2:
        return np.nan
    metric = getattr(m, f"{name}_score")
    ranked = present if positive is None else [positive]
    return np.mean(
        [
            metric(answers.actual == code, answers.scores[:, code], sample_weight=answers.weights)
            for code in ranked
        ]
    )


def _of_labels(name, actual, predicted, positive, weighted):
    if name in AVERAGED:
        metric, average = name.split("_")
        return getattr(m, f"{metric}_score")(actual, predicted, average=average, **weighted)
    return {
        "accuracy": lambda: m.accuracy_score(actual, predicted, **weighted),
        "balanced_accuracy": lambda: m.balanced_accuracy_score(actual, predicted, **weighted),
        "mcc": lambda: m.matthews_corrcoef(actual, predicted, **weighted),
        "kappa": lambda: m.cohen_kappa_score(actual, predicted, **weighted),
        "precision": lambda: m.precision_score(actual, predicted, pos_label=positive, **weighted),
        "recall": lambda: m.recall_score(
            actual, predicted, pos_label=positive, zero_division=np.nan, **weighted
        ),
        "f1": lambda: m.f1_score(actual, predicted, pos_label=positive, zero_division=np.nan, **weighted),
        "f2": lambda: m.fbeta_score(
            actual, predicted, beta=2, pos_label=positive, zero_division=np.nan, **weighted
        ),
        "specificity": lambda: m.recall_score(
            actual, predicted, pos_label=1 - positive, zero_division=np.nan, **weighted
        ),
    }[name]()
