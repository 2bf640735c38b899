"""From held-out predictions to one score."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise.reproduce.plain.tables import Array, ExperimentData

HeldOut = tuple[Array, Array, Array]


def one_against_rest(score: Any, data: ExperimentData, actual: Array, scores: Array) -> Any:
    """A ranking metric of the positive class or, with more than two classes, its mean over them."""
    present = np.unique(actual)
    if len(present) < 2 or not np.isfinite(scores).all():
        return np.nan
    ranked = present if data.positive is None else [data.positive]
    return np.mean([score(actual == code, scores[:, code]) for code in ranked])


def probability_loss(loss: Any, actual: Array, scores: Array) -> Any:
    """A loss on probabilities, or NaN if the scores are decision values."""
    are_probabilities = scores.min() >= 0 and scores.any()
    return loss(actual, scores, labels=range(scores.shape[1])) if are_probabilities else np.nan


def cross_predict(
    data: ExperimentData, model: Any, folds: Iterable[tuple[int, Array, Array]]
) -> list[HeldOut]:
    """The actual classes, predicted classes and scores of each fold's test rows.

    If a test part lacks a class, a mean over folds would mislead, so the folds of each repeat are pooled.
    """
    repeats: dict[int, list[Any]] = {}
    for repeat, train, test in folds:
        repeats.setdefault(repeat, []).append((data.y[test], *model(data, train, test)))
    by_fold = [fold for repeat in repeats.values() for fold in repeat]
    if all(len(np.unique(actual)) == data.y.max() + 1 for actual, _, _ in by_fold):
        return by_fold
    return [tuple(map(np.concatenate, zip(*repeat, strict=True))) for repeat in repeats.values()]  # type: ignore[misc]


def mean_score(data: ExperimentData, held_out: list[HeldOut]) -> Any:
    """The metric's mean over the folds, or the pooled repeats, in which it is defined."""
    values = np.array(
        [data.metric(data, actual, predicted, scores) for actual, predicted, scores in held_out]
    )
    return values[~np.isnan(values)].mean()


def report(dataset: str, split_name: str, data: ExperimentData, split: Any, models: dict[str, Any]) -> None:
    """Print each model's score under one split."""
    for name, model in models.items():
        try:
            score = mean_score(data, cross_predict(data, model, split(data, np.arange(len(data.y)))))
            shown = "undefined" if np.isnan(score) else f"{score:z.4f}"
        except Exception as error:
            shown = f"failed: {' '.join(str(error).split())}"
        print(dataset, split_name, name, shown, sep="\t", flush=True)
