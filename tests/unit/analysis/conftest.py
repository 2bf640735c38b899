import json
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.metrics import METRICS, Counts
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.scores import combine
from foldwise.evaluation.tasks import Classification
from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Leaderboard
from foldwise.statistics.design import Design


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """As on a worker."""
    with threadpool_limits(1):
        yield


def _stored(name, y, given, task, metrics, folds, basis, metric):
    """A model's summary, and what its entry would read from the store."""
    size = len(task.classes)
    records = np.empty(len(y), task.record_type)
    records["row"], records["actual"] = np.arange(len(y)), y
    records["scores"] = given if np.ndim(given) == 2 else np.eye(size)[given]
    records["predicted"] = records["scores"].argmax(axis=1)
    scorer = task.scorer(metrics)
    by_fold = [scorer.score_records(records[fold::folds]) for fold in range(folds)] if basis == "mean" else []
    test = {name: combine(name, by_fold, [scorer.score_records(records)], basis) for name in metrics}
    confusion = np.bincount(y * size + records["predicted"], minlength=size**2).reshape(size, size)
    return {"test": test, "train": None}, {
        "config": ModelConfig(kind="dummy" if name == "baseline" else "lda", settings={}, seed=0),
        "counts": Counts.of(confusion.astype(float), task.positive),
        "held_out": lambda: [records],
        "by_fold": np.array([scores.values.get(metric) for scores in by_fold] or [None] * folds, dtype=float),
        "by_repeat": [],
    }


@pytest.fixture(scope="session")
def board_of():
    """A leaderboard and its design, from labels or probabilities. Rows are dealt to the folds in turn."""

    def make(y, models, metric="accuracy", folds=1, pooled=False, groups=None, split="split"):
        y, basis = np.asarray(y), "pooled" if pooled else "mean"
        size = max(int(y.max()) + 1, 2)
        task = Classification(
            classes=[str(code) for code in range(size)],
            positive=1 if size == 2 else None,
            costs=[(1, 0, 5.0)],
        )
        metrics = [name for name in METRICS if not task.why_unsuited(name, "data")]
        folds = len(y) if pooled else folds
        stored = [
            _stored(name, y, given, task, metrics, folds, basis, metric) for name, given in models.items()
        ]
        design = Design(folds, 1 / (folds - 1 or 2), pooled, groups)
        spec = {"seed": 0, "require": [], "models": [], "datasets": [{"name": "data", "task": task.kind}]}
        row = SimpleNamespace(metric=metric, metrics=metrics, spec=json.dumps(spec))
        place = {"dataset": "data", "split": split, "status": "succeeded", "metrics": metrics, "bounds": None}
        links = [
            SimpleNamespace(**place, cell=name, model=name, is_baseline=name == "baseline", summary=summary)
            for name, (summary, _) in zip(models, stored, strict=True)
        ]
        board = Leaderboard(StoredExperiment(None, row, None), links)
        board.task, board.design = task, design
        board.fold_totals = dict.fromkeys(models, SimpleNamespace(folds=folds, repeats=1, unconverged=0))
        for entry, (_, values) in zip(board.entries, stored, strict=True):
            vars(entry).update(values)
        return board

    return make
