"""From held-out predictions to one score."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise.reproduce.plain.tables import Array, ExperimentData

HeldOut = tuple[Array, Array, Array]


def one_against_rest(
    score: Any, data: ExperimentData, actual: Array, scores: Array, weights: Array | None
) -> Any:
    """A ranking metric of the positive class or, with more than two classes, its mean over them."""
    present = np.unique(actual)
    if len(present) < 2 or not np.isfinite(scores).all():
        return np.nan
    ranked = present if data.positive is None else [data.positive]
    return np.mean([score(actual == code, scores[:, code], sample_weight=weights) for code in ranked])


def probability_loss(loss: Any, actual: Array, scores: Array, weights: Array | None) -> Any:
    """A loss on probabilities, or NaN if the scores are decision values."""
    are_probabilities = scores.min() >= 0 and scores.any()
    return (
        loss(actual, scores, labels=range(scores.shape[1]), sample_weight=weights)
        if are_probabilities
        else np.nan
    )


def cross_predict(data: ExperimentData, model: Any, split: Any, rows: Array) -> list[HeldOut]:
    """The test rows of each fold or of each pooled repeat, with their predictions and scores."""
    tried = [(repeat, (test, *model(data, train, test))) for repeat, train, test in split(data, rows)]
    return pool(tried) if is_pooled(data, split(data, rows)) else [fold for _, fold in tried]


def is_pooled(data: ExperimentData, folds: Iterable[tuple[int, Array, Array]]) -> bool:
    """Whether a mean over the folds would mislead: a test part lacks a class, or has under ten rows or groups."""
    if data.classes:
        return any(len(np.unique(data.y[test])) < data.classes for _, _, test in folds)
    units = np.arange(len(data.y)) if data.groups is None else data.groups
    return any(len(np.unique(units[test])) < 10 for _, _, test in folds)


def pool(tried: list[tuple[int, Any]]) -> list[Any]:
    """The folds of each repeat as one."""
    repeats: dict[int, list[Any]] = {}
    for repeat, fold in tried:
        repeats.setdefault(repeat, []).append(fold)
    return [tuple(map(np.concatenate, zip(*folds, strict=True))) for folds in repeats.values()]


def score_rows(data: ExperimentData, rows: Array, predicted: Array, scores: Array) -> Any:
    """The metric on some rows' predictions, or NaN where it is undefined."""
    if not np.isfinite(predicted).all():
        return np.nan
    return data.metric(
        data, data.y[rows], predicted, scores, None if data.weights is None else data.weights[rows]
    )


def mean_score(data: ExperimentData, held_out: list[HeldOut]) -> Any:
    """The metric's mean over the folds, or the pooled repeats, in which it is defined."""
    values = np.array([score_rows(data, *fold) for fold in held_out])
    return values[~np.isnan(values)].mean()


def report(dataset: str, split_name: str, data: ExperimentData, split: Any, models: dict[str, Any]) -> None:
    """Print each model's score under one split."""
    for name, model in models.items():
        try:
            held_out = cross_predict(data, model, split, np.arange(len(data.y)))
            score = mean_score(data, held_out)
            # An error that is undefined on some rows is undefined on all.
            if not data.classes and np.isnan(mean_score(data, pool([(0, fold) for fold in held_out]))):
                score = np.nan
            shown = "undefined" if np.isnan(score) else f"{score:z.4f}" if data.classes else f"{score:z.6g}"
        except NotImplementedError as reason:
            shown = f"cannot be refitted: {reason}"
        except Exception as error:
            shown = f"failed: {' '.join(str(error).split())}"
        print(dataset, split_name, name, shown, sep="\t", flush=True)
