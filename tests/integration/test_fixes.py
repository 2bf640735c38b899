"""A finding's `fix`, applied by a JSON Patch library, gives a spec that runs without that warning."""

import jsonpatch
import numpy as np
import pandas as pd
import pytest

from foldwise.findings.patches import apply_patch
from tests.harness.related_rows import days, noise, patients, with_copies

FIVE_FOLD = {"kind": "kfold", "folds": 5}
SWEEP = {"kind": "knn", "name": "k/~", "sweep": {"n_neighbors": [1, 3, 5]}}


def signal(rows=300, share=0.5, columns=6, strength=1.0):
    table = noise(rows, share, columns)
    return table.assign(
        x0=table.x0 + strength * (table.y == "yes"), x1=table.x1 + strength * (table.y == "yes")
    )


def with_twins():
    table = signal()
    p = (0.5 * (table.y == "yes") + np.random.default_rng(1).random(300) / 2).round(4)
    return table.assign(p=p, q=1 - p)


def with_gaps():
    table = signal()
    return table.assign(x2=table.x2.where(table.index % 4 > 0))


def copied_signal():
    """Its copies add no skill, so only duplicate_rows speaks of them."""
    table = signal(strength=6)
    return pd.concat([table, table[:60]])


# By id: the code, the table, the dataset's fields and the spec's.
CASES = {
    "patients": ("dependent_rows", patients(), {}, {}),
    "copies": ("dependent_rows", with_copies(), {}, {"models": [{"kind": "knn", "tune": {"p": [1, 2]}}]}),
    "time": ("dependent_rows", days(), {}, {}),
    "time beside time_series": ("dependent_rows", days(), {}, {"splits": ["time_series", "kfold"]}),
    "named groups": ("possible_groups", signal().assign(patient=np.arange(300) % 30), {}, {}),
    "duplicates": ("duplicate_rows", copied_signal(), {}, {}),
    "leak": ("target_leak", with_twins().drop(columns="q"), {"exclude": ["x5"]}, {}),
    "twins": ("target_leak", with_twins(), {}, {}),
    "shuffled time": ("time_order_ignored", days(), {"order_by": "day"}, {}),
    "a date as a feature": ("time_order_ignored", days(), {}, {"preprocess": {"dates": "parts"}}),
    "parts of no date": (
        "dates_unused",
        days(),
        {},
        {"models": [{"kind": "lda", "preprocess": {"dates": "parts"}}]},
    ),
    "holdout": ("small_test_set", signal(100), {}, {"splits": ["holdout"]}),
    "holdout beside kfold": ("small_test_set", signal(100), {}, {"splits": ["holdout", "kfold"]}),
    "dropped": ("rows_dropped", with_gaps(), {"missing": "drop_rows"}, {}),
    "unscaled": (
        "unscaled_distances",
        signal().assign(x3=lambda rows: 1000 * rows.x3),
        {},
        {"preprocess": {"scale": "none"}, "models": [SWEEP]},
    ),
    "wide": ("many_dimensions", signal(120, columns=200), {}, {"models": ["knn"]}),
    "wide after pca": (
        "many_dimensions",
        signal(200, columns=200),
        {},
        {"models": [{"kind": "knn", "preprocess": {"pca": 120}}]},
    ),
    "accuracy": (
        "accuracy_misleads",
        signal(share=0.1),
        {},
        {"metric": "accuracy", "metrics": [], "require": [{"model": "lda", "min": 0.5}]},
    ),
    "ignored class": (
        "class_never_predicted",
        noise(300, share=0.1),
        {},
        {"models": ["logistic_regression"]},
    ),
    "iterations": (
        "not_converged",
        signal(),
        {},
        {"models": [{"kind": "logistic_regression", "params": {"max_iter": 1}}]},
    ),
    "svm iterations": (
        "not_converged",
        signal(),
        {},
        {"models": [{"kind": "svm", "params": {"max_iter": 2}}]},
    ),
    "sweep": (
        "chosen_on_test",
        signal(),
        {},
        {
            "models": ["naive_bayes", SWEEP | {"tune": {"p": [1, 2]}}],
            "require": [{"model": "k/~(n_neighbors=3)", "min": 0.5}, {"model": "naive_bayes", "min": 0.5}],
        },
    ),
}


def make_spec(local, table, dataset, more, beside=()):
    datasets = [*beside, {"id": local.upload(table)["id"], "name": "own", "target": "y", **dataset}]
    return {"datasets": datasets, "splits": [FIVE_FOLD], "models": ["lda"], **more}


def find(experiment, code):
    return [each for each in experiment.table("findings") if (each["code"], each["dataset"]) == (code, "own")]


@pytest.mark.parametrize("is_second", [False, True], ids=["alone", "second dataset"])
@pytest.mark.parametrize(("code", "table", "dataset", "more"), CASES.values(), ids=CASES)
def test_the_fix_ends_the_warning(local, code, table, dataset, more, is_second):
    beside = [local.upload(signal(200, columns=table.shape[1]))["id"]] * is_second
    before = local.run(make_spec(local, table, dataset, more, beside))
    first, *_ = found = find(before, code)
    patched = jsonpatch.apply_patch(before["spec"], first["fix"])
    assert patched == apply_patch(before["spec"], first["fix"])
    assert all(each["fix"] for each in found)
    left = find(local.run(patched), code)
    # Accuracy still misleads, but no longer ranks.
    assert [each["severity"] for each in left] == ["info"] * (code == "accuracy_misleads")


def test_a_fix_in_time_leaves_other_datasets_shuffled(local):
    plan = local.plan(make_spec(local, days(), {}, {}, beside=["breast_cancer"]))
    [fix] = [each["fix"] for each in plan["findings"] if each["code"] == "dependent_rows"]
    folds = local.plan(jsonpatch.apply_patch(plan["spec"], fix))["folds"]
    assert [each["kind"] for each in folds] == ["kfold", "time_series"]


@pytest.mark.parametrize(
    ("field", "axis", "extended"),
    [
        ("tune", {"C": [1e-6, 1e-5, 1e-4]}, [1e-6, 1e-5, 1e-4, 1e-3]),
        ("sweep", {"C": {"from": 1e-6, "to": 1e-4, "count": 3, "log": True}}, [1e-6, 1e-5, 1e-4, 1e-3]),
    ],
)
def test_a_grid_is_extended_by_one_step(local, field, axis, extended):
    more = {"models": [{"kind": "logistic_regression", field: axis}], "metric": "log_loss"}
    before = local.run(make_spec(local, signal(), {}, more))
    [finding] = find(before, "best_at_grid_edge")
    after = local.run(jsonpatch.apply_patch(before["spec"], finding["fix"]))
    assert sorted(after["spec"]["models"][0][field]["C"]) == extended
    assert 1e-4 not in [each["evidence"]["value"] for each in find(after, "best_at_grid_edge")]


WITHOUT_FIX = {
    "more folds than groups": (
        "dependent_rows",
        patients(),
        {},
        {"splits": [{"kind": "kfold", "folds": 81}]},
    ),
    "too few columns are left": ("dependent_rows", patients(), {}, {"preprocess": {"select": 7}}),
    "a split cannot keep groups": (
        "possible_groups",
        signal().assign(patient=np.arange(300) % 30),
        {},
        {"splits": ["time_series"]},
    ),
    "the leak is the only feature": (
        "target_leak",
        signal().assign(z=lambda rows: rows.y),
        {"features": ["z"]},
        {"models": ["knn"]},
    ),
    "inner folds are too small": (
        "chosen_on_test",
        signal(100),
        {},
        {"models": [{"kind": "knn", "sweep": {"n_neighbors": [70, 75]}}]},
    ),
    "the setting is swept": (
        "class_never_predicted",
        noise(300, share=0.1),
        {},
        {"models": [{"kind": "logistic_regression", "sweep": {"class_weight": [None, "balanced"]}}]},
    ),
    "a class is rare in any split": ("small_test_set", signal(100, share=0.06), {}, {"splits": ["holdout"]}),
}


@pytest.mark.parametrize(("code", "table", "dataset", "more"), WITHOUT_FIX.values(), ids=WITHOUT_FIX)
def test_no_fix_is_given_that_cannot_work(local, code, table, dataset, more):
    [finding] = find(local.run(make_spec(local, table, dataset, more)), code)
    assert finding["fix"] is None


def test_advice_keeps_to_the_chosen_metric(local):
    experiment = local.run(make_spec(local, signal(share=0.1), {"costs": {"yes": {"no": 5}}}, {}))
    for code in ("class_imbalance", "accuracy_misleads"):
        [finding] = find(experiment, code)
        assert "cost" in finding["message"]
        assert "f1_macro" not in finding["message"]


def test_twins_are_one_leak_and_two_good_measurements_are_none(local):
    leaks = local.plan(make_spec(local, with_twins(), {}, {}))["findings"]
    assert sorted(each["evidence"]["column"] for each in leaks if each["code"] == "target_leak") == ["p", "q"]
    assert local.plan(make_spec(local, signal(strength=8), {}, {}))["findings"] == []
