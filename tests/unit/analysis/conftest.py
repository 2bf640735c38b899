import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.metrics import METRICS, Counts
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.scores import combine
from foldwise.evaluation.tasks import Classification
from foldwise_worker.analysis.board import Board, Entry, design_of


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """As on a worker."""
    with threadpool_limits(1):
        yield


def _entry(name, y, given, task, metrics, folds, basis, metric):
    size = len(task.classes)
    records = np.empty(len(y), task.record_type)
    records["row"], records["actual"] = np.arange(len(y)), y
    records["scores"] = given if np.ndim(given) == 2 else np.eye(size)[given]
    records["predicted"] = records["scores"].argmax(axis=1)
    scorer = task.scorer(metrics)
    by_fold = [scorer.score_records(records[fold::folds]) for fold in range(folds)] if basis == "mean" else []
    test = {it: combine(it, by_fold, [scorer.score_records(records)], basis) for it in metrics}
    confusion = np.bincount(y * size + records["predicted"], minlength=size**2).reshape(size, size)
    return Entry(
        name,
        ModelConfig(kind="dummy" if name == "baseline" else "lda", settings={}, seed=0),
        test,
        None,
        Counts.of(confusion.astype(float), task.positive),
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
        task = Classification(
            classes=[str(code) for code in range(size)],
            positive=1 if size == 2 else None,
            costs=[(1, 0, 5.0)],
        )
        metrics = [name for name in METRICS if not task.why_unsuited(name, "data")]
        folds = len(y) if pooled else folds
        entries = [
            _entry(name, y, given, task, metrics, folds, basis, metric) for name, given in models.items()
        ]
        trained = len(y) * max(folds - 1, 2 if folds == 1 else 1)
        design = design_of(basis, folds, trained, entries[0].counts.actual[0], y, np.arange(len(y)), groups)
        return Board("data", split, design, task, metrics, metric, 0, entries)

    return make
