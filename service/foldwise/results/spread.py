"""Combines the folds of a diagnostic."""

from collections.abc import Iterable

import numpy as np

from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry


def mean_and_std(values: Iterable[float | None], ddof: int = 1) -> tuple[float | None, float | None]:
    """Give the mean and the standard deviation of the values that are not None."""
    defined = np.array([value for value in values if value is not None])
    mean = float(defined.mean()) if len(defined) else None
    return mean, float(defined.std(ddof=ddof)) if len(defined) > 1 else None


def learning_curves(entry: Entry) -> list[Item]:
    points = []
    for of_size in zip(*(piece["points"] for piece in entry.pieces("learning_curve")), strict=True):
        y, std = mean_and_std(point["test"] for point in of_size)
        train, train_std = mean_and_std(point["train"] for point in of_size)
        rows = round(sum(point["rows"] for point in of_size) / len(of_size))
        undefined = (
            None if y is not None else of_size[0].get("error", "The metric is undefined in every fold.")
        )
        points.append(
            {"x": rows, "y": y, "std": std, "train": train, "train_std": train_std, "reason": undefined}
        )
    return [{"kind": "learning", "metric": entry.experiment.metric, "points": points}] if points else []


def importances(entry: Entry) -> list[Item]:
    """List the features, the most important first. As in scikit-learn, `std` divides by the number of shuffles."""
    losses: dict[str, list[float]] = {}
    for piece in entry.pieces("importance"):
        for feature, own in piece["losses"].items():
            losses.setdefault(feature, []).extend(own)
    combined = ((feature, *mean_and_std(own, ddof=0)) for feature, own in losses.items() if own)
    items: list[Item] = [
        {"feature": feature, "metric": entry.experiment.metric, "mean": mean, "std": std}
        for feature, mean, std in combined
    ]
    return sorted(items, key=lambda item: -item["mean"])
