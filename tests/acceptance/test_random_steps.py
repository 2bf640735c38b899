"""On small awkward tables, the engine and the script agree for any mix of steps, in their failures too."""

import json
import os
import random
import warnings

import pytest
from threadpoolctl import threadpool_limits

from foldwise.refusal import Refusal
from tests.acceptance.random_experiments import awkward
from tests.harness.bare import ThisPython, scores_of_script

_FEATURES = ("size", "flag", "sparse", "colour", "zone", "answer", "day", "note")
_KINDS = {
    "logistic_regression": {},
    "linear_svm": {"class_weight": {"bee": 3}},
    "naive_bayes": {},
    "decision_tree": {},
    "gradient_boosting": {"max_iter": 3, "min_samples_leaf": 2, "max_bins": 3},
    "lightgbm": {"n_estimators": 3, "min_child_samples": 2},
    "xgboost": {"n_estimators": 3, "class_weight": {"ant": 2}},
}
_STEPS = {
    "encode": ["target", "ordinal", "native"],
    "impute": ["none", "mean"],
    "dates": ["parts"],
    "resample": ["smote", "over", "under"],
}
_SPLITS = [{"kind": "kfold", "folds": 3}, {"kind": "time_series", "folds": 2}, {"kind": "holdout"}]


def draw_spec(local, pick, seed):
    frame = awkward(pick.randint(24, 45), ["ant", "bee", "cat"][: pick.choice([2, 3])], seed)
    frame = frame.drop(index=frame.index[frame["target"] == "bee"][pick.choice([1, 2, 6, 45]) :])
    frame["note"] = (frame["answer"] + " " + frame["visit"]).where(frame["count"] > 0)
    features = pick.sample(_FEATURES, pick.choice([1, 2, 4, 8]))
    roles = {
        "group": {"column": "visit", "before_last": "_"},
        "order_by": "day",
        "weight": "old",
        "categorical": ["zone"],
    }
    dataset = {"id": local.upload(frame)["id"], "features": features, "text": ["note"]}
    dataset |= {name: value for name, value in roles.items() if pick.random() < 0.3}
    kind = pick.choice([*_KINDS])
    model = {
        "kind": kind,
        "params": _KINDS[kind],
        "preprocess": {name: pick.choice(values) for name, values in _STEPS.items() if pick.random() < 0.6},
        "calibrate": pick.choice([None, None, "sigmoid", "isotonic"]),
    }
    return {"datasets": [dataset], "splits": [pick.choice(_SPLITS)], "models": [model], "metric": "roc_auc"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300 if os.environ.get("FOLDWISE_TEST_THOROUGH") else 12))
def test_a_random_pipeline_is_reproduced(local, seed, tmp_path, monkeypatch, capsys):
    pick = random.Random(seed)
    while True:
        try:
            local.plan(spec := draw_spec(local, pick, seed))
            break
        except Refusal:
            continue
    experiment = local.run(spec, status=None)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        printed, served = scores_of_script(experiment, ThisPython(tmp_path, monkeypatch, capsys))
    assert printed == served, json.dumps(spec)
