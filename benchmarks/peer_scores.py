"""The peer's scorers. Each asks a model once, however many metrics are wanted."""

import numpy as np
from sklearn import metrics

_OF_LABELS = {
    "accuracy": lambda a, p, _: metrics.accuracy_score(a, p),
    "balanced_accuracy": lambda a, p, _: metrics.balanced_accuracy_score(a, p),
    "mcc": lambda a, p, _: metrics.matthews_corrcoef(a, p),
    "kappa": lambda a, p, _: metrics.cohen_kappa_score(a, p),
    "precision": lambda a, p, label: metrics.precision_score(a, p, pos_label=label, zero_division=0),
    "recall": lambda a, p, label: metrics.recall_score(a, p, pos_label=label),
    "f1": lambda a, p, label: metrics.f1_score(a, p, pos_label=label),
    "f2": lambda a, p, label: metrics.fbeta_score(a, p, beta=2, pos_label=label),
    "specificity": lambda a, p, label: metrics.recall_score(a, p, pos_label=1 - label),
}
_OF_NUMBERS = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "median_absolute_error": metrics.median_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": metrics.r2_score,
}
_OF_RANKS = {"roc_auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
_OF_PROBABILITIES = {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}


def _scores(names, positive, actual, predicted, scores):
    found = {}
    for name in names:
        if name in _OF_LABELS:
            found[name] = _OF_LABELS[name](actual, predicted, positive)
        elif name in _OF_NUMBERS:
            found[name] = _OF_NUMBERS[name](actual, predicted)
        elif name in _OF_RANKS:
            by_class = np.column_stack((-scores, scores)) if scores.ndim == 1 else scores
            ranked = np.unique(actual) if positive is None else [positive]
            found[name] = np.mean([_OF_RANKS[name](actual == code, by_class[:, code]) for code in ranked])
        elif name not in _OF_PROBABILITIES:
            base, average = name.split("_")
            found[name] = getattr(metrics, f"{base}_score")(
                actual, predicted, average=average, zero_division=0
            )
        elif scores.ndim == 2 and np.isclose(scores[0].sum(), 1):
            found[name] = _OF_PROBABILITIES[name](actual, scores, labels=np.arange(scores.shape[1]))
    return found


def _answers(names, model, x):
    if not {*_OF_RANKS, *_OF_PROBABILITIES} & set(names):
        return model.predict(x), np.empty(0)
    return model.predict(x), (
        model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    )(x)


def score_part(names, positive, model, x, y):
    return _scores(names, positive, y, *_answers(names, model, x))


def hand_out_row(names, model, x, _y):
    """Under leave-one-out the scorer only passes the answers on, so that pooling needs no second round of fits."""
    predicted, scores = _answers(names, model, x)
    return {"predicted": predicted[0], **{str(at): score for at, score in enumerate(scores.ravel())}}


def score_pooled(names, positive, actual, handed_out):
    scores = np.squeeze([line for key, line in handed_out.items() if key.removeprefix("test_").isdigit()]).T
    return _scores(names, positive, actual, handed_out["test_predicted"], scores)
