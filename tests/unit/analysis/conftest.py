import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.planning.job import Scoring, Setup
from foldwise.spec.metrics import METRICS, Counts
from foldwise.store.packing import record_type
from foldwise_worker.analysis.board import Board, Entry, design_of
from foldwise_worker.analysis.combining import combine
from foldwise_worker.analysis.summary import pool
from foldwise_worker.engine.scoring import Scorer


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """As on a worker."""
    with threadpool_limits(1):
        yield


def _entry(name, y, given, scoring, folds, basis, metric):
    size = len(scoring.classes)
    records = np.empty(len(y), record_type(size))
    records["row"], records["actual"] = np.arange(len(y)), y
    records["scores"] = given if np.ndim(given) == 2 else np.eye(size)[given]
    records["predicted"] = records["scores"].argmax(axis=1)
    scorer = Scorer(scoring)
    by_fold = [pool(scorer, records[fold::folds]) for fold in range(folds)] if basis == "mean" else []
    test = {it: combine(it, by_fold, [pool(scorer, records)], basis) for it in scoring.metrics}
    confusion = np.bincount(y * size + records["predicted"], minlength=size**2).reshape(size, size)
    return Entry(
        name,
        Setup(kind="dummy" if name == "baseline" else "lda", settings={}, seed=0),
        test,
        None,
        Counts.of(confusion.astype(float), scoring.positive),
        lambda: [records],
        by_fold=np.array([it.values.get(metric) for it in by_fold], dtype=float),
        is_baseline=name == "baseline",
    )


@pytest.fixture(scope="session")
def board_of():
    """A board from each model's labels or probabilities. Rows are dealt to the folds in turn."""

    def make(y, models, metric="accuracy", folds=1, pooled=False, groups=None, split="split"):
        y, basis = np.asarray(y), "pooled" if pooled else "mean"
        size = max(int(y.max()) + 1, 2)
        scoring = Scoring(
            classes=[str(code) for code in range(size)],
            positive=1 if size == 2 else None,
            metrics=[name for name, it in METRICS.items() if size == 2 or not it.two_classes_only],
            train_scores=False,
            costs=[(1, 0, 5.0)],
        )
        folds = len(y) if pooled else folds
        entries = [_entry(name, y, given, scoring, folds, basis, metric) for name, given in models.items()]
        trained = len(y) * max(folds - 1, 2 if folds == 1 else 1)
        design = design_of(basis, folds, trained, entries[0].counts.actual[0], y, np.arange(len(y)), groups)
        return Board("data", split, design, scoring, metric, 0, entries)

    return make
