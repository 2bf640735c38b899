"""Each finding is raised where it should be, and not in the nearest case where it should not."""

import re
from pathlib import Path

import jsonpatch
import numpy as np
import pandas as pd
import pytest

from foldwise.findings.registry import CHECKS
from tests.harness.related_rows import patients


def table(rows=200, signal=2.0, share=0.5, columns=3):
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(rows) < rows * share)
    x = random.normal(size=(rows, columns)) + signal * y[:, None] / np.sqrt(columns)
    return pd.DataFrame(x).add_prefix("x").assign(y=np.where(y, "yes", "no"))


def spec_of(client, data, **more):
    dataset = data if isinstance(data, str) else client.upload(data)["id"]
    return {"datasets": [dataset], "models": ["lda"], "splits": [{"kind": "kfold", "folds": 5}], **more}


@pytest.fixture
def planned(local):
    return lambda code, data, **more: [
        it for it in local.plan(spec_of(local, data, **more))["findings"] if it["code"] == code
    ]


@pytest.fixture
def fitted(local):
    return lambda code, data, **more: [
        it for it in local.run(spec_of(local, data, **more)).table("findings") if it["code"] == code
    ]


def test_every_code_has_an_entry_in_the_docs():
    page = (Path(__file__).parents[2] / "docs/reference/findings.md").read_text()
    assert sorted(re.findall(r"^### `(\w+)`", page, re.MULTILINE)) == sorted(CHECKS)


def test_logistic_regression_on_wine_raises_nothing(local):
    experiment = local.run({"datasets": ["wine"], "models": ["logistic_regression"]})
    assert experiment.table("findings") == []
    assert experiment["conclusion"].endswith("No finding raises an alarm.")


def test_a_plan_gives_the_findings_that_its_experiment_will(local):
    data = table(share=0.1).assign(refund=lambda it: it.y.map({"yes": "paid", "no": "none"}))
    spec = spec_of(local, pd.concat([data, data[:40]]), splits=["holdout", "kfold"])
    before, experiment = local.plan(spec)["findings"], local.run(spec)
    assert {it["code"] for it in before} == {
        "target_leak",
        "duplicate_rows",
        "class_imbalance",
        "small_test_set",
    }
    assert [experiment.table("findings").count(it) for it in before] == [1] * len(before)
    assert experiment["conclusion"].startswith('Critical finding target_leak: "refund" restates the target')


LEAKS = {
    "category": lambda yes, random: np.where(yes, "a", "b"),
    "many categories": lambda yes, random: [f"c{it}" for it in random.integers(6, size=len(yes)) * 2 + yes],
    "threshold": lambda yes, random: yes + random.random(len(yes)),
    "nearly": lambda yes, random: (yes ^ (np.arange(len(yes)) % 50 == 0)) + random.random(len(yes)),
    "gaps": lambda yes, random: np.where(yes, random.random(len(yes)), np.nan),
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
@pytest.mark.parametrize(("rows", "share"), [(200, 0.5), (5000, 0.05)])
def test_target_leak_names_the_column(planned, leak, rows, share):
    data = table(rows, share=share)
    [found] = planned(
        "target_leak", data.assign(late=leak((data.y == "yes").to_numpy(), np.random.default_rng(1)))
    )
    assert (found["evidence"]["column"], found["severity"]) == ("late", "critical")


@pytest.mark.parametrize(
    "data",
    [
        "iris",
        "breast_cancer",
        table(signal=20),
        table(24, signal=0, columns=2000),
        table()
        .sort_values("y")
        .assign(town=[f"t{it}" for it in np.random.default_rng(0).integers(120, size=200)]),
        table(share=0.02).assign(flag=np.arange(200) == 0),
    ],
    ids=["iris", "breast_cancer", "all columns separate", "wide noise", "sorted, many values", "rare class"],
)
def test_no_target_leak(planned, data):
    assert planned("target_leak", data) == []


@pytest.mark.parametrize("split", ["holdout", "kfold", "leave_one_out"])
def test_duplicate_rows_gives_the_share_of_test_rows(local, split):
    data = table(60).assign(kind=["a", None, "b"] * 20)
    data = pd.concat([data, data[:20]], ignore_index=True)
    experiment = local.run(spec_of(local, data, splits=[split]))
    tested = pd.DataFrame(experiment.table("predictions", model="lda")).set_index("row").fold
    twins = {row: (row + 60) % 120 for row in [*range(20), *range(60, 80)]}
    share = np.mean([row in twins and tested.get(twins[row]) != fold for row, fold in tested.items()])
    [found] = [it for it in experiment.table("findings") if it["code"] == "duplicate_rows"]
    assert (found["evidence"]["share"], found["severity"]) == (pytest.approx(share), "warning")


def test_no_duplicate_rows_when_copies_stay_in_one_group(local, planned):
    data = table(60).assign(case=np.arange(60))
    assert planned("duplicate_rows", data) == []
    dataset = {"id": local.upload(pd.concat([data, data]))["id"], "group": "case"}
    assert planned("duplicate_rows", "", datasets=[dataset]) == []


def test_rows_that_are_bound_to_look_alike_are_no_alarm(planned):
    data = table().round(0)
    assert [it["severity"] for it in planned("duplicate_rows", data)] == ["info"]


def test_class_imbalance(planned):
    [found] = planned("class_imbalance", table(share=0.1))
    assert found["evidence"] == {"largest": "no", "rarest": "yes", "ratio": 9, "share": 0.9}
    assert planned("class_imbalance", table(share=0.3)) == []


def test_small_test_set(planned):
    assert planned("small_test_set", table(100), splits=["holdout"])[0]["evidence"]["rows"] == 30
    assert planned("small_test_set", table(400, share=0.05), splits=["holdout"])[0]["evidence"][
        "classes"
    ] == {"yes": 6}
    assert (
        planned("small_test_set", table(30), splits=[{"kind": "kfold", "repeats": 9}])[0]["evidence"]["rows"]
        == 30
    )
    assert planned("small_test_set", table(100), splits=["leave_one_out"]) == []


def test_unequal_tuning(planned):
    tuned = {"kind": "knn", "tune": {"n_neighbors": [1, 3]}}
    assert planned("unequal_tuning", "iris", models=[tuned, "lda"])[0]["evidence"]["untuned"] == ["lda"]
    assert planned("unequal_tuning", "iris", models=[tuned]) == []


def test_unscaled_distances(planned):
    raw = {"preprocess": {"scale": "none"}, "models": ["knn", "decision_tree"]}
    [found] = planned("unscaled_distances", "wine", **raw)
    assert (found["model"], found["evidence"]["column"]) == ("knn", "proline")
    assert planned("unscaled_distances", "iris", **raw) == []
    assert planned("unscaled_distances", "wine", models=["knn"]) == []


def test_many_dimensions(planned):
    models = ["knn", {"kind": "knn", "name": "few", "preprocess": {"pca": 5}}, "decision_tree"]
    assert [it["model"] for it in planned("many_dimensions", table(60, columns=300), models=models)] == [
        "knn"
    ]
    assert planned("many_dimensions", "digits", models=models) == []


def test_a_count_of_a_word_is_no_group(planned):
    assert planned("possible_groups", table().assign(patient=np.arange(200) % 20))
    assert planned("possible_groups", table().assign(patient=np.maximum(np.arange(200) - 180, 0))) == []


def test_no_better_than_baseline(fitted):
    [found] = fitted("no_better_than_baseline", table(1000, signal=0))
    assert (found["model"], found["severity"]) == ("lda", "critical")
    assert fitted("no_better_than_baseline", table()) == []


@pytest.mark.parametrize(("signal", "severity"), [(1.0, "warning"), (0.0, "critical")])
def test_a_tiny_class_does_not_make_plain_skill_on_the_others_a_critical_finding(fitted, signal, severity):
    data = table(1000, signal=signal)
    data.loc[:2, "y"] = "seldom"
    [found] = fitted("no_better_than_baseline", data, metrics=[])
    assert found["severity"] == severity
    assert ("smallest classes" in found["message"]) == bool(signal)


def test_accuracy_misleads(fitted):
    [found] = fitted("accuracy_misleads", table(400, signal=1, share=0.1), metric="accuracy")
    assert (found["evidence"]["largest_class"], found["severity"]) == ("no", "warning")
    assert fitted("accuracy_misleads", table(400, signal=5, share=0.1)) == []


def test_class_never_predicted(fitted):
    [found] = fitted("class_never_predicted", table(400, signal=0, share=0.05))
    assert (found["model"], found["evidence"]) == ("lda", {"classes": {"yes": 20}})
    assert fitted("class_never_predicted", table(400, signal=4, share=0.05)) == []


@pytest.mark.parametrize(("metric", "severity"), [("f1_macro", "warning"), ("average_precision", "info")])
def test_a_class_never_predicted_is_an_alarm_only_under_a_metric_of_labels(fitted, metric, severity):
    [found] = fitted("class_never_predicted", table(400, signal=0, share=0.05), metric=metric)
    assert found["severity"] == severity
    assert "merge" not in found["message"]


@pytest.mark.parametrize("labels", [["no"], ["no", "maybe"]])
def test_rare_class_counts_groups_and_advises_a_merge_only_of_three_classes(local, labels):
    site = np.arange(200) // 10
    data = table().assign(site=site, y=np.where(site < 3, "yes", np.resize(labels, 200)))
    spec = spec_of(local, "") | {"datasets": [{"id": local.upload(data)["id"], "group": "site"}]}
    [message] = (own["message"] for own in local.plan(spec)["findings"] if own["code"] == "rare_class")
    assert "30" in message and "3 of the groups" in message
    assert ("merge" in message) == (len(labels) > 1)


def test_overfit_does_not_advise_raising_a_loss(fitted):
    [found] = fitted("overfit", table(signal=1), models=["decision_tree"], metric="log_loss")
    assert found["message"].endswith("may improve it.")


def test_overfit_says_when_a_training_score_means_nothing(fitted):
    models = ["decision_tree", {"kind": "knn", "tune": {"weights": ["distance"]}}, "lda"]
    found = fitted("overfit", table(signal=1), models=models)
    assert {it["model"]: "means nothing" in it["message"] for it in found} == {
        "decision_tree": False,
        "knn": True,
    }
    assert fitted("overfit", table(signal=1), models=models, train_scores=False) == []


def test_split_changes_winner_between_repeats(fitted):
    more = {"models": ["lda", "knn"], "splits": [{"kind": "holdout", "repeats": 10}]}
    [found] = fitted("split_changes_winner", table(100), **more)
    assert (sorted(found["evidence"]["wins"]), sum(found["evidence"]["wins"].values())) == (
        ["knn", "lda"],
        10,
    )
    assert fitted("split_changes_winner", table(100, signal=20), **more) == []


def test_chosen_on_test(fitted):
    grid = {"n_neighbors": [1, 31]}
    [found] = fitted("chosen_on_test", table(signal=1), models=[{"kind": "knn", "sweep": grid}])
    assert found["model"] == "knn(n_neighbors=31)"
    assert "`tune`" in found["message"]
    assert fitted("chosen_on_test", table(signal=1), models=[{"kind": "knn", "tune": grid}]) == []


@pytest.mark.parametrize("how", ["tune", "sweep"])
def test_best_at_grid_edge_only_where_the_range_could_go_on(fitted, how):
    def edges(kind, **grid):
        found = fitted("best_at_grid_edge", "digits", models=[{"kind": kind, how: grid}], splits=["holdout"])
        return [it["evidence"] for it in found]

    assert edges("decision_tree", max_depth=[1, 2, 3]) == [
        {"parameter": "max_depth", "value": 3, "end": "largest"}
    ]
    assert edges("decision_tree", max_depth=[1, 2, None]) == []
    assert edges("knn", n_neighbors=[1, 200, 400]) == []


def test_not_converged(fitted):
    models = [{"kind": "logistic_regression", "sweep": {"max_iter": [1, 1000]}}]
    [found] = fitted("not_converged", "wine", models=models)
    assert (found["model"], found["evidence"]) == ("logistic_regression(max_iter=1)", {"fits": 5, "of": 5})


def test_unstable_fold_names_the_fold_that_costs_a_model_its_rank(fitted):
    data = table(300, signal=3).assign(part=np.arange(300) % 5)
    # An echo of the class misleads whoever trusts it in one part.
    echo = (data.y == "yes") + np.random.default_rng(1).normal(0, 0.2, 300)
    more = {
        "splits": [{"kind": "predefined", "column": "part"}],
        "models": [
            "naive_bayes",
            {"kind": "external", "name": "echo", "score_column": "echo", "threshold": 0.5},
        ],
    }
    [found] = fitted("unstable_fold", data.assign(echo=echo.where(data.part != 2, 1 - echo)), **more)
    assert (found["model"], found["evidence"]["fold"]) == ("echo", 2)
    assert "naive_bayes" in found["evidence"]["rivals"]
    assert fitted("unstable_fold", data.assign(echo=echo), **more) == []
    assert fitted("unstable_fold", table(signal=0), models=["lda", "knn", "decision_tree"]) == []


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
    [
        ("unscaled_distances", table().assign(x2=lambda data: data.x2 * 1000)),
        ("many_dimensions", table(columns=150)),
    ],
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
    data = table(signal=0.3, columns=30).assign(
        y=lambda data: np.random.default_rng(1).normal(size=len(data))
    )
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
        return [
            each["evidence"]["end"]
            for each in fitted("best_at_grid_edge", data, models=[model], metric="rmse")
        ]

    assert find_ends([1, 2, 5]) == ["largest"]
    assert find_ends([-1, 1, 2, 5]) == find_ends([-1, 1, 2]) == []
