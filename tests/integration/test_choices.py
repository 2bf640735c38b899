"""What Foldwise chooses where a spec names no models, split or metric."""

import numpy as np
import pandas as pd
import pytest

from tests.harness.defaults import BY_DEFAULT, FIVE_MODELS

SEVEN = [*FIVE_MODELS, "random_forest", "gradient_boosting"]
COSTS = {"costs": {"yes": {"no": 5}}}


def make_table(rows, positives=None, columns=1, **more):
    """Independent rows of noise. Half are of the class "yes", unless `positives` counts them."""
    random = np.random.default_rng(0)
    is_positive = random.permutation(rows) < (rows // 2 if positives is None else positives)
    features = pd.DataFrame(random.normal(size=(rows, columns)).round(5)).add_prefix("x")
    return features.assign(target=np.where(is_positive, "yes", "no"), **more)


@pytest.fixture
def plan(local):
    def plan(*tables, dataset=None, **fields):
        datasets = [
            {"id": local.upload(table)["id"], "name": f"table {position}", **(dataset or {})}
            for position, table in enumerate(tables)
        ]
        return local.plan(BY_DEFAULT | {"datasets": datasets} | fields)

    return plan


def kinds(plan):
    return [model["kind"] for model in plan["spec"]["models"]]


def split(plan):
    [only] = plan["spec"]["splits"]
    return only["name"], only.get("folds"), only.get("repeats")


def thresholds(plan):
    return {model["threshold"] for model in plan["spec"]["models"]}


def slow(plan):
    return [finding for finding in plan["findings"] if finding["code"] == "slow_model"]


def test_a_small_table_gets_seven_models_and_five_repeats(plan):
    small = plan(make_table(200))
    assert (kinds(small), split(small), small["spec"]["metric"]) == (SEVEN, ("kfold", 10, 5), "f1_macro")
    assert (small["fits"], thresholds(small), slow(small)) == (8 * 50, {None}, [])


@pytest.mark.parametrize(("rows", "repeats"), [(1000, 5), (1001, 3), (5000, 3), (5001, 1)])
def test_repeats_fall_as_rows_grow(plan, rows, repeats):
    assert split(plan(make_table(rows))) == ("kfold", 10, repeats)


def test_the_largest_table_decides_the_repeats_and_the_models_do_not(plan):
    assert split(plan(make_table(100), make_table(2000), models=["dummy"])) == ("kfold", 10, 3)


def test_a_small_table_that_is_slow_to_fit_gets_one_pass(plan):
    assert split(plan(make_table(200, columns=500).assign(target=np.arange(200) % 20))) == ("kfold", 10, 1)


@pytest.mark.parametrize(("groups", "expected"), [(2, (2, 1)), (6, (6, 1)), (10, (10, 1)), (30, (10, 5))])
def test_few_groups_get_as_many_folds_as_work_and_no_equal_repeats(plan, groups, expected):
    table = make_table(120, site=np.arange(120) % groups)
    assert split(plan(table, dataset={"group": "site"})) == ("kfold", *expected)


def test_a_very_large_table_gets_one_holdout_and_no_svm(plan):
    large = plan(make_table(200_000))
    assert split(large) == ("holdout", None, 1)
    assert kinds(large) == [kind for kind in SEVEN if kind != "svm"]
    [finding] = slow(large)
    assert (finding["severity"], finding["evidence"]["left_out"]) == ("info", "svm")
    assert f"roughly {finding['evidence']['seconds'] / 60:.0f} minutes" in finding["message"]


def test_one_holdout_is_too_little_for_a_rare_class_or_few_groups(plan):
    assert split(plan(make_table(100_001, positives=999))) == ("kfold", 10, 1)
    grouped = make_table(100_001, site=np.arange(100_001) % 200)
    assert split(plan(grouped, dataset={"group": "site"})) == ("kfold", 10, 1)


def test_the_split_decides_what_is_too_slow_and_a_required_model_stays(plan):
    table, each_row = make_table(5000, columns=30), {"splits": ["leave_one_out"]}
    assert kinds(plan(table)) == SEVEN
    assert "svm" not in kinds(plan(table, **each_row))
    assert "svm" in kinds(plan(table, **each_row, require=[{"model": "svm", "min": 0.5}]))


@pytest.mark.slow
def test_all_of_covertype_gets_one_holdout_without_svm_and_knn(plan, data):
    whole = plan(data / "covertype.csv.gz", dataset={"target": "Cover_Type"})
    assert split(whole) == ("holdout", None, 1)
    assert [finding["evidence"].get("left_out") for finding in slow(whole)] == ["svm", "knn"]


def test_named_work_is_obeyed_and_hours_of_it_get_a_warning_with_a_fix(plan, local):
    asked = plan(
        make_table(100_001), models=["naive_bayes", {"kind": "svm", "tune": {"C": [1, 10]}}], splits=["kfold"]
    )
    assert (kinds(asked), split(asked)) == (["naive_bayes", "svm"], ("kfold", 10, 1))
    [finding] = slow(asked)
    assert (finding["severity"], finding["evidence"]["slowest"]) == ("warning", "svm")
    [operation] = finding["fix"]
    assert operation["path"] == "/datasets/0/sample"
    asked["spec"]["datasets"][0]["sample"] = operation["value"]
    assert slow(local.plan(asked["spec"])) == []


def test_a_default_model_that_cannot_be_fitted_is_left_out_and_a_named_one_refused(plan, local):
    tiny = plan(make_table(4))
    assert (kinds(tiny), split(tiny)) == ([kind for kind in SEVEN if kind != "knn"], ("kfold", 4, 1))
    assert "has 3 rows" in slow(tiny)[0]["message"]
    named = BY_DEFAULT | {"datasets": tiny["spec"]["datasets"], "models": ["knn"]}
    assert list(local.refusal(named)) == ["/models/0/params/n_neighbors"]
    assert list(local.refusal(named | {"models": None, "preprocess": {"select": 5}})) == [
        "/preprocess/select"
    ]


@pytest.mark.parametrize(
    ("positives", "dataset", "metric"),
    [
        (20, {}, "average_precision"),
        (21, {}, "f1_macro"),
        (79, {}, "f1_macro"),
        (80, {}, "roc_auc"),
        (20, {"positive_label": "no"}, "roc_auc"),
        (20, COSTS, "cost"),
    ],
)
def test_a_rare_one_of_two_classes_is_judged_by_ranking(plan, positives, dataset, metric):
    assert plan(make_table(100, positives), dataset=dataset)["spec"]["metric"] == metric


@pytest.mark.parametrize(
    ("fields", "metric"),
    [
        ({"metric": "accuracy"}, "accuracy"),
        ({"models": ["svm", {"kind": "lda", "threshold": 0.3}]}, "f1_macro"),
        ({"models": [{"kind": "lda", "threshold": "tune"}]}, "f1_macro"),
        ({"models": ["lda", {"kind": "external", "prediction_column": "answer"}]}, "f1_macro"),
        ({"models": ["lda", {"kind": "external", "score_column": "score"}]}, "average_precision"),
        ({"require": [{"model": "svm", "min": 0.5}]}, "f1_macro"),
        ({"require": [{"model": "svm", "metric": "recall", "min": 0.5}]}, "average_precision"),
        ({"require": [{"model": "svm", "metric": "f1_macro", "min": 0.5}], "metrics": []}, "f1_macro"),
    ],
)
def test_the_metric_stays_where_the_spec_relies_on_it(plan, fields, metric):
    assert plan(make_table(100, 10, answer="no", score=0.2), **fields)["spec"]["metric"] == metric


def test_the_metric_stays_for_datasets_that_differ_and_for_several_classes(plan):
    rare, three = make_table(100, 10), make_table(100).assign(target=["a"] * 80 + ["b", "c"] * 10)
    assert plan(rare, make_table(120, 12))["spec"]["metric"] == "average_precision"
    for tables in ((rare, make_table(100)), (rare, make_table(100, 90)), (rare, three), (three,)):
        assert plan(*tables)["spec"]["metric"] == "f1_macro"


def test_the_metric_stays_if_the_rare_class_is_never_tested(plan):
    assert plan(make_table(100, 1), splits=["holdout"])["spec"]["metric"] == "f1_macro"


def test_the_metric_stays_if_tuning_could_not_rank(plan):
    late = make_table(60, day=np.arange(60)).assign(target=["no"] * 50 + ["yes", "no"] * 5)
    in_time, tuned = {"order_by": "day"}, {"kind": "knn", "tune": {"n_neighbors": [1, 3]}}
    assert plan(late, dataset=in_time, models=["knn"])["spec"]["metric"] == "average_precision"
    assert plan(late, dataset=in_time, models=[tuned])["spec"]["metric"] == "f1_macro"
    assert plan(make_table(100, 10), models=[tuned])["spec"]["metric"] == "average_precision"


def test_default_boosting_can_be_fitted_on_a_large_table_with_a_class_of_one_row(plan, local):
    assert plan(make_table(15_000))["spec"]["models"][-1]["params"]["early_stopping"] == "auto"
    spec = plan(make_table(15_000, positives=1), splits=["holdout"])["spec"]
    boosting = spec["models"][-1]
    boosting["params"]["max_iter"] = 2
    assert local.run(spec | {"models": [boosting]}).summary()["gradient_boosting"]["status"] == "succeeded"


def test_with_costs_of_two_classes_only_the_default_models_tune_their_thresholds(plan):
    table = make_table(100)
    tuned = plan(table, dataset=COSTS)
    assert (thresholds(tuned), tuned["fits"]) == ({"tune"}, 7 * 50 * 6 + 50)
    assert thresholds(plan(table, dataset=COSTS, models=["svm"])) == {None}
    assert thresholds(plan(table, dataset=COSTS, metric="roc_auc")) == {None}
    assert thresholds(plan(table.assign(target=["yes", "no", "maybe", "no"] * 25), dataset=COSTS)) == {None}
    few_groups = table.assign(site=np.arange(100) % 3)
    assert thresholds(plan(few_groups, dataset=COSTS | {"group": "site"})) == {None}


@pytest.mark.parametrize(("rows", "positives", "dataset"), [(4, 2, {}), (100, 10, {}), (100, 50, COSTS)])
def test_a_resolved_spec_is_the_same_work_again(plan, local, rows, positives, dataset):
    first = plan(make_table(rows, positives), dataset=dataset)
    again = local.plan(first["spec"])
    assert [again[field] for field in ("spec", "fits", "folds")] == [
        first["spec"],
        first["fits"],
        first["folds"],
    ]


def test_chosen_thresholds_run_as_named_ones_do(local):
    dataset = {"id": local.upload(make_table(40))["id"], **COSTS}
    splits = [{"kind": "holdout", "inner": "holdout"}]
    first = local.run(BY_DEFAULT | {"datasets": [dataset], "splits": splits})
    assert {row["status"] for row in first.table("summary")} == {"succeeded"}
    assert local.run(first["spec"] | {"reuse": False}).numbers() == first.numbers()


@pytest.fixture(scope="module")
def shy_and_bold(local):
    """Two columns of scores: "shy" ranks well and stays below 0.5, and "bold" ranks worse and is cut well."""
    table, random = make_table(1000), np.random.default_rng(1)
    sign = np.where(table["target"] == "yes", 1, -1)
    shy, bold = (1 / (1 + np.exp(-sign * signal - random.normal(size=1000))) for signal in (1.2, 0.5))
    dataset = {"id": local.upload(table.assign(shy=shy / 3, bold=bold))["id"]}
    models = [{"kind": "external", "name": name, "score_column": name} for name in ("shy", "bold")]
    return {"datasets": [dataset], "models": models, "splits": [{"kind": "kfold", "folds": 2}]}


def threshold_findings(experiment):
    return [finding for finding in experiment.table("findings") if finding["code"] == "threshold_decides"]


def test_a_leader_that_ranks_worse_is_named_and_a_ranking_metric_mends_it(local, shy_and_bold):
    [finding] = threshold_findings(local.run(shy_and_bold))
    assert (finding["model"], finding["evidence"]["rival"]) == ("bold", "shy")
    assert finding["fix"] == [{"op": "add", "path": "/metric", "value": "roc_auc"}]
    mended = local.run(shy_and_bold | {"metric": "roc_auc"})
    assert (threshold_findings(mended), mended.summary()["shy"]["rank"]) == ([], 1)


def test_with_costs_the_remedy_is_to_tune_the_thresholds(local, shy_and_bold):
    spec = shy_and_bold | {"datasets": [shy_and_bold["datasets"][0] | COSTS]}
    [finding] = threshold_findings(local.run(spec))
    assert [(step["path"], step["value"]) for step in finding["fix"]] == [
        (f"/models/{position}/threshold", "tune") for position in (0, 1)
    ]
    mended = local.run(spec | {"models": [model | {"threshold": "tune"} for model in spec["models"]]})
    assert (threshold_findings(mended), mended.summary()["shy"]["rank"]) == ([], 1)


def test_a_gap_that_few_rows_could_give_is_not_reported(local, shy_and_bold):
    few = local.run(shy_and_bold | {"datasets": [shy_and_bold["datasets"][0] | {"sample": {"rows": 20}}]})
    shy, bold = (few.summary()[name] for name in ("shy", "bold"))
    assert bold["rank"] == 1
    assert shy["test"]["roc_auc"]["value"] > bold["test"]["roc_auc"]["value"] + 0.03
    assert threshold_findings(few) == []
