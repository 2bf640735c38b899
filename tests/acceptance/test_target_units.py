"""Trees learn a target in any unit, although their libraries take some for constant."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from tests.harness.bare import ThisPython, scores_of_script

FEW = {"n_estimators": 20}
TREES = [
    {"kind": "decision_tree", "params": {"max_depth": 5}},
    *(
        {"kind": kind, "params": FEW}
        for kind in ("random_forest", "extra_trees", "adaboost", "lightgbm", "xgboost")
    ),
    {"kind": "gradient_boosting", "params": {"max_iter": 20}},
]


def curved(unit=1.0, start=0.0):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"])
    return frame.assign(target=start + unit * (frame["a"].abs() + frame["b"] + 0.3 * random.normal(size=400)))


def run(local, frame, models, **fields):
    dataset = {"id": local.upload(frame)["id"], "task": "regression"}
    spec = {
        "datasets": [dataset],
        "splits": [{"kind": "kfold", "folds": 3}],
        "models": models,
        "metric": "r2",
    }
    return local.run(spec | fields)


def scores(experiment):
    return {name: row["test"]["r2"]["value"] for name, row in experiment.summary().items()}


def codes(experiment):
    return {finding["code"] for finding in experiment.table("findings")}


@pytest.mark.parametrize(("unit", "start"), [(1e-4, 0), (1e-9, 0), (1e-20, 0), (1e25, 0), (1, 1e9)])
def test_trees_score_alike_in_any_unit_and_from_any_start(local, unit, start):
    usual, extreme = run(local, curved(), TREES), run(local, curved(unit, start), TREES)
    # Rounding turns a few tied splits.
    assert scores(extreme) == pytest.approx(scores(usual), abs=0.01)
    assert codes(extreme) == codes(usual)


def test_the_report_and_the_script_show_that_the_target_was_standardised(
    local, tmp_path, monkeypatch, capsys
):
    experiment = run(local, curved(1e-9), TREES)
    assert experiment.report().count("on the standardised target") == 5
    printed, served = scores_of_script(experiment, ThisPython(tmp_path, monkeypatch, capsys))
    assert printed == served


@pytest.mark.parametrize(
    ("unit", "params", "is_standardised"),
    [
        (0.1, {}, False),
        (1e-3, {}, True),
        (1e-3, {"gamma": 1e-5}, False),
        (1e-3, {"objective": "reg:tweedie"}, False),
    ],
)
def test_only_a_target_that_needs_it_and_allows_it_is_standardised(local, unit, params, is_standardised):
    frame, plain = curved(unit, 10 * unit), XGBRegressor(**FEW, **params, n_jobs=1)
    if is_standardised:
        in_64_bits = TransformedTargetRegressor(plain, func=np.asarray, inverse_func=np.float64)
        plain = TransformedTargetRegressor(in_64_bits, transformer=StandardScaler())
    folds = KFold(3, shuffle=True, random_state=42)
    expected = cross_val_score(plain, frame[["a", "b"]], frame["target"], cv=folds).mean()
    served = scores(run(local, frame, [{"kind": "xgboost", "params": FEW | params}]))
    assert served["xgboost"] == pytest.approx(expected, abs=1e-9)


def test_the_final_model_turns_a_standardised_target_back(local):
    frame = curved(start=1e9)
    experiment = run(local, frame, [{"kind": "xgboost", "params": FEW}], diagnostics=["final_model"])
    [item] = experiment.table("models")
    file = local.final_model(item)
    model = skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))
    assert np.abs(model.predict(frame) - frame["target"]).mean() < 0.3
