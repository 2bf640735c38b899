"""Scores of one set of predictions, and how folds combine into one value. Leaderboards and tuning share the rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from foldwise.catalog.metrics import METRICS, ONE_ROW

Basis = Literal["mean", "pooled"]
# Marks, among a fold's reasons for undefined scores, one that holds for its training rows alone.
TRAIN_PREFIX = "train."


@dataclass
class Scores:
    """A metric is in one of the two; on a single row, one that is not per-row is in neither."""

    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)


def average_score(scores: Sequence[Scores], metric: str) -> float | None:
    """Over the folds, or the repeats, in which the metric is defined."""
    defined = [it.values[metric] for it in scores if metric in it.values]
    return float(np.add.reduce(defined)) / len(defined) if defined else None


def combine(metric: str, folds: Sequence[Scores], repeats: Sequence[Scores], basis: Basis) -> dict[str, Any]:
    """`repeats` holds the score of each repeat's pooled predictions."""
    defined = [it.values[metric] for it in folds if metric in it.values]
    mean, pooled = average_score(folds, metric), average_score(repeats, metric)
    value, scored = (mean, folds) if basis == "mean" else (pooled, repeats)
    return {
        "value": value,
        "basis": basis,
        "mean": mean,
        "std": float(np.std(defined, ddof=1)) if len(defined) > 1 else None,
        "pooled": pooled,
        "n": len(defined),
        "reason": scored[0].undefined.get(metric, ONE_ROW) if value is None else None,
    }


def first_best(values: Sequence[float | None], metric: str) -> int | None:
    sign = METRICS[metric].sign
    scored = [(sign * value, -position) for position, value in enumerate(values) if value is not None]
    return -max(scored)[1] if scored else None
