"""What ten times the rows, folds, candidates or columns cost us and the peer, and the peak of memory."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks import jobs, peer
from benchmarks.speed import time_ours
from tests.harness.stacks import Embedded

_MODELS = ("decision_tree", "logistic_regression", "naive_bayes")


def _frame(rows, columns):
    x, y = make_classification(rows, columns, n_informative=8, random_state=0)
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(target=y)


def _spec(folds=4, candidates=None):
    tuned = [jobs.tuned("logistic_regression", C=[1.1**-power for power in range(candidates or 0)])]
    return jobs.on({"kind": "kfold", "folds": folds}, *(tuned if candidates else _MODELS))


_PAIRS = {
    "rows": [(_spec(), 4_000, 20), (_spec(), 40_000, 20)],
    "folds": [(_spec(folds=4), 4_000, 20), (_spec(folds=40), 4_000, 20)],
    "candidates": [(_spec(candidates=4), 4_000, 20), (_spec(candidates=40), 4_000, 20)],
    "columns": [(_spec(), 1_000, 100), (_spec(), 1_000, 1_000)],
}
_MEMORY_JOBS = [
    (500_000, ["logistic_regression", "naive_bayes"]),
    (
        500_000,
        [
            {"kind": "random_forest", "params": {"n_estimators": 2}},
            {"kind": "gradient_boosting", "params": {"max_iter": 10}},
        ],
    ),
    (20_000, ["svm"]),
]


def _both(client, spec, rows, columns):
    frame = _frame(rows, columns)
    job = jobs.Job("", "", spec).spec_for({"id": client.upload(frame)["id"]})
    ours, experiment, _ = time_ours(client, job)
    return ours, peer.run(frame, experiment["spec"])[0].stock_seconds


def _peer_peak(path, spec):
    """In a process of its own, on one core, as one worker is."""
    data = peer.Data.of(pd.read_parquet(path), spec["datasets"][0])
    Path("/proc/self/clear_refs").write_text("5")
    for model in spec["models"]:
        peer.evaluate(data, spec, spec["splits"][0], model, peer.Way())
    return read_peak("self")


def read_peak(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def _memory(folder, rows, models):
    path = folder / "tall.parquet"
    _frame(rows, 50).to_parquet(path)
    with Embedded(folder, workers=1) as stack:
        entry = {"id": stack.client.upload(path)["id"]}
        resolved = stack.client.run(jobs.Job("", "", jobs.on("holdout", *models)).spec_for(entry))["spec"]
        ours = read_peak(stack.fitters()[0].pid)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        theirs = pool.submit(_peer_peak, path, resolved).result()
    kinds = ", ".join(model["kind"] for model in resolved["models"])
    sizes = f"{ours / 1e6:.0f} MB, the peer {theirs / 1e6:.0f} MB, {ours / theirs:.2f}×"
    print(f"Peak memory on {rows:,} × 50 ({kinds}): {sizes}", flush=True)


def report():
    peer.warm_up()
    print("| Ten times the | Foldwise, s | Peer, s |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as stack:
        stack.client.run({"datasets": ["iris"]})
        for name, pair in _PAIRS.items():
            sides = zip(*(_both(stack.client, *case) for case in pair), strict=True)
            print(
                f"| {name} | " + " | ".join(f"{small:.2f} → {large:.2f}" for small, large in sides) + " |",
                flush=True,
            )
    if Path("/proc/self/clear_refs").exists():
        for rows, models in _MEMORY_JOBS:
            with tempfile.TemporaryDirectory() as folder:
                _memory(Path(folder), rows, models)
