"""From held-out answers to one score."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise.reproduce.plain.tables import Array, Data

Answers = tuple[Array, Array, Array]


def one_against_rest(score: Any, data: Data, actual: Array, scores: Array) -> Any:
    present = np.unique(actual)
    if len(present) < 2 or not np.isfinite(scores).all():
        return np.nan
    ranked = present if data.positive is None else [data.positive]
    return np.mean([score(actual == code, scores[:, code]) for code in ranked])


def probability_loss(loss: Any, actual: Array, scores: Array) -> Any:
    """Decision values have none."""
    are_probabilities = scores.min() >= 0 and scores.any()
    return loss(actual, scores, labels=range(scores.shape[1])) if are_probabilities else np.nan


def held_out(data: Data, answer: Any, folds: Iterable[tuple[int, Array, Array]]) -> list[Answers]:
    """Actual classes, predicted classes and scores: of each fold or, if a fold lacks a class, pooled by repeat."""
    repeats: dict[int, list[Any]] = {}
    for repeat, train, test in folds:
        repeats.setdefault(repeat, []).append((data.y[test], *answer(data, train, test)))
    parts = [part for of_repeat in repeats.values() for part in of_repeat]
    if all(len(np.unique(actual)) == data.y.max() + 1 for actual, _, _ in parts):
        return parts
    return [tuple(map(np.concatenate, zip(*it, strict=True))) for it in repeats.values()]  # type: ignore[misc]


def mean_score(data: Data, parts: list[Answers]) -> Any:
    values = np.array([data.metric(data, *part) for part in parts])
    return values[~np.isnan(values)].mean()


def report(dataset: str, split_name: str, data: Data, split: Any, models: dict[str, Any]) -> None:
    for name, answer in models.items():
        try:
            score = mean_score(data, held_out(data, answer, split(data, np.arange(len(data.y)))))
            shown = "undefined" if np.isnan(score) else f"{score:z.4f}"
        except Exception as error:
            shown = f"failed: {' '.join(str(error).split())}"
        print(dataset, split_name, name, shown, sep="\t", flush=True)
