"""Scores thousands of folds at once, which the worker's scorer would take too long for."""

import numpy as np

from foldwise.catalog.metrics import METRICS, Counts

_SIMULATED = (
    "accuracy",
    "f1_macro",
    "mcc",
    "recall",
    "precision",
    "cost",
    "roc_auc",
    "average_precision",
    "log_loss",
)


def list_metrics(classes):
    if not classes:
        return [name for name, metric in METRICS.items() if metric.task == "regression"]
    return [name for name in _SIMULATED if classes == 2 or not METRICS[name].two_classes_only]


def score_parts(part, actual, answers, weights, scoring):
    """By metric, the score of each part. `part` numbers them from 0, and each holds every class."""
    if scoring.classes:
        return _score_classes(part, actual, answers, weights, scoring)
    return _score_numbers(part, actual, answers, weights)


def _score_numbers(part, actual, predicted, weights):
    totals, errors = np.bincount(part, weights), np.abs(predicted - actual)

    def average(values):
        return np.bincount(part, values * weights) / totals

    order = np.lexsort((errors, part))
    below, middles = weights[order].cumsum(), totals.cumsum() - totals / 2
    # Where the weights divide evenly, these are the two errors beside the median.
    beside = errors[order[below.searchsorted([middles - 1e-9, middles + 1e-9])]]
    return {
        "rmse": np.sqrt(average(errors**2)),
        "mae": average(errors),
        "median_absolute_error": beside.mean(axis=0),
        "mape": average(errors / actual),
        "r2": 1 - average(errors**2) / average((actual - average(actual)[part]) ** 2),
    }


def _score_classes(part, actual, scores, weights, scoring):
    size, predicted, rows = scoring.classes, scores.argmax(axis=1), np.bincount(part, weights)
    cells = np.bincount((part * size + actual) * size + predicted, weights, len(rows) * size**2)
    confusion = cells.reshape(-1, size, size)
    cost = (confusion * scoring.costs).sum(axis=(1, 2))
    counts = Counts(
        np.einsum("pkk->pk", confusion), confusion.sum(2), confusion.sum(1), scoring.positive, cost
    )
    found = {
        name: METRICS[name].compute(counts) for name in list_metrics(size) if METRICS[name].needs == "counts"
    }
    ranked = range(size) if scoring.positive is None else [scoring.positive]
    by_class = [_score_ranking(part, actual == code, scores[:, code], weights) for code in ranked]
    found["roc_auc"], found["average_precision"] = np.mean(by_class, axis=0)
    return found | {
        "log_loss": np.bincount(part, weights * METRICS["log_loss"].compute(actual, scores)) / rows
    }


def _score_ranking(part, member, scores, weights):
    distinct, place = np.unique(-scores, return_inverse=True)
    steps, step = np.unique(part * len(distinct) + place, return_inverse=True)
    owner, members, others = (
        steps // len(distinct),
        np.bincount(step, weights * member),
        np.bincount(step, weights * ~member),
    )
    positives, negatives = np.bincount(owner, members), np.bincount(owner, others)
    hits = members.cumsum() - (positives.cumsum() - positives)[owner]
    alarms = others.cumsum() - (negatives.cumsum() - negatives)[owner]
    return (
        np.bincount(owner, others * (hits - members / 2)) / (positives * negatives),
        np.bincount(owner, members * hits / (hits + alarms)) / positives,
    )
