"""The Python client beside `cross_validate` on the same folds, and `foldwise.evaluate` beside a service."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise
from benchmarks.uploads import seconds
from foldwise_client import Client
from tests.harness.stacks import Embedded, environment

_TIMES = 3
# Rows, and the trees that make ten fits last some seconds.
_PIPELINES = ((2_000, 150), (10_000, 50), (50_000, 10))
_TABLES = (500, 5_000, 20_000)
_FIRST_CALL = "import sys, foldwise, pandas; foldwise.evaluate(pandas.read_parquet(sys.argv[1]))"


def _make_table(rows):
    x, y = make_classification(rows, 20, n_informative=8, flip_y=0.1, random_state=0)
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(target=y)


def _time_in_turn(*calls):
    """The median seconds of each call. They take turns, so that a drift of the machine touches all alike."""
    rounds = [[seconds(call) for call in calls] for _ in range(_TIMES)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _own_pipeline(client):
    print("| Rows | Client, s | cross_validate, s | Ratio |\n| --- | --- | --- | --- |")
    for rows, trees in _PIPELINES:
        frame = _make_table(rows)
        pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(trees, random_state=0))
        ours = partial(client.evaluate, frame, models={"mine": pipeline}, splits=["kfold"], reuse=False)
        # This first call also starts joblib's processes, for both.
        result = ours()
        x, y, scoring = frame.drop(columns="target"), frame["target"], ["f1_macro", "roc_auc"]
        theirs = partial(cross_validate, pipeline, x, y, cv=result.cv(), scoring=scoring, n_jobs=-1)
        np.testing.assert_allclose(
            result.table("folds", model="mine")["test_f1_macro"], theirs()["test_f1_macro"]
        )
        own, plain = _time_in_turn(lambda ours=ours: ours().summary, theirs)
        print(f"| {rows:,} | {own:.2f} | {plain:.2f} | {own / plain:.2f} |", flush=True)
    print("Target: a ratio of at most 1.2.")


def _no_service(client, folder):
    print(
        "| Rows | Client, s | foldwise.evaluate, s | Ratio | As a new script, s |\n| --- | --- | --- | --- | --- |"
    )
    for rows in _TABLES:
        frame = _make_table(rows)
        frame.to_parquet(file := folder / "table.parquet")
        calls = [partial(evaluate, frame, reuse=False) for evaluate in (client.evaluate, foldwise.evaluate)]
        served, own = _time_in_turn(*calls)
        script = partial(
            subprocess.run, [sys.executable, "-c", _FIRST_CALL, file], env=environment(), check=True
        )
        print(
            f"| {rows:,} | {served:.2f} | {own:.2f} | {own / served:.2f} | {seconds(script):.2f} |",
            flush=True,
        )


def report():
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=os.cpu_count()) as stack:
        client = Client(stack.url)
        print("A user's random forest under 10-fold, from a frame to its summary:")
        _own_pipeline(client)
        print("\nThe default spec:")
        _no_service(client, Path(folder))
