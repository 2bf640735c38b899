"""Intervals, comparisons, rankings and the conclusion, through HTTP."""

import re
import sqlite3
from contextlib import closing
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import make_moons

from foldwise.results.items import ComparisonRow, RankingRow
from tests.harness.client import checked, wait_until

QUICK = ["lda", "naive_bayes"]


def verdicts(experiment):
    tables = {name: experiment.table(name) for name in ("comparisons", "rankings", "findings")}
    scores = [row["test"] for row in experiment.table("summary")]
    return tables | {"scores": scores, "conclusion": experiment["conclusion"]}


def test_the_example_of_scikit_learn_on_comparing_models(local):
    x, y = make_moons(100, noise=0.352, random_state=1)
    dataset = local.upload(pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}))
    experiment = local.run(
        {
            "datasets": [dataset["id"]],
            "splits": [{"kind": "kfold", "repeats": 10, "seed": 0}],
            "preprocess": {"scale": "none"},
            "models": [
                {"kind": "svm", "name": name, "params": {"kernel": name}} for name in ("rbf", "linear")
            ],
            "metric": "roc_auc",
            "baseline": False,
        }
    )
    [row] = experiment.table("comparisons")
    assert (row["model"], row["other"], row["verdict"]) == ("rbf", "linear", "unclear")
    assert (row["difference"], row["corrected_t_p"]) == pytest.approx((0.01, 0.455), abs=0.0005)
    rbf, linear = (
        np.array([fold["test"]["roc_auc"] for fold in experiment.table("folds", model=name)])
        for name in ("rbf", "linear")
    )
    assert row["folds_won"] == (rbf > linear + 1e-9).sum() > 0
    assert isinstance(row["folds_won"], int)


def test_the_example_of_splits_names_its_methods_and_says_whether_the_split_matters(splits_example):
    nulls = {"holdout": (True, True), "kfold": (False, False), "leave_one_out": (True, True)}
    for split, are_null in nulls.items():
        summary, rows = splits_example.summary(split=split), splits_example.table("comparisons", split=split)
        assert {score["interval"] for score in summary["svm"]["test"].values() if score["value"]} == {
            "row_jackknife"
        }
        assert [(row["model"], row["other"]) for row in rows] == list(combinations(summary, 2))
        assert {ComparisonRow.model_validate(row).method for row in rows} == {"paired_row_jackknife"}
        assert {(row["folds_won"] is None, row["corrected_t_p"] is None) for row in rows} == {are_null}
        assert {row["verdict"] for row in rows if row["other"] == "baseline"} == {"better"}
    assert splits_example["conclusion"].startswith('On "breast_cancer" under "kfold"')
    assert "The split changes the winner, though only within noise" in splits_example["conclusion"]


def test_comparisons_come_whole_in_small_pages(api):
    spec = {"datasets": ["iris"], "splits": ["holdout", "kfold"], "models": ["lda", "knn", "naive_bayes"]}
    experiment = api.run(spec)
    assert len(experiment.table("comparisons")) > 4
    assert experiment.table("comparisons", limit=4) == experiment.table("comparisons")


def test_the_interval_comes_from_the_rows_and_not_from_the_spread_of_folds(local):
    experiment = local.run(
        {"datasets": ["digits"], "models": ["naive_bayes"], "splits": [{"kind": "kfold", "folds": 4}]}
    )
    folds = np.array([row["test"]["accuracy"] for row in experiment.table("folds", model="naive_bayes")])
    score = experiment.summary()["naive_bayes"]["test"]["accuracy"]
    assert score["std"] == pytest.approx(folds.std(ddof=1))
    rows = round(1797 / 1.6)
    wilson = stats.binomtest(round(folds.mean() * rows), rows).proportion_ci(method="wilson")
    assert (score["low"], score["high"]) == pytest.approx(wilson, abs=0.001)


def test_several_datasets_are_ranked_alike_on_each_stack(stack):
    datasets = ["iris", "wine", "breast_cancer"]
    experiment = stack.client.run({"datasets": datasets, "models": QUICK, "splits": ["holdout"]})
    scores = [
        [experiment.summary(dataset=dataset)[model]["test"]["f1_macro"]["value"] for model in QUICK]
        for dataset in datasets
    ]
    rows = [RankingRow.model_validate(row) for row in experiment.table("rankings")]
    assert [row.mean_rank for row in rows] == pytest.approx(
        stats.rankdata(-np.array(scores), axis=1).mean(axis=0)
    )
    assert [row["model"] for row in experiment.table("rankings", model="lda")] == ["lda"]
    assert experiment["conclusion"].startswith("Over 3 datasets")
    assert "too few datasets to tell" in experiment["conclusion"]


def test_a_reused_experiment_has_the_same_verdicts_and_its_own_copy(stack):
    api, spec = (
        stack.client,
        {"datasets": ["iris", "wine"], "models": QUICK, "splits": ["holdout"], "seed": 7},
    )
    first = api.run(spec)
    expected, again = verdicts(first), api.submit(spec | {"reuse": True, "name": "again"})
    assert again["status"] == "succeeded"
    api.delete(first.url)
    assert verdicts(again) == expected
    other = api.run(spec | {"reuse": True, "metric": "mcc"})
    assert all(row["reused"] for row in other.table("summary"))
    assert {row["metric"] for row in other.table("comparisons")} == {"mcc"}
    assert other.table("summary")[0]["test"]["mcc"]["interval"] == "row_jackknife"


def test_a_failed_model_is_left_out_and_a_resume_replaces_the_verdicts(api):
    failing = {"kind": "tricks", "params": {"does": "fail"}}
    experiment = api.run(
        {"datasets": ["iris"], "models": ["lda", failing, "naive_bayes"], "splits": ["holdout"]}
    )
    before = verdicts(experiment)
    assert [(row["model"], row["other"]) for row in before["comparisons"]] == list(
        combinations([*QUICK, "baseline"], 2)
    )
    assert '"tricks" has no score' in experiment["conclusion"]
    assert checked(api.post(f"{experiment.url}/resume"))["conclusion"] is None
    assert verdicts(experiment.refresh().wait()) == before


def test_where_every_model_fails_the_conclusion_says_so(api):
    spec = {"datasets": ["iris"], "models": [{"kind": "tricks", "params": {"does": "fail"}}]}
    assert api.run(spec, "failed")["conclusion"].startswith("No model has a score")


def test_a_cancelled_experiment_has_scores_and_no_verdict_until_it_is_resumed(api):
    slow = {"kind": "tricks", "params": {"sleep": 3}}
    experiment = api.submit({"datasets": ["wine"], "models": ["lda", slow], "splits": ["holdout"]})
    wait_until(lambda: experiment.summary()["lda"]["test"])
    assert checked(api.post(f"{experiment.url}/cancel"))["conclusion"] is None
    score = experiment.summary()["lda"]["test"]["f1_macro"]
    assert (score["value"] > 0.9, score["low"], experiment.table("comparisons")) == (True, None, [])
    api.post(f"{experiment.url}/resume")
    assert len(experiment.refresh().wait().table("comparisons")) == 3


def test_a_failure_of_the_analysis_keeps_the_scores(embedded):
    api, spec = embedded.client, {"datasets": ["wine"], "models": QUICK, "splits": ["holdout"], "seed": 8}
    expected = api.run(spec).summary()["lda"]["test"]["accuracy"]["value"]
    cell = "(SELECT cell FROM links WHERE model = 'lda' ORDER BY experiment DESC LIMIT 1)"

    def rename(old, new):
        with closing(sqlite3.connect(embedded.folder / "data/foldwise.db", timeout=30)) as database, database:
            database.execute(f"UPDATE classes SET item = replace(item, ?, ?) WHERE cell = {cell}", (old, new))

    rename("predicted_as", "damaged")
    experiment = api.run(spec | {"reuse": True, "metric": "accuracy"}, "failed")
    assert experiment["error"].startswith("The scores stand, but their analysis failed.")
    assert experiment.summary()["lda"]["test"]["accuracy"]["value"] == expected
    rename("damaged", "predicted_as")
    api.post(f"{experiment.url}/resume")
    assert experiment.refresh().wait()["conclusion"]


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "roc_auc", "log_loss"])
def test_every_kind_of_split_is_judged_with_groups_a_sample_and_a_rare_class(local, metric):
    random = np.random.default_rng(0)
    y = np.where(np.arange(240) % 40 == 7, 2, np.arange(240) % 2)
    table = pd.DataFrame({"a": y + random.normal(size=240), "g": np.arange(240) // 20, "y": y})
    dataset = {"id": local.upload(table)["id"], "sample": {"rows": 200}}
    splits = [
        "holdout",
        {"kind": "holdout", "name": "holdouts", "repeats": 3},
        {"kind": "kfold", "repeats": 2},
        {"kind": "predefined", "column": "g"},
    ]
    for own, more in (({}, "time_series"), ({"group": "g"}, "leave_one_out")):
        spec = {"datasets": [dataset | own], "splits": [*splits, more], "models": ["lda"], "metric": metric}
        experiment = local.run(spec)
        for row in experiment.table("summary"):
            score = row["test"][metric]
            assert score["low"] <= score["value"] <= score["high"]
        assert [0 <= row["p_value"] <= 1 for row in experiment.table("comparisons")] == [True] * 5


def test_a_plain_lead_wins_on_three_folds_among_many_models(local):
    sweep = {"kind": "knn", "sweep": {"n_neighbors": {"from": 3, "to": 30}}}
    spec = {"datasets": ["breast_cancer"], "splits": [{"kind": "kfold", "folds": 3}], "models": [sweep]}
    experiment = local.run(spec)
    assert {row["verdict"] for row in experiment.table("comparisons") if row["other"] == "baseline"} == {
        "better"
    }
    assert "no_better_than_baseline" not in {finding["code"] for finding in experiment.table("findings")}


def test_costs_are_named_before_the_models_that_have_none(api):
    dataset = {"id": "breast_cancer", "costs": {"malignant": {"benign": 5}}}
    models = ["lda", "naive_bayes", {"kind": "tricks", "params": {"does": "fail"}}]
    conclusion = api.run({"datasets": [dataset], "models": models})["conclusion"]
    assert re.search(r'the runner-up, "\w+" at [\d.]+ a row, .* "tricks" has no score\.', conclusion)
