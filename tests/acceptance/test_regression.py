"""Regression and weighted rows give plain scikit-learn's numbers."""

import io

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.metrics import mean_absolute_error

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.regressors import REGRESSORS
from tests.harness.bare import BarePython, scores_of_script
from tests.oracle.comparison import run_and_compare
from tests.oracle.problem import builtin
from tests.oracle.tables import mixed, priced, with_weights

REGRESSION = {"task": "regression"}
WEIGHTED = {"weight": "w"}
THREE_FOLDS = [{"kind": "kfold", "folds": 3}]
SMALL = {
    "random_forest": {"n_estimators": 5},
    "extra_trees": {"n_estimators": 5},
    "adaboost": {"n_estimators": 5},
    "gradient_boosting": {"max_iter": 10, "min_samples_leaf": 5},
    "mlp": {"max_iter": 20, "hidden_layer_sizes": [5]},
}
SPLITS = {
    "holdout": {"kind": "holdout", "repeats": 2},
    "kfold": {"kind": "kfold", "folds": 3, "repeats": 2},
    "leave_one_out": {"kind": "leave_one_out"},
    "time_series": {"kind": "time_series", "folds": 3, "gap": 1},
    "predefined": {"kind": "predefined", "column": "site"},
}


def small_models(learners, weighted):
    return [
        {"kind": kind, "params": SMALL.get(kind, {})}
        for kind, learner in learners.items()
        if learner.takes_weights or not weighted
    ]


@pytest.mark.parametrize("weights", [{}, WEIGHTED], ids=["plain", "weighted"])
def test_every_regressor_equals_scikit_learn(local, weights):
    models = small_models(REGRESSORS, weights)
    run_and_compare(local, with_weights(priced()), REGRESSION | weights, models=models, splits=THREE_FOLDS)


def test_every_classifier_that_takes_weights_equals_scikit_learn(local):
    models = small_models(CLASSIFIERS, weighted=True)
    metrics = ["accuracy", "roc_auc", "log_loss"]
    frame = with_weights(mixed(classes=3))
    run_and_compare(local, frame, WEIGHTED, models=models, splits=["holdout"], metrics=metrics)


@pytest.mark.parametrize("weights", [{}, WEIGHTED], ids=["plain", "weighted"])
@pytest.mark.parametrize("split", SPLITS)
def test_a_regression_equals_scikit_learn_under_each_split(local, split, weights):
    frame = with_weights(priced(24)).assign(site=np.arange(24) % 3)
    run_and_compare(local, frame, REGRESSION | weights, models=["ridge"], splits=[SPLITS[split]])


@pytest.mark.parametrize("split", SPLITS)
def test_weighted_classes_equal_scikit_learn_under_each_split(local, split):
    frame = with_weights(mixed(24)).assign(site=np.arange(24) % 3)
    run_and_compare(local, frame, WEIGHTED, models=["logistic_regression"], splits=[SPLITS[split]])


def test_groups_and_a_sample_are_unstratified(local):
    frame = with_weights(priced()).assign(plot=np.arange(90) // 15)
    dataset = REGRESSION | WEIGHTED | {"group": "plot", "sample": {"rows": 70}}
    run_and_compare(
        local, frame, dataset, models=["ridge"], splits=[*THREE_FOLDS, "holdout", "leave_one_out"]
    )


@pytest.mark.parametrize("metric", ["rmse", "median_absolute_error", "r2"])
def test_tuning_is_weighted_and_can_choose_the_logarithm(local, metric):
    grid = {"alpha": [0.001, 0.3], "preprocess.target_transform": [None, "log"]}
    splits = [{"kind": "holdout", "inner": {"kind": "kfold", "folds": 3}}]
    models = [{"kind": "lasso", "tune": grid, "preprocess": {"select": 4}}]
    dataset = REGRESSION | WEIGHTED
    run_and_compare(local, with_weights(priced()), dataset, models=models, splits=splits, metric=metric)


def test_every_regressor_can_learn_the_logarithm(local):
    models, log = small_models(REGRESSORS, weighted=False), {"target_transform": "log"}
    run_and_compare(local, priced(), REGRESSION, models=models, splits=["holdout"], preprocess=log)


def test_diabetes_is_scikit_learns(local):
    dataset = REGRESSION | {"id": "diabetes"}
    run_and_compare(local, builtin("diabetes"), dataset, models=["ridge", "knn"], splits=THREE_FOLDS)


def test_undefined_scores_are_null_with_their_reason(local):
    frame = priced(30).assign(site=np.arange(30) % 3)
    frame.loc[frame["site"] == 0, "target"] = 0
    experiment = run_and_compare(local, frame, REGRESSION, models=["ridge"], splits=[SPLITS["predefined"]])
    first, second, _ = experiment.table("folds", model="ridge")
    assert (first["test"]["mape"], first["test"]["r2"]) == (None, None)
    assert "is 0" in first["undefined"]["mape"] and "same in all rows" in first["undefined"]["r2"]
    assert None not in second["test"].values()


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return BarePython(tmp_path_factory.mktemp("bare"), "scikit-learn", "pyarrow")


@pytest.fixture(scope="module")
def with_test_file(local):
    """A weighted regression with a test file and another system's predictions, and that test file."""
    training, test = (with_weights(priced(rows, seed), seed) for rows, seed in ((90, 0), (40, 1)))
    training, test = (frame.assign(old=(frame["target"] * 0.8 + 1).round(1)) for frame in (training, test))
    dataset = {"id": local.upload(training)["id"], "test": local.upload(test)["id"], "segments": ["colour"]}
    models = [
        {
            "kind": "ridge",
            "tune": {"alpha": [0.1, 30]},
            "preprocess": {"target_transform": "log", "select": 4},
        },
        {"kind": "lasso"},
        {"kind": "external", "prediction_column": "old"},
    ]
    spec = {
        "datasets": [dataset | REGRESSION | WEIGHTED],
        "splits": ["test_set", *THREE_FOLDS],
        "models": models,
        "metric": "mae",
        "diagnostics": ["final_model", "importance", "learning_curve"],
    }
    return local.run(spec), test[test["w"] > 0]


def test_a_test_file_an_external_column_and_segments_are_weighted(with_test_file):
    experiment, test = with_test_file
    place = {"split": "test_set", "model": "external"}
    [summary] = experiment.table("summary", **place)
    assert summary["test"]["mae"]["value"] == pytest.approx(weighted_error(test))
    red = next(row for row in experiment.table("segments", **place) if row["value"] == "red")
    assert red["test"]["mae"] == pytest.approx(weighted_error(test[test["colour"] == "red"]))
    assert {row["status"] for row in experiment.table("diagnostics")} == {"succeeded"}


def weighted_error(frame):
    return mean_absolute_error(frame["target"], frame["old"], sample_weight=frame["w"])


def test_the_final_model_predicts_in_the_targets_units(local, with_test_file):
    experiment, test = with_test_file
    items = experiment.table("models")
    assert len(items) == 2
    for item in items:
        file = local.final_model(item)
        model = skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))
        served = experiment.table("predictions", split="test_set", model=item["model"])
        assert model.predict(test) == pytest.approx([row["predicted"] for row in served], abs=1e-9)


def test_the_worst_errors_are_the_largest(with_test_file):
    rows = with_test_file[0].table("predictions", split="test_set", model="lasso", wrong=True)
    sizes = [abs(row["predicted"] - row["actual"]) for row in rows]
    assert len(sizes) == len(with_test_file[1]) and sizes == sorted(sizes, reverse=True)


@pytest.mark.slow
def test_the_script_prints_the_served_scores(local, with_test_file, python):
    sampled = {"id": "diabetes", "sample": {"rows": 30}} | REGRESSION
    zeros = {
        "id": local.upload(priced(30).replace({"target": {priced(30)["target"][0]: 0}}))["id"]
    } | REGRESSION
    weighted_classes = {
        "id": local.upload(with_weights(mixed()))["id"],
        "costs": {"bee": {"ant": 4}},
    } | WEIGHTED
    tuned = {"kind": "logistic_regression", "threshold": "tune"}
    for experiment in (
        with_test_file[0],
        local.run({"datasets": [sampled], "splits": ["leave_one_out", "holdout"], "metric": "r2"}),
        local.run({"datasets": [zeros], "splits": THREE_FOLDS, "metric": "mape"}),
        local.run({"datasets": [weighted_classes], "splits": THREE_FOLDS, "models": [tuned]}),
    ):
        printed, served = scores_of_script(experiment, python)
        assert printed == served


def test_predictions_are_numbers_in_every_download(api):
    experiment = api.run(
        {"datasets": [{"id": "diabetes"} | REGRESSION], "splits": ["holdout"], "models": ["ridge"]}
    )
    served = pd.DataFrame(experiment.table("predictions"))
    for suffix, read in ((".parquet", pd.read_parquet), (".csv", pd.read_csv)):
        table = read(io.BytesIO(api.get(f"{experiment.url}/predictions{suffix}").content))
        for side in ("actual", "predicted"):
            assert table[side].tolist() == pytest.approx(served[side].tolist())


def linear(rows, noise=1.0):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(target=3 * frame["a"] + 2 * frame["b"] + noise * random.normal(size=rows))


def codes(experiment):
    return {finding["code"] for finding in experiment.table("findings")}


@pytest.mark.parametrize(
    ("rows", "dataset"), [(30, {}), (300, {"group": "plot"})], ids=["few_rows", "few_groups"]
)
def test_small_test_parts_do_not_turn_a_good_r2_negative(local, rows, dataset):
    frame = linear(rows)
    if dataset:
        frame["plot"] = frame["target"].rank().astype(int) * 10 // (rows + 1)
    dataset = dataset | REGRESSION | {"id": local.upload(frame)["id"]}
    experiment = local.run({"datasets": [dataset], "models": ["ridge"], "metric": "r2"})
    score = experiment.summary()["ridge"]["test"]["r2"]
    assert score["basis"] == "pooled" and score["value"] > 0.8 > score["mean"]
    assert "no_better_than_baseline" not in codes(experiment)


@pytest.mark.parametrize(("noise", "is_leak"), [(0, True), (0.2, False)])
def test_a_total_beside_its_parts_fails_the_gate(local, noise, is_leak):
    dataset = REGRESSION | {"id": local.upload(linear(300, noise))["id"]}
    experiment = local.run({"datasets": [dataset], "require": [{"model": "ridge", "max": 1}]})
    assert ("perfect_fit" in codes(experiment), experiment["passed"]) == (is_leak, not is_leak)


def test_a_test_file_in_another_unit_is_found(local):
    frame = linear(200).assign(target=lambda frame: frame["target"] + 50)
    test = frame[100:].assign(target=frame["target"] * 1000)
    dataset = REGRESSION | {"id": local.upload(frame[:100])["id"], "test": local.upload(test)["id"]}
    assert "test_file_differs" in codes(local.run({"datasets": [dataset]}))


@pytest.mark.parametrize(("unit", "is_raised"), [(0.001, True), (1, False), (1000, True)])
def test_weights_in_another_unit_are_named(local, unit, is_raised):
    frame = with_weights(linear(50)).assign(w=lambda frame: frame["w"] * unit)
    findings = local.plan({"datasets": [REGRESSION | WEIGHTED | {"id": local.upload(frame)["id"]}]})[
        "findings"
    ]
    assert ("weight_scale" in {finding["code"] for finding in findings}) == is_raised
