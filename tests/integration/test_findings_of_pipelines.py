"""Findings stay true of a model with its own features, steps or search."""

import jsonpatch
import numpy as np
import pytest

from tests.harness.related_rows import patients
from tests.integration.test_findings import fitted, planned, spec_of, table  # noqa: F401

WITHOUT = {"kind": "lda", "name": "without", "exclude": ["late"]}


def leaking():
    return table().assign(late=lambda data: data.y.map({"yes": "paid", "no": "open"}))


def test_a_leak_is_told_of_the_models_that_use_it(planned):
    assert planned("target_leak", leaking(), models=[WITHOUT, "dummy"]) == []
    [found] = planned("target_leak", leaking(), models=[WITHOUT, "knn"])
    assert 'so the scores of "knn" may show a leak' in found["message"]


@pytest.mark.parametrize(
    ("code", "data", "column"), [("target_leak", leaking(), "late"), ("dependent_rows", patients(), "pid")]
)
def test_a_fix_takes_its_column_out_of_a_models_features(local, code, data, column):
    spec = spec_of(local, data, models=[{"kind": "knn", "features": ["x0", column]}])
    spec["datasets"] = [{"id": spec["datasets"][0], "target": "y"}]
    plan = local.plan(spec)
    [fix] = [each["fix"] for each in plan["findings"] if each["code"] == code]
    fixed = local.plan(jsonpatch.apply_patch(plan["spec"], fix))
    assert fixed["spec"]["models"][0]["features"] == ["x0"]
    assert [each for each in fixed["findings"] if each["code"] == code] == []


@pytest.mark.parametrize(
    ("code", "data"),
    [("unscaled_distances", table().assign(x2=lambda data: data.x2 * 1000)), ("many_dimensions", table(columns=150))],
)
def test_distances_are_those_of_the_models_own_columns(planned, code, data):
    models = ["knn", {"kind": "knn", "name": "narrow", "features": ["x0", "x1"]}]
    found = planned(code, data, models=models, preprocess={"scale": "none"})
    assert [each["model"] for each in found] == ["knn"]


def test_balanced_weights_are_offered_only_where_they_are_taken_and_would_help(fitted):
    models = [
        "logistic_regression",
        {"kind": "logistic_regression", "name": "calibrated", "calibrate": "sigmoid"},
        {"kind": "xgboost", "params": {"n_estimators": 1, "learning_rate": 0.01}},
    ]
    found = fitted("class_never_predicted", table(signal=0, share=0.1), models=models)
    offered = {each["model"]: bool(each["fix"]) for each in found}
    assert offered == {"logistic_regression": True, "calibrated": False, "xgboost": False}


def test_the_edge_of_an_automatic_search_can_be_extended(local):
    data = table(signal=0.3, columns=30).assign(y=lambda data: np.random.default_rng(1).normal(size=len(data)))
    experiment = local.run(spec_of(local, data, models=[{"kind": "ridge", "tune": "auto"}], metric="rmse"))
    [found] = [each for each in experiment.table("findings") if each["code"] == "best_at_grid_edge"]
    [model] = local.plan(jsonpatch.apply_patch(experiment["spec"], found["fix"]))["spec"]["models"]
    assert (model["search"], model["tune"]["alpha"][-2:]) == ("halving", [10_000, 100_000])


def test_a_drawn_range_is_not_replaced_by_its_draws(fitted):
    model = {"kind": "lasso", "tune": {"alpha": {"from": 0.1, "to": 0.5, "log": True}}, "draws": 4}
    data = table().assign(y=lambda data: data.x0 + data.x1)
    [found] = fitted("best_at_grid_edge", data, models=[model], metric="rmse")
    assert (found["evidence"]["end"], found["fix"]) == ("smallest", None)


def test_a_boosters_depth_without_limit_lies_beyond_the_largest(fitted):
    def find_ends(depths):
        params = {"n_estimators": 3, "min_child_samples": 1}
        model = {"kind": "lightgbm", "params": params, "sweep": {"max_depth": depths}}
        data = table(400).assign(y=lambda data: data.x0 + data.x1)
        return [each["evidence"]["end"] for each in fitted("best_at_grid_edge", data, models=[model], metric="rmse")]

    assert find_ends([1, 2, 5]) == ["largest"]
    assert find_ends([-1, 1, 2, 5]) == find_ends([-1, 1, 2]) == []
