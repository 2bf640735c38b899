"""Seeded random specs over small awkward tables."""

import random
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Classification
from foldwise.refusal import Refusal

_LABELS = (["ant", "bee", "cat"], [2, 10, -1], ["no", "yes", "None"], ["好", "坏", "B"])
_FEATURES = ("size", "flag", "count", "sparse", "sparse_flag", "colour", "zone", "answer", "constant")
_SMALL = {
    "mlp": {"max_iter": 15, "hidden_layer_sizes": [4]},
    "gradient_boosting": {"max_iter": 4, "min_samples_leaf": 3},
    **{kind: {"n_estimators": 4} for kind in ("random_forest", "extra_trees", "adaboost")},
}
_GRIDS = {
    "knn": {"n_neighbors": [1, 2, 4, 30], "weights": ["uniform", "distance"]},
    "decision_tree": {"max_depth": [1, 3, None]},
    "dummy": {"strategy": ["stratified", "prior"]},
    **{kind: {"C": [0.1, 10]} for kind in ("svm", "linear_svm", "logistic_regression")},
}
_PREPROCESS = {
    "scale": ["none", "minmax", "robust"],
    "impute": ["mean", "median"],
    "select": [1, 2],
    "pca": [1, 2],
}
_INNER = [
    {"kind": "kfold", "folds": 2},
    {"kind": "holdout", "repeats": 2},
    {"kind": "time_series", "folds": 2},
]
_SPLITS = [
    *_INNER,
    {"kind": "kfold", "folds": 3, "repeats": 2, "stratify": False},
    {"kind": "holdout", "test_size": 1, "stratify": False},
    {"kind": "predefined", "column": "part"},
    {"kind": "predefined", "column": "month", "test": ["2024-02-01"]},
]


@dataclass(frozen=True)
class Case:
    frame: pd.DataFrame
    new: pd.DataFrame  # Other rows of the same kind. Some specs have them as their test file.
    spec: dict


def awkward(rows, labels, seed):
    """Ties, gaps, columns that a training part may leave empty, and categories that it may not see."""
    random = np.random.default_rng(seed)
    y, at = random.integers(len(labels), size=rows), np.arange(rows)

    def gaps(values, share):
        return pd.Series(values).where(random.random(rows) > share)

    return pd.DataFrame(
        {
            "size": gaps((y + random.normal(size=rows)).round(1), 0.15),
            "colour": gaps(
                np.array(["red", "Red", "None", "青"])[(y + random.integers(2, size=rows)) % 4], 0.1
            ).mask(at == 3, f"only{seed}"),
            "flag": gaps((random.random(rows) < 0.3 + 0.2 * y).astype(float), 0.1),
            "sparse": np.where(at == 5, 2.5, np.nan),
            "count": y + random.integers(3, size=rows),
            "zone": gaps(random.choice([2.0, 10.0, 11.0], rows), 0.1),
            "sparse_flag": np.select([at == 7, at == 8], [0.0, 1.0], np.nan),
            "answer": gaps(np.where(random.random(rows) < 0.3 + 0.2 * y, "Yes", "No"), 0.1),
            "constant": 7.0,
            "visit": [f"P{row % 9}_{row}" for row in at],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 9, rows), "D"),
            "month": np.where(at % 9 < 3, "2024-02-01", "2024-01-01"),
            "part": at % 3,
            "old": (0.3 * (y == 1) + 0.7 * random.random(rows)).round(1),
            "rule": np.array(labels)[np.where(random.random(rows) < 0.7, y, 0)],
            "target": np.array(labels)[y],
        }
    )


def random_experiment(client, seed, diagnostics):
    """One that planning accepts."""
    pick = random.Random(seed)
    while True:
        case = _draw_case(client, pick, seed)
        if spec := _accepted(client, case.spec | {"diagnostics": diagnostics}):
            return replace(case, spec=spec)


def _draw_case(client, pick, seed):
    labels = pick.choice(_LABELS)[: pick.choice([2, 2, 3])]
    frame, new = awkward(pick.randint(24, 45), labels, seed), awkward(15, labels, seed + 10**6)
    dataset = {"features": pick.sample(_FEATURES, pick.choice([1, 2, 2, 3, 5, 9]))}
    has_rare_class = len(labels) == 3 and pick.random() < 0.5
    if has_rare_class:
        rare = frame.index[frame["target"] == labels[2]]
        frame = frame.drop(index=rare[pick.randint(1, 2) :]).reset_index(drop=True)
    roles = {
        "categorical": [it for it in ("zone", "flag") if it in dataset["features"]],
        "group": {"column": "visit", "before_last": "_"},
        "order_by": "day",
        "sample": None if has_rare_class else {"rows": 18, "seed": seed},
        "missing": "drop_rows",
        "costs": {str(labels[0]): {str(labels[1]): 4}},
        "test": None,
        **({"positive_label": labels[0]} if len(labels) == 2 else {"labels": {str(labels[2]): "other"}}),
    }
    dataset |= {name: value for name, value in roles.items() if pick.random() < 0.2}
    split = pick.choice([*_SPLITS, {"kind": "leave_one_out"}] if "group" in dataset else _SPLITS)
    if "test" in dataset:
        dataset["test"], split = {"id": client.upload(new, as_written=True)["id"]}, {"kind": "test_set"}
    metrics = [
        name for name in Classification.metric_names if len(labels) == 2 or not METRICS[name].two_classes_only
    ]
    # Labels alone would hide a wrong score.
    metrics += ["roc_auc", "log_loss", "brier"] * 5
    metric = "cost" if "costs" in dataset else pick.choice([it for it in metrics if it != "cost"])
    spec = {
        "datasets": [dataset | {"id": client.upload(frame, as_written=True)["id"]}],
        "splits": [split | {"inner": pick.choice(_INNER)}],
        "models": [_model(pick, len(labels) == 2) | {"name": f"m{at}"} for at in range(4)],
        "metric": metric,
        "seed": seed,
    }
    return Case(frame, new, spec)


def _model(pick, is_binary):
    kind = pick.choice([*CLASSIFIERS, "knn", "knn", "external"])
    threshold = {"threshold": pick.choice([0.5, 0.3, "tune"])} if is_binary and pick.random() < 0.3 else {}
    if kind == "external":
        scores = is_binary and pick.random() < 0.6
        return {"kind": kind} | (
            {"score_column": "old"} | threshold if scores else {"prediction_column": "rule"}
        )
    steps = {name: values for name, values in _PREPROCESS.items() if pick.random() < 0.2}
    model = {"kind": kind, "params": _SMALL.get(kind, {})} | threshold
    if pick.random() < 0.35:
        return model | {
            "tune": _GRIDS.get(kind, {}) | {f"preprocess.{it}": steps[it] for it in list(steps)[:1]}
        }
    return model | {"preprocess": {name: pick.choice(values) for name, values in steps.items()}}


def _accepted(client, spec):
    """The spec without the models that planning refuses, or None if it refuses more than that."""
    try:
        client.plan(spec)
        return spec
    except Refusal as refusal:
        assert refusal.status == 422, refusal
        pointers = [fault.pointer.split("/") for fault in refusal.faults]
    refused = {int(it[2]) for it in pointers if it[1:2] == ["models"] and it[2:]}
    models = [it for at, it in enumerate(spec["models"]) if at not in refused]
    return _accepted(client, spec | {"models": models}) if refused and models else None
