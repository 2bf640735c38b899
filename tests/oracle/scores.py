"""Every metric from sklearn.metrics, with None where the docs call it undefined."""

from dataclasses import dataclass

import numpy as np
from sklearn import metrics as m

PER_ROW = ("accuracy", "log_loss", "brier")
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


def answers_of(model, x, actual, classes):
    are_probabilities = hasattr(model, "predict_proba")
    raw = model.predict_proba(x) if are_probabilities else model.decision_function(x)
    scores = np.full((len(x), classes), 0.0 if are_probabilities else np.finfo(float).min)
    scores[:, model.classes_] = np.c_[-raw, raw] if raw.ndim == 1 else raw
    return Answers(actual, model.predict(x), scores, are_probabilities)


def pooled(parts):
    fields = (
        np.concatenate([getattr(it, name) for it in parts]) for name in ("actual", "predicted", "scores")
    )
    return Answers(*fields, parts[0].are_probabilities)


def metrics_for(positive):
    return [*OF_ANY_CLASSES, *(OF_POSITIVE if positive is not None else ())]


def score(name, answers, positive):
    if len(answers.actual) == 1 and name not in PER_ROW:
        return None
    if name in ("roc_auc", "average_precision"):
        value = _of_ranking(name, answers, positive)
    elif name in ("log_loss", "brier"):
        loss = m.log_loss if name == "log_loss" else m.brier_score_loss
        labels = list(range(answers.scores.shape[1]))
        value = loss(answers.actual, answers.scores, labels=labels) if answers.are_probabilities else np.nan
    else:
        value = _of_labels(name, answers.actual, answers.predicted, positive)
    return None if np.isnan(value) else float(value)


def _of_ranking(name, answers, positive):
    present = np.unique(answers.actual)
    if len(present) < 2:
        return np.nan
    metric = getattr(m, f"{name}_score")
    ranked = present if positive is None else [positive]
    return np.mean([metric(answers.actual == code, answers.scores[:, code]) for code in ranked])


def _of_labels(name, actual, predicted, positive):
    if name in AVERAGED:
        metric, average = name.split("_")
        return getattr(m, f"{metric}_score")(actual, predicted, average=average)
    return {
        "accuracy": lambda: m.accuracy_score(actual, predicted),
        "balanced_accuracy": lambda: m.balanced_accuracy_score(actual, predicted),
        "mcc": lambda: m.matthews_corrcoef(actual, predicted),
        "kappa": lambda: m.cohen_kappa_score(actual, predicted),
        "precision": lambda: m.precision_score(actual, predicted, pos_label=positive),
        "recall": lambda: m.recall_score(actual, predicted, pos_label=positive, zero_division=np.nan),
        "f1": lambda: m.f1_score(actual, predicted, pos_label=positive, zero_division=np.nan),
        "f2": lambda: m.fbeta_score(actual, predicted, beta=2, pos_label=positive, zero_division=np.nan),
        "specificity": lambda: m.recall_score(
            actual, predicted, pos_label=1 - positive, zero_division=np.nan
        ),
    }[name]()
