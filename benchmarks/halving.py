"""Halving beside the grid, on ten real tables: how much quicker it is, and how much of the score it loses."""

import statistics
import tempfile
from pathlib import Path

from benchmarks import jobs
from benchmarks.peer import CORES
from benchmarks.speed import time_ours
from tests.harness.stacks import Embedded

_TABLES = (
    "breast_cancer",
    "titanic",
    "german",
    "parkinsons",
    "telco",
    "bank",
    "spambase",
    "digits",
    "red_wine",
    "beans",
)
_MOST_ROWS = 3000
_MODELS = [
    jobs.tuned("svm", C=[0.1, 0.3, 1, 3, 10, 30], gamma=[0.001, 0.003, 0.01, 0.03, 0.1]),
    jobs.tuned(
        "gradient_boosting",
        learning_rate=[0.05, 0.1, 0.3],
        max_leaf_nodes=[4, 8, 16],
        min_samples_leaf=[5, 20, 50],
    )
    | {"params": {"max_iter": 50}},
]
_LEAST_RATIO = 2
_MOST_LOSS = 0.003


def _run(client, table, entry, model, search):
    spec = jobs.on({"kind": "kfold", "folds": 4}, model | {"search": search}, baseline=False)
    seconds, _, [summary] = time_ours(client, jobs.Job(table, table, spec).spec_for(entry))
    return seconds, summary["test"]["f1_macro"]["value"]


def report():
    if not jobs.has_files():
        print("Halving is skipped: FOLDWISE_TEST_DATA is not set.")
        return
    print("| Table | Model | Grid, s | Halving, s | Ratio | Loss of f1_macro |\n|---|---|---|---|---|---|")
    ratios, losses = [], []
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=CORES) as stack:
        stack.client.run({"datasets": ["iris"], "models": ["svm", "gradient_boosting"]})
        for table in _TABLES:
            frame, entry = jobs.load(table, stack.client)
            entry |= jobs.sample(_MOST_ROWS) if len(frame) > _MOST_ROWS + 100 else {}
            for model in _MODELS:
                (grid, best), (halving, found) = (
                    _run(stack.client, table, entry, model, search) for search in ("grid", "halving")
                )
                ratios.append(grid / halving)
                losses.append(best - found)
                print(
                    f"| {table} | {model['kind']} | {grid:.2f} | {halving:.2f} | "
                    f"{ratios[-1]:.2f}× | {losses[-1]:z.4f} |",
                    flush=True,
                )
    ratio, loss = statistics.geometric_mean(ratios), statistics.mean(losses)
    print(
        f"Geometric mean {ratio:.2f}×, least {min(ratios):.2f}×; target {_LEAST_RATIO}×"
        + ", MISSED" * (ratio < _LEAST_RATIO)
    )
    print(
        f"Mean loss {loss:z.4f}, most {max(losses):z.4f}; target {_MOST_LOSS}"
        + ", MISSED" * (loss >= _MOST_LOSS)
    )
