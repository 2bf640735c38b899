"""Scores the candidates of one outer fold from their inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.planning.job import Scoring
from foldwise_worker.analysis.combining import mean_of
from foldwise_worker.analysis.summary import pool
from foldwise_worker.engine.scoring import Scorer, Scores


@dataclass
class Trials:
    """What one candidate did on the inner folds."""

    validation: list[Scores] = field(default_factory=list)
    train: list[Scores] = field(default_factory=list)
    # By repeat, and only where scores are pooled.
    records: dict[int, list[NDArray[Any]]] = field(default_factory=dict)
    error: str | None = None


def judge(trials: Trials, scoring: Scoring, scorer: Scorer) -> dict[str, Any]:
    """A candidate that failed on any inner fold has no score."""
    if trials.error:
        return {"validation": None, "train": None, "error": trials.error}
    pooled = [pool(scorer, np.concatenate(records)) for records in trials.records.values()]
    return {
        "validation": _means(pooled or trials.validation, scoring.metrics),
        "train": _means(trials.train, scoring.metrics) if trials.train else None,
        "error": None,
    }


def _means(scores: Sequence[Scores], metrics: Sequence[str]) -> dict[str, float | None]:
    return {name: mean_of(scores, name) for name in metrics}
