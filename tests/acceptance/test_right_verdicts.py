"""Inputs on which a verdict, a ranking or the conclusion is easily wrong, each with its right answer."""

import base64
import html
import re

import numpy as np
import pandas as pd
import pytest

from tests.harness.defaults import BY_DEFAULT


def external(name, field="score_column"):
    return {"kind": "external", "name": name, field: name}


def find_pairs(experiment):
    return {(row["model"], row["other"]): row for row in experiment.table("comparisons")}


def draw_scores(shares, seed=0, **signals):
    """A table of a class, drawn at each row's share, and a column of scores for each strength of signal."""
    random = np.random.default_rng(seed)
    y = (random.random(len(shares)) < shares).astype(int)
    scores = {
        name: 1 / (1 + np.exp(6 - signal * y - random.normal(size=len(y))))
        for name, signal in signals.items()
    }
    return pd.DataFrame({"x": random.normal(size=len(y)), **scores, "y": y})


@pytest.fixture(scope="module")
def cancer(local):
    return local.run(BY_DEFAULT | {"datasets": ["breast_cancer"]})


def test_on_breast_cancer_the_svm_beats_the_tree_and_naive_bayes_but_not_logistic_regression(cancer):
    pairs = find_pairs(cancer)
    assert pairs["decision_tree", "svm"]["verdict"] == "worse"
    assert pairs["svm", "naive_bayes"]["verdict"] == "better"
    assert pairs["svm", "logistic_regression"]["verdict"] == "unclear"


def test_a_verdict_follows_from_the_adjusted_p_value(cancer):
    for row in cancer.table("comparisons"):
        assert (row["verdict"] in ("better", "worse"), row["reason"]) == (row["p_adjusted"] < 0.05, None)


def test_the_conclusion_gives_the_lead_over_the_runner_up_with_its_interval(cancer):
    row = find_pairs(cancer)["svm", "logistic_regression"]
    low, high = sorted(np.sign(row["difference"]) * row[end] for end in ("low", "high"))
    assert f"(95% interval {low:.3f} to {high:.3f}), which could be chance." in cancer["conclusion"]
    assert 'is better than "naive_bayes" and "decision_tree"' in cancer["conclusion"]


def test_the_methods_state_every_adjustment(cancer):
    text = html.unescape(cancer.report())
    for words in (
        "by the jackknife",
        "The units were 569 rows",
        "averaged over the 5 repeats",
        "min(1.1 + 5u, 1.6) for a score and min(1.2 + 5u, 1.85) for a difference",
        "variance is at least",
        "A model beats chance if",
        "Wilson's on the metric's range",
        "The leader's quoted interval",
        "Holm's adjustment over all pairs",
    ):
        assert words in text


def test_a_lead_in_every_fold_of_20_000_rows_in_time_order_is_a_win(local):
    table = draw_scores(np.linspace(0.02, 0.08, 24_000), new=1.35, old=1.0)
    spec = {
        "splits": ["time_series"],
        "models": [external("new"), external("old")],
        "metric": "average_precision",
    }
    row = find_pairs(local.run(spec | {"datasets": [local.upload(table)["id"]]}))["new", "old"]
    assert row["difference"] == pytest.approx(0.09, abs=0.03)
    assert (row["method"], row["folds_won"], row["verdict"]) == ("paired_block_jackknife", 5, "better")


def test_an_external_copy_of_a_models_predictions_gets_its_interval_and_verdict(local):
    table = draw_scores(np.full(200, 0.5), weak=1.2).drop(columns="x")
    spec = {"datasets": [local.upload(table)["id"]], "models": ["lda"], "metric": "accuracy"}
    fitted = local.run(spec)
    table["copy"] = pd.Series(
        {row["row"]: row["predicted"] for row in fitted.table("predictions", model="lda")}
    )
    copied = local.run(
        spec | {"datasets": [local.upload(table)["id"]], "models": [external("copy", "prediction_column")]}
    )
    [own], [copy] = fitted.table("comparisons"), copied.table("comparisons")
    assert own["verdict"] == "better" and copy == own | {"model": "copy", "dataset": copy["dataset"]}
    assert copied.summary()["copy"]["test"]["accuracy"] == fitted.summary()["lda"]["test"]["accuracy"]


@pytest.fixture(scope="module")
def rare(local):
    """A spec in which a model ranks a rare class well, though it never scores it above one half."""
    dataset = local.upload(draw_scores(np.full(600, 0.1), risk=1.5))
    return {"datasets": [dataset["id"]], "models": [external("risk")], "metric": "average_precision"}


def test_an_interval_is_the_same_whatever_other_metrics_are_asked_for(local, rare):
    alone, beside = (
        local.run(rare | {"metrics": metrics}).summary()["risk"]["test"]["average_precision"]
        for metrics in ([], ["roc_auc"])
    )
    assert alone == beside and alone["low"] < alone["value"] < alone["high"]


def test_the_conclusion_quotes_recall_only_under_a_metric_of_labels(local, rare):
    assert "finds" not in local.run(rare)["conclusion"]
    assert 'It finds none of "1".' in local.run(rare | {"metric": "f1"})["conclusion"]


def test_the_conclusion_says_so_when_the_baseline_ranks_first(local):
    dataset = local.upload(draw_scores(np.full(300, 0.2), noise=0))
    experiment = local.run(
        {"datasets": [dataset["id"]], "models": ["decision_tree", "knn"], "metric": "accuracy"}
    )
    said, baseline = experiment["conclusion"], experiment.summary()["baseline"]
    assert baseline["rank"] == 1 and "highest" not in said
    assert said.startswith(
        "Critical finding no_better_than_baseline: no model is shown to beat the baseline."
    )
    value = baseline["test"]["accuracy"]["value"]
    assert f'no model has a higher accuracy than the baseline\'s {value:.3f}; the best, "knn", has' in said


def test_repeated_holdout_counts_each_tested_row_once(local):
    table = pd.DataFrame({"x": np.arange(200) % 7, "y": (np.arange(200) < 20).astype(int)})
    splits = [{"kind": "holdout", "repeats": 4}, "kfold"]
    experiment = local.run({"datasets": [local.upload(table)["id"]], "models": ["lda"], "splits": splits})
    predictions = experiment.table("predictions", split="holdout", model="lda")
    tested = len({row["row"] for row in predictions if row["actual"] == "1"})
    findings = experiment.table("findings", split="holdout")
    [ignored] = (own["evidence"]["classes"] for own in findings if own["code"] == "class_never_predicted")
    assert ignored == {"1": tested} and tested < 20
    assert 'On "data" under "kfold"' in experiment["conclusion"]


def run_on_datasets(local, errors):
    """Run models that get so many of 100 test rows wrong: a line for each dataset, and a column for each model."""
    rows, names = np.arange(200), "abc"[: len(errors[0])]
    datasets = []
    for index, line in enumerate(errors):
        answers = {name: (rows % 2) ^ (rows < wrong) for name, wrong in zip(names, line, strict=True)}
        table = pd.DataFrame({"x": rows % 7, "part": rows // 100, **answers, "y": rows % 2})
        datasets.append({"id": local.upload(table)["id"], "name": f"d{index}"})
    return local.run(
        {
            "datasets": datasets,
            "splits": [{"kind": "predefined", "column": "part", "test": [0]}],
            "models": [external(name, "prediction_column") for name in names],
            "metric": "accuracy",
        }
    )


def test_the_baseline_does_not_make_equal_models_look_different(local):
    rankings = run_on_datasets(local, [np.roll([5, 6, 7], shift) for shift in range(12)]).table("rankings")
    assert [(row["model"], row["mean_rank"]) for row in rankings] == [("a", 2), ("b", 2), ("c", 2)]
    assert rankings[0]["friedman_p"] == pytest.approx(1)


def test_three_datasets_get_an_exact_test_and_are_called_too_few(local):
    experiment = run_on_datasets(local, [[1, 2, 3], [1, 2, 3], [1, 3, 2]])
    # Of the 216 ways to rank three models three times, 42 are as uneven.
    assert experiment.table("rankings")[0]["friedman_p"] == pytest.approx(42 / 216)
    report = experiment.report()
    picture = base64.b64decode(re.search(r'base64,([^"]*)" alt="critical difference', report)[1]).decode()
    assert "Nemenyi" not in picture and "baseline" not in picture and "few" in picture
    assert "too few datasets to tell" in experiment["conclusion"]
    assert "that takes at least 7" in report


def test_tied_differences_over_datasets_are_tested_as_ties(local):
    # Wilcoxon's p for the first six leads and a seventh of -1 is 0.0625 with ties, and 0.047 without.
    leads = [5, 1, 3, 1, 3, 5]
    for last, tied_with in ((-1, ["b"]), (1, [])):
        experiment = run_on_datasets(local, [[10 - lead, 10] for lead in [*leads, last]])
        assert experiment.table("rankings")[0]["tied_with"] == tied_with
