"""The service itself: what it holds when idle, how soon it answers, reuse, and a second worker."""

import statistics
import tempfile
import time
import warnings
from datetime import UTC, datetime
from pathlib import Path

from sklearn import datasets, metrics, model_selection
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.speed import time_ours
from tests.harness.defaults import BY_DEFAULT, FIVE_MODELS
from tests.harness.examples import example
from tests.harness.stacks import Embedded

_IDLE_SECONDS = 10
_SPLITS = example("splits") | {"train_scores": False}
_LONG = {
    "datasets": ["digits"],
    "splits": [{"kind": "kfold", "repeats": 3}],
    "models": ["random_forest", "svm"],
}
_OF_LABELS = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "precision", "recall", "f1"]
_AVERAGED = [
    f"{name}_{how}" for name in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")
]


def _cross_validate_script(n_jobs):
    """Time examples/splits.json in `cross_validate`, with the named scorers that each fold defines."""
    x, y = datasets.load_breast_cancer(return_X_y=True)
    learners = [DecisionTreeClassifier(random_state=42), SVC(), KNeighborsClassifier()]
    learners += [LogisticRegression(max_iter=1000), GaussianNB()]
    models = [make_pipeline(StandardScaler(), learner) for learner in learners] + [DummyClassifier()]
    splits = [
        model_selection.StratifiedShuffleSplit(1, test_size=0.3, random_state=42),
        model_selection.StratifiedKFold(10, shuffle=True, random_state=42),
        model_selection.LeaveOneOut(),
    ]
    started = time.perf_counter()
    for split in splits:
        for model in models:
            scoring = _scorers(model, one_row=isinstance(split, model_selection.LeaveOneOut))
            # The baseline's precision is undefined, which each fold would print.
            with warnings.catch_warnings(action="ignore"):
                model_selection.cross_validate(
                    model, x, y, cv=split, scoring=scoring, n_jobs=n_jobs, error_score="raise"
                )
    return time.perf_counter() - started


def _scorers(model, one_row):
    names = ["accuracy"] if one_row else [*_OF_LABELS, *_AVERAGED, "roc_auc", "average_precision"]
    losses = (
        {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}
        if hasattr(model, "predict_proba")
        else {}
    )
    return {name: name for name in names} | {
        name: metrics.make_scorer(loss, response_method="predict_proba", labels=[0, 1])
        for name, loss in losses.items()
    }


def _splits_and_reuse(client):
    _cross_validate_script(2)
    ours = min(time_ours(client, _SPLITS)[0] for _ in range(2))
    script = min(_cross_validate_script(n_jobs) for n_jobs in (1, 2))
    print(
        f"Three splits beside cross_validate with named scorers: "
        f"{ours:.2f} s, {script:.2f} s, {script / ours:.2f}×"
    )
    again = time_ours(client, _SPLITS | {"reuse": True})[0]
    print(f"The same spec again, with reuse: {again:.3f} s, {again / ours:.1%} of the first run")
    alone = time_ours(client, _SPLITS | {"models": ["lda"], "baseline": False})[0]
    models = [*FIVE_MODELS, {"kind": "lda", "params": {"tol": 2e-4}}]
    added = time_ours(client, _SPLITS | {"models": models, "reuse": True})[0]
    print(f"One model added: {added:.2f} s; that model alone: {alone:.2f} s")


def _latency(client):
    smallest = [time_ours(client, BY_DEFAULT | {"datasets": ["iris"]})[0] for _ in range(5)]
    print(f"The smallest spec on iris: {max(smallest):.2f} s at most in 5 runs")
    lags = []
    for _ in range(5):
        ended = client.run({"datasets": ["digits"]})["finished_at"]
        lags.append((datetime.now(UTC) - datetime.fromisoformat(ended)).total_seconds())
    print(
        f"A waiting request answers {statistics.median(lags) * 1000:.0f} ms after the end, "
        f"{max(lags) * 1000:.0f} at most"
    )


def _idle(stack):
    time.sleep(_IDLE_SECONDS)
    family = stack.family()
    before = sum(sum(process.cpu_times()[:2]) for process in family)
    time.sleep(_IDLE_SECONDS)
    share = (sum(sum(process.cpu_times()[:2]) for process in family) - before) / _IDLE_SECONDS
    resident, held = (
        sum(getattr(process.memory_full_info(), kind, 0) for process in family) / 1e6
        for kind in ("rss", "pss")
    )
    print(f"Idle with two workers: {held:.0f} MB, {resident:.0f} if shared pages count in each process")
    print(f"Idle with two workers: {share:.1%} of a core")


def report():
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=2) as stack:
        _splits_and_reuse(stack.client)
        _idle(stack)
        _latency(stack.client)
        two = time_ours(stack.client, _LONG)[0]
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=1) as stack:
        one = time_ours(stack.client, _LONG)[0]
    print(f"Two workers against one: {two:.2f} s, {one:.2f} s, {one / two:.2f}×")
