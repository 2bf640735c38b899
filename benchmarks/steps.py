"""Each step of a pipeline through HTTP, the client and the command, beside a script with the same pipeline."""

import json
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from imblearn.over_sampling import SMOTENC
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC

from benchmarks.peer import CORES
from benchmarks.speed import time_ours
from benchmarks.uploads import seconds
from foldwise_client import Client
from tests.harness.stacks import FOLDWISE, Embedded, environment
from tests.oracle.steps import read_dates, vectoriser_of
from tests.oracle.weekly import weekly

_ROWS = (2_000, 50_000)
_TIMES = 2
_NUMBERS = ["size", "weight", "noise"]
_SPEC = {"splits": ["kfold"], "metric": "roc_auc", "metrics": [], "train_scores": False, "reuse": False}
_SCALE = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
_ONE_HOT = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
_LOGISTIC = LogisticRegression(max_iter=1000)


def _pipeline(transformer, column, *rest):
    return make_pipeline(make_column_transformer((_SCALE, _NUMBERS), (transformer, column)), *rest)


# For each step: the column that it works on, the fields of the model, and the script's pipeline.
_STEPS = {
    "Target encoding": (
        "customer",
        {"preprocess": {"encode": "target"}},
        _pipeline(make_pipeline(TargetEncoder(), StandardScaler()), ["customer"], _LOGISTIC),
    ),
    "Parts of dates": (
        "signed",
        {"preprocess": {"dates": "parts"}},
        _pipeline(make_pipeline(read_dates("parts"), *_SCALE), ["signed"], _LOGISTIC),
    ),
    "TF-IDF": ("review", {}, _pipeline(vectoriser_of(True, 42), "review", _LOGISTIC)),
    "SMOTE": (
        "colour",
        {"preprocess": {"resample": "smote"}},
        _pipeline(
            OrdinalEncoder(encoded_missing_value=-1),
            ["colour"],
            SMOTENC([len(_NUMBERS)]),
            make_column_transformer((_ONE_HOT, [len(_NUMBERS)]), remainder="passthrough"),
            _LOGISTIC,
        ),
    ),
    "Calibration": (
        "shop",
        {"kind": "linear_svm", "calibrate": "sigmoid"},
        CalibratedClassifierCV(_pipeline(_ONE_HOT, ["shop"], LinearSVC()), ensemble=False),
    ),
}


def _best_seconds(call):
    return min(seconds(call) for _ in range(_TIMES))


def _time_script(frame, pipeline):
    x, y = frame.drop(columns="target"), np.unique(frame["target"], return_inverse=True)[1]
    folds = StratifiedKFold(10, shuffle=True, random_state=42)
    score = partial(cross_val_score, pipeline, x, y, cv=folds, scoring="roc_auc", error_score="raise")
    with warnings.catch_warnings(action="ignore"):
        return min(_best_seconds(partial(score, n_jobs=processes)) for processes in (1, CORES))


def _time_interfaces(stack, frame, fields, folder):
    """The seconds through HTTP from a stored table, through the client from a frame, and of the command from a file."""
    frame.to_parquet(table := folder / "table.parquet")
    spec = _SPEC | {"models": [{"kind": "logistic_regression"} | fields]}
    features = {"features": list(frame.columns[:-1])}
    stored = spec | {"datasets": [{"id": stack.client.upload(table)["id"]} | features]}
    (spec_file := folder / "spec.json").write_text(
        json.dumps(spec | {"datasets": [{"id": "table"} | features]})
    )
    command = [FOLDWISE, "run", spec_file, "--data", f"table={table}", "--url", stack.url]
    return (
        _best_seconds(lambda: time_ours(stack.client, stored)),
        _best_seconds(lambda: Client(stack.url).evaluate(frame, **spec, **features).summary),
        _best_seconds(lambda: subprocess.run(command, env=environment(), check=True, capture_output=True)),
    )


def report():
    print("| Step | Rows | HTTP, s | Client, s | Command, s | Script, s | Ratio |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=CORES) as stack:
        tables = [weekly(rows) for rows in _ROWS]
        for title, (column, fields, pipeline) in _STEPS.items():
            for table in tables:
                frame = table[[*_NUMBERS, column, "target"]]
                times = *_time_interfaces(stack, frame, fields, Path(folder)), _time_script(frame, pipeline)
                cells = " | ".join(f"{time:.2f}" for time in times)
                print(f"| {title} | {len(frame):,} | {cells} | {times[-1] / times[0]:.2f}× |", flush=True)
