"""Halving, "auto", continuous ranges, and a model's own features."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, uniform
from sklearn.model_selection import ParameterSampler

from foldwise.catalog.learners import LEARNERS
from tests.harness.bare import BarePython, scores_of_script
from tests.oracle.comparison import run_and_compare
from tests.oracle.tables import mixed, priced, with_weights

HALVED_KNN = {"kind": "knn", "search": "halving", "tune": {"n_neighbors": [1, 2, 4, 7, 11], "p": [1, 2]}}
HALVED_RIDGE = {"kind": "ridge", "search": "halving", "tune": {"alpha": [1000, 100, 10, 1, 0.01]}}
HOLDOUT = [{"kind": "holdout", "inner": {"kind": "kfold", "folds": 4}}]


@pytest.mark.parametrize(
    "inner",
    [{"kind": "kfold", "folds": 4}, {"kind": "kfold", "folds": 2, "repeats": 2}, {"kind": "holdout"}],
    ids=["kfold", "repeated", "holdout"],
)
def test_halving_equals_the_oracle(local, inner):
    splits = [{"kind": "holdout", "inner": inner}]
    run_and_compare(local, mixed(), models=[HALVED_KNN], splits=splits, metric="brier", metrics=["brier"])


@pytest.mark.parametrize("inner", ["leave_one_out", "time_series"])
def test_halving_of_a_weighted_regression_equals_the_oracle(local, inner):
    dataset, splits = {"task": "regression", "weight": "w"}, [{"kind": "holdout", "inner": {"kind": inner}}]
    run_and_compare(
        local, with_weights(priced(24)), dataset, models=[HALVED_RIDGE], splits=splits, metrics=["rmse"]
    )


def test_a_candidate_that_fails_is_dropped(local):
    model = {"kind": "knn", "search": "halving", "tune": {"n_neighbors": [500, 1, 5]}}
    rows = local.run({"datasets": ["iris"], "splits": HOLDOUT, "models": [model]}).table("candidates")
    assert [(row["inner_folds"], bool(row["error"])) for row in rows] == [(0, True), (4, False), (4, False)]


def test_auto_is_written_out_without_what_the_model_fixes(local):
    models = [{"kind": "svm", "tune": "auto", "params": {"gamma": 0.1}}, {"kind": "dummy", "tune": "auto"}]
    planned = local.plan({"datasets": ["iris"], "splits": HOLDOUT, "models": models, "baseline": False})
    svm, dummy = planned["spec"]["models"]
    assert (svm["tune"], svm["search"]) == ({"C": [0.3, 1, 10, 100]}, "halving")
    assert "C" not in svm["params"] and (dummy["tune"], dummy["search"]) == ({}, None)
    assert planned["fits"] == (4 + 2 + 2 + 2) + 1 + 1
    assert local.plan(planned["spec"])["spec"] == planned["spec"]


@pytest.mark.parametrize(("task", "dataset"), [("classification", "iris"), ("regression", "diabetes")])
def test_every_space_holds_only_values_that_a_spec_may_name(local, task, dataset):
    models = [{"kind": kind, "tune": "auto"} for kind in LEARNERS[task]]
    spec = local.plan({"datasets": [{"id": dataset, "task": task}], "models": models})["spec"]
    assert local.plan(spec)["spec"] == spec
    assert {model["kind"] for model in spec["models"] if not model["tune"]} <= {
        "dummy",
        "lda",
        "linear_regression",
    }


def test_continuous_ranges_are_drawn_as_scikit_learn_draws_them(local):
    tune = {"C": {"from": 0.01, "to": 100, "log": True}, "coef0": {"from": 0.5, "to": 2}, "degree": [2, 3]}
    model = {"kind": "svm", "params": {"kernel": "poly"}, "tune": tune, "draws": 4}
    rows = local.run({"datasets": ["iris"], "splits": HOLDOUT, "models": [model], "seed": 3}).table(
        "candidates"
    )
    space = {"C": loguniform(0.01, 100), "coef0": uniform(0.5, 1.5), "degree": [2, 3]}
    assert [row["params"] for row in rows] == list(ParameterSampler(space, 4, random_state=3))


def test_a_continuous_range_of_whole_numbers_is_rounded_and_needs_draws(local):
    model = {"kind": "knn", "tune": {"n_neighbors": {"from": 1, "to": 40, "log": True}}}
    spec = {"datasets": ["iris"], "splits": HOLDOUT, "models": [model | {"draws": 12}]}
    drawn = [row["params"]["n_neighbors"] for row in local.run(spec).table("candidates")]
    assert len(set(drawn)) == len(drawn) > 5 and set(drawn) <= set(range(1, 41))
    assert "`draws`" in local.refusal(spec | {"models": [model]})["/models/0/tune/n_neighbors"]


OWN_FEATURES = [
    {"kind": "logistic_regression"},
    {"kind": "logistic_regression", "name": "without size", "exclude": ["size"]},
    {"kind": "knn", "features": ["colour", "noise"], "tune": {"n_neighbors": [1, 5]}},
]


def test_a_model_with_its_own_features_has_the_rows_and_folds_of_the_others(local):
    run_and_compare(
        local, mixed(), {"missing": "drop_rows"}, models=OWN_FEATURES, splits=HOLDOUT, metrics=["brier"]
    )


def test_leaving_out_a_column_gets_a_verdict_and_hides_no_leak(local):
    frame = mixed(300)
    frame["size"] = (frame["target"] == "bee") * 5 + np.random.default_rng(0).normal(0, 0.1, 300)
    models, diagnostics = OWN_FEATURES[1::-1], ["importance", "projection", "final_model"]
    experiment = local.run(
        {"datasets": [local.upload(frame)["id"]], "models": models, "diagnostics": diagnostics}
    )
    assert experiment.table("comparisons", model="without size")[0]["verdict"] == "worse"
    assert "target_leak" in {finding["code"] for finding in experiment.table("findings")}
    assert {row["status"] for row in experiment.table("diagnostics")} == {"succeeded"}
    features = {row["feature"] for row in experiment.table("importances", model="without size")}
    assert features == {"colour", "flag", "weight", "noise"}


@pytest.mark.parametrize(
    ("own", "pointer", "words"),
    [
        ({"exclude": ["siez"]}, "/models/0/exclude/0", 'Did you mean "size"'),
        ({"features": ["target"]}, "/models/0/features/0", "not among the dataset's `features`"),
        ({"features": ["size"], "exclude": ["size"]}, "/models/0/exclude", "No feature"),
    ],
)
def test_features_that_a_model_cannot_have_are_refused(local, own, pointer, words):
    spec = {"datasets": [local.upload(mixed())["id"]], "models": [{"kind": "lda"} | own]}
    assert words in local.refusal(spec)[pointer]


@pytest.mark.slow
def test_the_script_repeats_them(local, tmp_path):
    drawn = {"tune": {"C": {"from": 0.001, "to": 10, "log": True}}, "draws": 5, "search": "halving"}
    models = [
        *OWN_FEATURES[1:],
        HALVED_KNN | {"name": "halved"},
        {"kind": "logistic_regression", "threshold": "tune"} | drawn,
    ]
    dataset = {"id": local.upload(mixed())["id"], "missing": "drop_rows"}
    experiment = local.run({"datasets": [dataset], "splits": HOLDOUT, "models": models})
    printed, served = scores_of_script(experiment, BarePython(tmp_path, "scikit-learn", "pyarrow"))
    assert printed == served


def test_a_test_part_of_one_class_makes_halving_a_grid(local):
    frame = mixed(120).assign(day=range(120))
    frame.loc[10:40, "target"] = "ant"
    model = {"kind": "decision_tree", "search": "halving", "tune": {"max_depth": [1, 2, 4, 8]}}
    splits = [{"kind": "time_series", "folds": 2}]
    dataset = {"id": local.upload(frame)["id"], "order_by": "day"}
    experiment = local.run({"datasets": [dataset], "splits": splits, "models": [model], "metric": "f1"})
    assert {row["inner_folds"] for row in experiment.table("candidates")} == {5}


@pytest.mark.slow
def test_a_dropped_candidate_wins_if_the_last_ones_fail(local, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    frame = pd.DataFrame(
        {"x": x, "target": x + 3 * random.normal(size=200), "part": [0] * 40 + [1] * 130 + [2] * 30}
    )
    model = {"kind": "knn", "search": "halving", "tune": {"n_neighbors": [1, 2, 45, 50]}}
    splits = [
        {
            "kind": "predefined",
            "column": "part",
            "test": [2],
            "inner": {"kind": "predefined", "column": "part"},
        }
    ]
    dataset = {"id": local.upload(frame)["id"], "task": "regression"}
    experiment = local.run({"datasets": [dataset], "splits": splits, "models": [model]})
    rows = experiment.table("candidates")
    assert [(row["selected"], bool(row["error"])) for row in rows] == [
        (False, False),
        (True, False),
        *[(False, True)] * 2,
    ]
    printed, served = scores_of_script(experiment, BarePython(tmp_path, "scikit-learn", "pyarrow"))
    assert printed == served


def test_a_tie_is_no_edge_of_the_grid(local):
    model = {"kind": "decision_tree", "tune": {"max_depth": [30, 40, 50]}}
    findings = local.run({"datasets": ["iris"], "splits": HOLDOUT, "models": [model]}).table("findings")
    assert "best_at_grid_edge" not in {finding["code"] for finding in findings}


def test_a_model_cannot_exclude_a_date_that_no_model_uses(local):
    frame = mixed().assign(day=pd.date_range("2024-01-01", periods=90))
    spec = {"datasets": [local.upload(frame)["id"]], "models": [{"kind": "lda", "exclude": ["day"]}]}
    assert "is no feature, because it holds dates" in local.refusal(spec)["/models/0/exclude/0"]
