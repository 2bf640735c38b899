"""Small inputs on which evaluation tools are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.oracle.comparison import close, run_and_compare
from tests.oracle.tables import mixed

THREE_FOLDS = {"kind": "kfold", "folds": 3}
RANKED = {"metrics": ["roc_auc", "log_loss", "balanced_accuracy"], "train_scores": False}


def codes(experiment):
    return {finding["code"] for finding in experiment.table("findings")}


def labelled(target, seed=0):
    return pd.DataFrame(
        {"x": np.random.default_rng(seed).normal(size=len(target)).round(3), "target": target}
    )


@pytest.mark.parametrize("rare_rows", [1, 2])
def test_a_class_with_fewer_rows_than_folds_runs_pooled_with_aligned_scores(local, rare_rows):
    """With one row, a training part lacks the class too. It sorts first, so unaligned scores would shift."""
    frame = mixed(45, classes=3)
    frame.loc[: rare_rows - 1, "target"] = "aardvark"
    experiment = run_and_compare(
        local, frame, splits=[THREE_FOLDS, "holdout"], models=["svm", "knn"], **RANKED
    )
    assert experiment.summary(split="kfold")["knn"]["test"]["f1_macro"]["basis"] == "pooled"
    assert "rare_class" in codes(experiment)


def test_a_sample_keeps_a_class_of_one_row(local):
    dataset = {"id": local.upload(labelled(["a", "b"] * 30 + ["c"]))["id"], "sample": {"rows": 20}}
    [sizes] = local.plan({"datasets": [dataset]})["folds"]
    assert {label: it["rows"] for label, it in sizes["classes"].items()} == {"a": 10, "b": 10, "c": 1}


def test_a_holdout_with_no_rare_row_has_no_auc_and_says_why(local):
    split = {"kind": "holdout", "test_size": 0.2}
    experiment = run_and_compare(local, labelled([0] * 98 + [1] * 2), splits=[split], models=["knn"])
    scores = experiment.summary()["knn"]["test"]
    assert (scores["roc_auc"]["value"], scores["recall"]["value"], scores["accuracy"]["value"]) == (
        None,
        None,
        1,
    )
    assert "one class" in scores["roc_auc"]["reason"]
    assert "rare_class" in codes(experiment)


def test_a_test_part_that_lacks_a_class_has_a_log_loss_and_an_auc_over_the_classes_present(local):
    """The absent class sorts first, so scores that were matched by position would shift."""
    frame = mixed(90, classes=3)
    frame["part"] = np.where((frame.index >= 50) & (frame["target"] != "ant"), "test", "train")
    split = {"kind": "predefined", "column": "part", "test": ["test"]}
    experiment = local.run({"datasets": [local.upload(frame)["id"]], "splits": [split], "models": ["lda"]})
    rows = experiment.table("predictions", model="lda")
    actual, scores = np.array([it["actual"] for it in rows]), pd.DataFrame([it["scores"] for it in rows])
    areas = [roc_auc_score(actual == label, scores[label]) for label in ("bee", "cat")]
    served = experiment.summary()["lda"]["test"]
    assert served["roc_auc"]["value"] == close(np.mean(areas))
    assert served["log_loss"]["value"] == close(log_loss(actual, scores, labels=["ant", "bee", "cat"]))


def test_a_model_that_cannot_fit_one_class_fails_alone_with_the_cause(local):
    dataset = local.upload(labelled(["a"] * 12 + ["a", "b"] * 9))["id"]
    spec = {"datasets": [dataset], "splits": [{"kind": "time_series", "folds": 2}]}
    experiment = local.run(spec | {"models": ["svm", "decision_tree", "lda", "gradient_boosting"]})
    summary = experiment.summary()
    assert [summary["svm"][name] for name in ("status", "rank", "test")] == ["failed", None, None]
    assert all("only one class" in summary[kind]["error"] for kind in ("svm", "lda", "gradient_boosting"))
    assert summary["decision_tree"]["status"] == "succeeded"
    assert experiment["progress"]["done"] == experiment["progress"]["total"]
    assert experiment.table("predictions", model="decision_tree")[0]["scores"] == {"a": 1, "b": 0}
    assert "svm" in local.run(spec | {"models": ["svm"]}, status="failed")["error"]


def test_leave_one_out_pools_so_a_perfect_model_scores_1_and_the_baseline_is_a_floor(local):
    frame = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4, 5.1, 5.2, 5.3, 5.4], "target": list("aaaabbbb")})
    experiment = local.run(
        {"datasets": [local.upload(frame)["id"]], "splits": ["leave_one_out"], "models": ["lda"]}
    )
    model, baseline = (row["test"] for row in experiment.summary().values())
    assert [model[name]["value"] for name in ("f1", "f1_macro", "mcc", "roc_auc")] == [1, 1, 1, 1]
    assert [baseline[name]["value"] for name in ("accuracy", "roc_auc")] == [0.5, 0.5]
    fold = experiment.table("folds")[0]
    assert {name for name, it in fold["test"].items() if it is not None} == {"accuracy", "log_loss", "brier"}


@pytest.mark.parametrize("metric", ["f1", "mcc", "roc_auc"])
def test_tuning_by_leave_one_out_pools_so_a_perfect_candidate_scores_1_and_wins(local, metric):
    """With as many neighbours as rows, the row left out is always outvoted."""
    frame = pd.DataFrame({"x": [0.1, 5.1, 0.2, 5.2, 0.3, 5.3, 0.4, 5.4], "target": list("abababab")})
    split = {"kind": "holdout", "test_size": 2, "inner": "leave_one_out"}
    model = {"kind": "knn", "tune": {"n_neighbors": [5, 1]}}
    spec = {"datasets": [local.upload(frame)["id"]], "splits": [split], "models": [model], "metric": metric}
    assert [(it["validation"][metric], it["selected"]) for it in local.run(spec).table("candidates")] == [
        (-1 if metric == "mcc" else 0, False),
        (1, True),
    ]


def test_no_candidate_is_called_best_when_none_has_a_score(local):
    """The inner test part holds one class, so it has no AUC."""
    split = {"kind": "holdout", "inner": {"kind": "holdout", "test_size": 0.1}}
    spec = {
        "datasets": [local.upload(labelled([0] * 97 + [1] * 3))["id"]],
        "splits": [split],
        "metric": "roc_auc",
    }
    experiment = local.run(spec | {"models": [{"kind": "knn", "tune": {"n_neighbors": [1, 3]}}, "lda"]})
    assert "roc_auc is undefined" in experiment.summary()["knn"]["error"]
    assert [row["selected"] for row in experiment.table("candidates")] == [False, False]


def test_a_candidate_whose_k_exceeds_the_inner_training_part_is_skipped(local):
    model = {"kind": "knn", "tune": {"n_neighbors": [100, 3, 84]}}
    experiment = local.run({"datasets": ["iris"], "splits": ["holdout"], "models": [model]})
    too_large, small, largest = experiment.table("candidates")
    assert (too_large["selected"], too_large["validation"]) == (False, None)
    assert "100" in too_large["error"] and "84" in too_large["error"]
    assert (small["selected"], small["error"], largest["error"]) == (True, None, None)


def test_a_fixed_k_is_refused_with_both_numbers_if_only_an_inner_training_part_is_too_small(local):
    model = {"kind": "knn", "params": {"n_neighbors": 100}}
    spec = {"datasets": ["iris"], "splits": ["holdout"]}
    assert local.plan(spec | {"models": [model]})["fits"] == 2
    refusal = local.refusal(spec | {"models": [model | {"tune": {"p": [1, 2]}}]})
    assert all(number in refusal["/models/0/params/n_neighbors"] for number in ("100", "84"))


def test_a_model_that_times_out_keeps_its_finished_folds_and_stops_no_other(api):
    """Training parts grow from 15 rows to 45, and only the last is slow."""
    slow = {"kind": "tricks", "params": {"sleep": 600, "sleep_from_rows": 40}}
    spec = {"datasets": [api.upload(labelled(["a", "b"] * 30))["id"]], "fit_timeout_seconds": 2}
    experiment = api.run(spec | {"splits": [{"kind": "time_series", "folds": 3}], "models": [slow, "lda"]})
    summary = experiment.summary()
    assert "fit_timeout_seconds" in summary["tricks"]["error"]
    assert summary["lda"]["status"] == "succeeded"
    assert [it["n_train"] for it in experiment.table("folds", model="tricks")] == [15, 30]


def test_a_metric_that_a_model_cannot_give_is_null_and_the_others_stand(local):
    summary = local.run({"datasets": ["iris"], "models": ["svm", "lda"], "metric": "log_loss"}).summary()
    scores = summary["svm"]["test"]
    assert scores["log_loss"]["value"] is None and "probabilities" in scores["log_loss"]["reason"]
    assert scores["roc_auc"]["value"] > 0.99
    assert [row["rank"] for row in summary.values()] == [None, 1, 2]


def test_figures_follow_a_positive_label_that_sorts_first(local):
    metrics = ["average_precision", "precision", "recall", "specificity", "brier"]
    spec = {"splits": ["holdout"], "models": ["svm", "lda"], "metrics": metrics}
    run_and_compare(local, mixed(), {"positive_label": "ant"}, **spec)


@pytest.mark.parametrize(
    ("cells", "classes", "positive"),
    [
        (["1", "1.0", "+1", "0"], ["0", "1"], "1"),
        (["1", "1", "-1"], ["-1", "1"], "1"),
        (["2", "10", "10"], ["2", "10"], "2"),
        (["YES", "YES", "no"], ["YES", "no"], "YES"),
        (["hid", "hId"], ["hId", "hid"], "hid"),
        (["None", "NA", "null", "?"], ["NA", "None", "null"], None),
    ],
    ids=str,
)
def test_classes_are_spelled_ordered_and_given_a_positive_label(local, cells, classes, positive):
    plan = local.plan({"datasets": [local.upload(labelled(cells * 10))["id"]]})
    assert list(plan["folds"][0]["classes"]) == classes
    assert plan["spec"]["datasets"][0]["positive_label"] == positive


def test_none_is_a_category_among_text_and_a_gap_among_numbers(local):
    text = "word,number,target\n" + "None,1.5,a\nNA,None,b\nnull,2.5,c\n,NA,d\n" * 6
    dataset = local.upload(text)
    assert [(it["type"], it["missing"]) for it in dataset["columns"][:2]] == [("category", 6), ("number", 12)]
    spec = {"datasets": [{"id": dataset["id"], "features": ["word"]}], "splits": [THREE_FOLDS]}
    summary = local.run(spec | {"models": ["decision_tree"]}).summary()
    assert summary["decision_tree"]["test"]["accuracy"]["value"] == 1


def test_a_category_seen_only_in_the_test_part_is_predicted(local):
    frame = mixed(60).assign(part=["train"] * 50 + ["test"] * 10)
    frame.loc[55:, "colour"] = "mauve"
    split = {"kind": "predefined", "column": "part", "test": ["test"]}
    run_and_compare(local, frame, splits=[split], models=["logistic_regression"], **RANKED)


def test_a_row_number_that_gives_the_label_away_is_left_out_unless_named(local):
    dataset = local.upload(labelled(["a"] * 30 + ["b"] * 30).reset_index(names="n"))["id"]
    plan = local.plan({"datasets": [dataset]})
    assert plan["spec"]["datasets"][0]["features"] == ["x"]
    assert [(it["code"], it["evidence"]["column"]) for it in plan["findings"]] == [("identifier_column", "n")]
    named = local.plan({"datasets": [{"id": dataset, "features": ["x", "n"]}]})
    assert named["spec"]["datasets"][0]["features"] == ["n", "x"]


def test_subjects_hidden_in_a_name_are_found_and_the_whole_name_is_no_group(local):
    frame = labelled(np.repeat(["a", "b"] * 10, 4)).assign(
        name=[f"S{row // 4}_{row % 4}" for row in range(80)]
    )
    dataset = local.upload(frame)["id"]
    [hint] = [it for it in local.plan({"datasets": [dataset]})["findings"] if it["code"] == "possible_groups"]
    assert hint["evidence"]["group"] == {"column": "name", "before_last": "_"}
    assert (
        "before_last" in local.refusal({"datasets": [{"id": dataset, "group": "name"}]})["/datasets/0/group"]
    )


@pytest.mark.parametrize("split", ["holdout", "kfold", "leave_one_out"])
def test_groups_bind_outer_and_inner_splits_so_memorising_them_earns_nothing(local, split):
    """Each subject is a point of its own, and its neighbours on the line are of the other class."""
    subject = np.repeat(np.arange(12), 5)
    frame = pd.DataFrame({"subject": subject, "x": subject * 1.5, "target": subject % 2})
    dataset = {"id": local.upload(frame)["id"], "group": "subject"}
    spec = {
        "splits": [split],
        "models": [{"kind": "knn", "tune": {"n_neighbors": [1]}}],
        "metric": "accuracy",
    }
    grouped = local.run({"datasets": [dataset], **spec})
    assert max(row["validation"]["accuracy"] for row in grouped.table("candidates")) < 0.6
    assert grouped.summary()["knn"]["test"]["accuracy"]["value"] < 0.6


def test_a_group_splitter_that_leaves_a_fold_empty_is_refused_with_the_most_folds_that_work(local):
    """StratifiedGroupKFold deals these six groups into five of six folds."""
    frame = labelled(list("001000001110")).assign(site=list("012334444455"))
    spec = {"datasets": [{"id": local.upload(frame)["id"], "group": "site"}]}
    refusal = local.refusal(spec | {"splits": [{"kind": "kfold", "folds": 6}]})
    assert '"folds": 5}' in refusal["/splits/0/folds"]
    assert local.plan(spec | {"splits": [{"kind": "kfold", "folds": 5}]})["folds"][0]["n_test"]["min"] > 0
