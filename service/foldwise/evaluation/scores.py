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
    """Each metric's value, or the reason why it has none. On a single row, one that needs more is in neither."""

    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)


def average_score(scores: Sequence[Scores], metric: str) -> float | None:
    """A metric's mean over the folds, or the repeats, in which it is defined."""
    defined = [scored.values[metric] for scored in scores if metric in scored.values]
    return float(np.add.reduce(defined)) / len(defined) if defined else None


def combine(metric: str, folds: Sequence[Scores], repeats: Sequence[Scores], basis: Basis) -> dict[str, Any]:
    """A metric's entry in a summary, from the scores of each fold and of each repeat's pooled predictions."""
    defined = [fold.values[metric] for fold in folds if metric in fold.values]
    mean, pooled = average_score(folds, metric), average_score(repeats, metric)
    # A mean of errors that skipped the folds with a zero or an infinite prediction would flatter.
    spoilt = [
        repeat for repeat in repeats if metric in repeat.undefined and METRICS[metric].task == "regression"
    ]
    value, scored = (None, spoilt) if spoilt else (mean, folds) if basis == "mean" else (pooled, repeats)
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
    """The position of the best value; of equal ones, the first."""
    sign = METRICS[metric].sign
    scored = [(sign * value, -position) for position, value in enumerate(values) if value is not None]
    return -max(scored)[1] if scored else None
