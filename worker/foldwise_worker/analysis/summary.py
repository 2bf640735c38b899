"""A cell's summary and its table of classes, from its folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.planning.job import Job
from foldwise.spec.metrics import Counts, Records, f_score, precision, recall
from foldwise_worker.analysis.combining import combine
from foldwise_worker.engine.scoring import Scorer, Scores


@dataclass(frozen=True)
class FoldScores:
    test: Scores
    train: Scores | None
    fit_seconds: float
    predict_seconds: float


def summarise(
    job: Job, scorer: Scorer, folds: Sequence[FoldScores], repeats: Sequence[Records]
) -> dict[str, Any]:
    """`repeats` holds each repeat's held-out records."""
    tests = [fold.test for fold in folds]
    trains = [fold.train for fold in folds if fold.train]
    # A repeat of one fold has been scored already.
    pooled = tests if len(repeats) == len(folds) else [pool(scorer, records) for records in repeats]
    metrics = job.scoring.metrics
    return {
        "test": {name: combine(name, tests, pooled, job.basis) for name in metrics},
        "train": {name: combine(name, trains, [], "mean") for name in metrics} if trains else None,
        "fit_seconds": float(np.mean([fold.fit_seconds for fold in folds])),
        "predict_seconds": float(np.mean([fold.predict_seconds for fold in folds])),
    }


def pool(scorer: Scorer, records: Records) -> Scores:
    return scorer.score(records["actual"], records["predicted"], records["scores"])


def class_table(labels: Sequence[str], repeats: Sequence[Records]) -> list[dict[str, Any]]:
    """Over all held-out predictions, so a row counts once in each repeat that tests it."""
    size = len(labels)
    pairs = (np.bincount(it["actual"] * size + it["predicted"], minlength=size**2) for it in repeats)
    confusion = sum(pairs, np.zeros(size**2, dtype=np.int64)).reshape(size, size)
    counts = Counts.of(confusion.astype(np.float64), None)
    by_class = {
        "precision": precision(counts)[0],
        "recall": recall(counts, otherwise=np.nan)[0],
        "f1": f_score(counts, otherwise=np.nan)[0],
    }
    return [
        {
            "label": label,
            **{name: None if np.isnan(line[code]) else float(line[code]) for name, line in by_class.items()},
            "support": int(confusion[code].sum()),
            "predicted_as": dict(zip(labels, confusion[code].tolist(), strict=True)),
            "reason": None if confusion[code].any() else "No held-out row is of this class.",
        }
        for code, label in enumerate(labels)
    ]
