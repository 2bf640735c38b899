"""A dry run says what a submission would do, and the resolved spec does it again."""

import numpy as np
import pytest

from tests.oracle.tables import mixed

TUNED = [{"kind": "knn", "tune": {"n_neighbors": [1, 3]}}]


@pytest.fixture(scope="module")
def upload(api):
    rows = np.arange(90)
    frame = mixed(classes=3).assign(n=rows, subject=[f"s{row // 6}_{row}" for row in rows], day=rows // 4)
    frame.loc[5, "target"] = np.nan
    return api.upload(frame)["id"]


def test_a_plan_has_the_sizes_fits_spec_and_findings_of_the_run_and_stores_nothing(api, upload):
    splits = ["holdout", {"kind": "kfold", "folds": 4, "repeats": 2, "inner": "holdout"}]
    spec = {"datasets": [upload], "splits": splits, "models": TUNED, "tags": {"dry": "run"}, "reuse": False}
    plan = api.plan(spec)
    assert api.all_items("/v1/experiments", tag="dry:run") == []
    assert {"identifier_column", "rows_dropped", "possible_groups"} <= {it["code"] for it in plan["findings"]}

    experiment = api.run(spec)
    assert plan["spec"] == experiment["spec"]
    *early, late = plan["findings"]
    assert early == experiment.table("findings")[: len(early)]
    assert late in experiment.table("findings")
    assert plan["fits"] == (1 * (2 * 5 + 1) + 1) + (8 * (2 * 1 + 1) + 8)
    assert experiment["progress"] == {"done": plan["fits"], "total": plan["fits"]}
    for sizes in plan["folds"]:
        cell = {"split": sizes["split"], "model": "knn"}
        folds, tested = experiment.table("folds", **cell), experiment.table("predictions", **cell)
        assert sizes["folds"] == len(folds)
        for side in ("n_train", "n_test"):
            assert sizes[side] == span([fold[side] for fold in folds])
        for label, of_class in sizes["classes"].items():
            places = [(row["repeat"], row["fold"]) for row in tested if row["actual"] == label]
            counts = [places.count((fold["repeat"], fold["fold"])) for fold in folds]
            assert of_class["test"] == span(counts)
            assert of_class["train"] == span([of_class["rows"] - count for count in counts])


def span(counts):
    return {"min": min(counts), "max": max(counts)}


def test_the_resolved_spec_resolves_to_itself_and_gives_the_same_numbers(api, upload):
    grouped = {"id": upload, "name": "grouped", "group": {"column": "subject", "before_last": "_"}}
    grouped |= {"labels": {"ant": "bee"}, "sample": {"rows": 70}, "id_column": "n", "missing": "drop_rows"}
    grouped["exclude"] = ["size", "flag"]
    models = [
        {"kind": "svm", "tune": {"C": {"from": 0.1, "to": 10, "count": 3, "log": True}}, "draws": 2},
        {"kind": "naive_bayes", "sweep": {"preprocess.scale": ["standard", "none"]}},
        {"kind": "decision_tree", "sweep": {"max_features": [1, 1.0]}},
        {"kind": "naive_bayes", "name": "plain"},
        "multinomial_nb",
    ]
    splits = [{"kind": "holdout", "inner": "holdout"}, {"kind": "kfold", "folds": 2}]
    first = api.run({"datasets": [grouped, "iris"], "splits": splits, "models": models, "seed": 3})
    again = api.run(first["spec"])
    assert again["spec"] == first["spec"]
    assert again.numbers() == first.numbers()
    assert {row["status"] for row in first.table("summary")} == {"succeeded"}


def test_the_resolved_spec_shows_the_defaults_that_differ_from_scikit_learn(api, upload):
    kinds = ["logistic_regression", "mlp", "qda", "naive_bayes", "multinomial_nb"]
    logistic, mlp, qda, gaussian, multinomial = api.plan({"datasets": [upload], "models": kinds})["spec"][
        "models"
    ]
    assert logistic["params"]["max_iter"] == mlp["params"]["max_iter"] == 1000
    assert (qda["params"]["solver"], qda["params"]["shrinkage"]) == ("eigen", 0.05)
    assert gaussian["params"] == {"var_smoothing": 0.1}
    assert multinomial["preprocess"]["scale"] == "minmax"


@pytest.mark.parametrize(("rows", "kind", "folds"), [(200, "leave_one_out", 200), (201, "kfold", 10)])
def test_auto_leaves_one_out_up_to_200_rows(api, rows, kind, folds):
    plan = api.plan({"datasets": [{"id": "digits", "sample": {"rows": rows}}], "splits": ["auto"]})
    assert [(it["split"], it["kind"], it["folds"]) for it in plan["folds"]] == [("auto", kind, folds)]
    assert plan["spec"]["splits"][0]["kind"] == kind


def test_auto_is_decided_for_each_dataset(api, upload):
    plan = api.plan({"datasets": ["iris", "digits", {"id": upload, "order_by": "day"}], "splits": ["auto"]})
    assert [sizes["kind"] for sizes in plan["folds"]] == ["leave_one_out", "kfold", "time_series"]
    assert api.plan(plan["spec"])["folds"] == plan["folds"]


@pytest.mark.parametrize(
    ("order_by", "splits"),
    [
        ("day", None),
        ("day", ["auto"]),
        (None, ["time_series"]),
        (None, [{"kind": "time_series", "inner": "auto"}]),
    ],
    ids=str,
)
def test_tuning_keeps_to_time_wherever_the_outer_split_does(api, upload, order_by, splits):
    spec = {"datasets": [{"id": upload, "order_by": order_by}], "splits": splits, "models": TUNED}
    [split] = api.plan(spec)["spec"]["splits"]
    assert split["kind"] == split["inner"]["kind"] == "time_series"


@pytest.mark.parametrize(
    ("kind", "name", "axis", "spelled"),
    [
        ("knn", "n_neighbors", {"from": 1, "to": 3}, "1 2 3"),
        ("knn", "n_neighbors", {"from": 1, "to": 10, "step": 4}, "1 5 9"),
        ("knn", "n_neighbors", {"from": 1, "to": 20, "count": 3, "log": True}, "1 4 20"),
        ("svm", "C", {"from": 0.1, "to": 0.3, "step": 0.1}, "0.1 0.2 0.3"),
        ("svm", "C", {"from": 0.01, "to": 100, "count": 5, "log": True}, "0.01 0.1 1 10 100"),
        ("svm", "C", {"from": 1, "to": 2, "count": 3}, "1 1.5 2"),
        ("decision_tree", "max_depth", [2, None], "2 null"),
        ("decision_tree", "max_features", [1, 1.0, "sqrt"], "1 1.0 sqrt"),
    ],
    ids=str,
)
def test_ranges_include_both_ends_and_name_their_models_as_typed(api, kind, name, axis, spelled):
    models = [{"kind": kind, "sweep": {name: axis}}]
    experiment = api.run({"datasets": ["iris"], "splits": ["holdout"], "models": models, "baseline": False})
    assert list(experiment.summary()) == [f"{kind}({name}={value})" for value in spelled.split()]
