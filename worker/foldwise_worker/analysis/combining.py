"""Combines folds into one value for each metric. The leaderboard and tuning use the same rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.planning.job import Basis
from foldwise.spec.metrics import METRICS, ONE_ROW
from foldwise_worker.engine.scoring import Scores


def mean_of(scores: Sequence[Scores], metric: str) -> float | None:
    """Over the folds, or the repeats, in which the metric is defined."""
    defined = [it.values[metric] for it in scores if metric in it.values]
    return float(np.add.reduce(defined)) / len(defined) if defined else None


def combine(metric: str, folds: Sequence[Scores], repeats: Sequence[Scores], basis: Basis) -> dict[str, Any]:
    """`repeats` holds the score of each repeat's pooled predictions."""
    defined = [it.values[metric] for it in folds if metric in it.values]
    mean, pooled = mean_of(folds, metric), mean_of(repeats, metric)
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
