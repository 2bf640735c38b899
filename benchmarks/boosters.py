"""LightGBM and XGBoost from POST to summary, beside the best script on the same library."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import model_selection
from xgboost import XGBClassifier

from benchmarks import jobs
from benchmarks.peer import CORES
from benchmarks.speed import time_ours
from tests.harness.stacks import Embedded

_SPLITS = {
    "kfold": model_selection.StratifiedKFold(10, shuffle=True, random_state=42),
    "holdout": model_selection.StratifiedShuffleSplit(1, test_size=0.3, random_state=42),
}
_SIZES = {"n_estimators": [25, 50, 100, 200]}
_MANY = {"n_estimators": 500}
# The title, table, split, fields of the model and the least ratio of the script's time to ours.
_JOBS = [
    ("10-fold, Telco", "telco", "kfold", {}, 0.95),
    ("10-fold, Adult", "adult", "kfold", {}, 0.95),
    ("10-fold, 500 trees, Adult", "adult", "kfold", {"params": _MANY}, 0.95),
    ("one holdout, electricity", "electricity", "holdout", {}, 0.95),
    ("numbers of trees, Adult", "adult", "holdout", {"tune": _SIZES}, 1.5),
]


def _make_booster(kind, categories, width, threads):
    """The booster on one array of floats, which is quicker than on a frame."""
    if kind == "lightgbm":
        return LGBMClassifier(random_state=42, n_jobs=threads, verbose=-1, categorical_column=categories)
    types = ["c" if column in categories else "q" for column in range(width)]
    return XGBClassifier(random_state=42, n_jobs=threads, feature_types=types, enable_categorical=True)


def _time_script(frame, dataset, kind, split, fields):
    """The seconds and the score of the quicker way: a process for each core, or the library's threads."""
    features = frame[dataset["features"]]
    numeric = features.select_dtypes("number")
    coded = [
        pd.factorize(features[name], sort=True, use_na_sentinel=False)[0]
        for name in features
        if name not in numeric
    ]
    x, y = (
        np.column_stack([numeric.to_numpy(float), *coded]),
        pd.factorize(frame[dataset["target"]], sort=True)[0],
    )
    categories, timed = list(range(numeric.shape[1], x.shape[1])), []
    for processes in (1, CORES):
        model = _make_booster(kind, categories, x.shape[1], CORES // processes)
        model.set_params(**fields.get("params", {}))
        if grid := fields.get("tune"):
            inner = model_selection.StratifiedKFold(5, shuffle=True, random_state=42)
            model = model_selection.GridSearchCV(model, grid, scoring="roc_auc", cv=inner, n_jobs=processes)
        started = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            scores = model_selection.cross_val_score(
                model, x, y, cv=_SPLITS[split], scoring="roc_auc", n_jobs=1 if grid else processes
            )
        timed.append((time.perf_counter() - started, scores.mean()))
    return min(timed)


def report():
    if not jobs.has_files():
        print("The boosters are skipped: FOLDWISE_TEST_DATA is not set.")
        return
    print("| Work | Foldwise, s | Script, s | Ratio | Target | ROC AUC, both |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=CORES) as stack:
        for title, table, split, fields, target in _JOBS:
            frame, entry = jobs.load(table, stack.client)
            for kind in ("lightgbm", "xgboost"):
                model = {"kind": kind, **fields}
                spec = jobs.Job(title, table, jobs.on(split, model, metric="roc_auc")).spec_for(entry)
                # The first run on each side loads the library.
                ours, experiment, summary = min(
                    (time_ours(stack.client, spec) for _ in range(3)), key=lambda run: run[0]
                )
                [dataset] = experiment["spec"]["datasets"]
                theirs, score = min(_time_script(frame, dataset, kind, split, fields) for _ in range(3))
                missed = "" if theirs / ours >= target else ", MISSED"
                print(
                    f"| {kind}: {title} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}× | {target:g}×{missed} | "
                    f"{summary[0]['test']['roc_auc']['value']:.4f}, {score:.4f} |",
                    flush=True,
                )
