"""The specs in examples/, and real files."""

from collections import defaultdict

import pandas as pd
import pytest

from tests.harness.defaults import FIVE_MODELS
from tests.harness.examples import example
from tests.oracle.comparison import run_and_compare
from tests.oracle.problem import builtin

LEAN = {"metrics": ["accuracy"], "train_scores": False}


def published(figures):
    """To three decimals."""
    return pytest.approx(figures, abs=0.0005 + 1e-12)


def value(row, metric="accuracy"):
    return row["test"][metric]["value"]


@pytest.fixture(scope="module")
def three_splits(splits_example):
    return splits_example.numbers()


def test_the_example_of_splits_scores_six_models_three_ways(three_splits):
    cells = [(row["split"], row["model"], row["status"]) for row in three_splits["summary"]]
    splits, models = ("holdout", "kfold", "leave_one_out"), [*FIVE_MODELS, "baseline"]
    assert cells == [(split, model, "succeeded") for split in splits for model in models]
    assert len(three_splits["folds"]) == 6 * (1 + 10 + 569)
    assert len(three_splits["predictions"]) == 6 * (171 + 569 + 569)


def test_the_example_of_splits_has_the_same_numbers_on_each_stack(three_splits, stack):
    assert stack.client.run(example("splits")).numbers() == three_splits


@pytest.mark.slow
def test_the_covertype_example_gives_the_published_figures(local, data):
    spec = example("covertype")
    spec["datasets"][0]["id"] = local.upload(data / "covertype.csv.gz")["id"]
    experiment = local.run(spec)

    support = [row["support"] for row in experiment.table("classes", model="knn")]
    assert support == [1459, 1950, 246, 19, 65, 120, 141]
    validation = defaultdict(list)
    for row in experiment.table("candidates", model="knn"):
        validation[row["params"]["weights"]].append(row["validation"]["f1_macro"])
    assert validation["distance"] == published([0.653, 0.672, 0.653, 0.609, 0.509, 0.392, 0.349])
    assert validation["uniform"] == published([0.653, 0.650, 0.624, 0.541, 0.440, 0.356, 0.324])
    [fold] = experiment.table("folds", model="knn")
    assert (fold["n_train"], fold["n_test"], fold["train"]["f1_macro"]) == (16_000, 4_000, 1)
    assert (fold["params"]["n_neighbors"], fold["params"]["weights"]) == (3, "distance")
    summary, metrics = experiment.summary(), ("accuracy", "f1_macro", "balanced_accuracy")
    assert [round(value(summary["knn"], name), 4) for name in metrics] == [0.8105, 0.6926, 0.6809]
    assert [value(summary["baseline"], name) for name in metrics] == published([0.488, 0.094, 0.143])
    assert {row["status"] for row in summary.values()} == {"succeeded"}
    findings = {it["code"]: it for it in experiment.table("findings", model="knn")}
    assert findings["overfit"]["evidence"]["perfect_by_construction"]
    assert findings["class_imbalance"]["evidence"]["rarest"] == "4"


def test_the_example_of_k_tunes_sweeps_and_ablates_in_one_spec(local):
    experiment = local.run(example("choose_k"))
    swept = [f"knn(n_neighbors={k})" for k in (1, 5, 31)]
    assert list(experiment.summary()) == ["tuned", *swept, "unscaled", "baseline"]
    candidates = experiment.table("candidates")
    best = max(candidates, key=lambda row: row["validation"]["f1"])
    assert len(candidates) == 200
    assert [row for row in candidates if row["selected"]] == [best]

    chosen = [{"kind": "knn", "name": "tuned", "params": best["params"]}]
    fixed = run_and_compare(
        local, builtin("breast_cancer"), {"id": "breast_cancer"}, splits=["holdout"], models=chosen, **LEAN
    )
    assert value(fixed.summary()["tuned"]) == value(experiment.summary()["tuned"])


@pytest.mark.parametrize(
    ("file", "target", "positive", "left_out"),
    [
        ("titanic.csv", "Survived", "1", ["PassengerId", "Name"]),
        ("Telco-Customer-Churn.csv", "Churn", "Yes", ["customerID"]),
    ],
)
@pytest.mark.slow
def test_a_real_file_runs_with_no_role_named_but_its_target(local, data, file, target, positive, left_out):
    dataset = {"id": local.upload(data / file)["id"], "target": target}
    experiment = local.run({"datasets": [dataset]})
    findings = experiment.table("findings")
    assert [it["evidence"]["column"] for it in findings if it["code"] == "identifier_column"] == left_out
    assert experiment["spec"]["datasets"][0]["positive_label"] == positive
    summary = experiment.summary()
    assert all(value(summary[model], "f1_macro") > 0.6 for model in FIVE_MODELS)
    assert summary["baseline"]["rank"] == 6

    frame = pd.read_csv(data / file, na_values=" ").drop(columns=left_out)
    models = ["decision_tree", "knn", "logistic_regression", "naive_bayes"]
    run_and_compare(local, frame, dataset, splits=["holdout"], models=models, **LEAN)


def test_grouping_parkinsons_by_subject_takes_away_what_knn_had_memorised(local, data):
    dataset = {"id": local.upload(data / "parkinsons.data")["id"], "target": "status"}
    group = {"column": "name", "before_last": "_"}
    by_row = local.run({"datasets": [dataset], "models": ["knn"]})
    by_subject = local.run({"datasets": [dataset | {"group": group, "id_column": "name"}], "models": ["knn"]})
    assert value(by_row.summary()["knn"]) == pytest.approx(0.92, abs=0.01)
    assert value(by_subject.summary()["knn"]) == pytest.approx(0.77, abs=0.01)

    about_groups = [each for each in by_row.table("findings") if "group" in each["evidence"]]
    assert [(each["code"], each["evidence"]["group"]) for each in about_groups] == [("dependent_rows", group)]
    tested = by_subject.table("predictions", model="knn")
    placements = {(row["id"].rpartition("_")[0], row["fold"]) for row in tested}
    assert len(placements) == len(dict(placements)) == 32
    assert {fold["n_train"] + fold["n_test"] for fold in by_subject.table("folds")} == {len(tested)} == {195}


def test_electricity_in_file_order_never_trains_on_the_future(local, data):
    dataset = local.upload(data / "elecNormNew.arff")["id"]
    frame = pd.DataFrame(local.rows(dataset))
    spec = {"splits": ["time_series"], "models": ["naive_bayes"], "baseline": False, **LEAN}
    experiment = run_and_compare(local, frame, {"id": dataset, "target": "class"}, **spec)
    tested = pd.DataFrame(experiment.table("predictions")).groupby("fold")["row"]
    assert tested.min().tolist() == [fold["n_train"] for fold in experiment.table("folds")]
    assert tested.max().iloc[-1] == 45_311


def test_vowel_runs_on_its_own_test_column(local, data):
    dataset = local.upload(data / "vowel.arff")["id"]
    frame = pd.DataFrame(local.rows(dataset))
    split = {"kind": "predefined", "column": "Train or Test", "test": ["Test"]}
    roles = {"id": dataset, "target": "class", "group": "Speaker Number"}
    experiment = run_and_compare(local, frame, roles, splits=[split], models=["knn"], **LEAN)
    assert {(fold["n_train"], fold["n_test"]) for fold in experiment.table("folds")} == {(528, 462)}
    assert {"hid", "hId"} < {row["label"] for row in experiment.table("classes")}
    assert "Train or Test" not in experiment["spec"]["datasets"][0]["features"]


def test_the_row_number_of_glass_is_left_out_because_it_gives_the_label_away(local, data):
    dataset = {"id": local.upload(data / "glass.data")["id"], "target": "column_11"}
    honest, told = (
        local.run({"datasets": [dataset | features], "models": ["decision_tree"]})
        for features in ({}, {"features": ["column_1"]})
    )
    assert value(honest.summary()["decision_tree"]) < 0.8 < 0.95 < value(told.summary()["decision_tree"])
    assert honest.table("findings")[0]["evidence"]["column"] == "column_1"
