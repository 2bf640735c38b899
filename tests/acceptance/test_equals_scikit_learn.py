"""Folds, predictions and scores are those of plain scikit-learn."""

import numpy as np
import pandas as pd
import pytest

from tests.oracle.comparison import plain_conditions, run_and_compare
from tests.oracle.experiment import run
from tests.oracle.pipeline import ESTIMATORS
from tests.oracle.problem import builtin, problem_of
from tests.oracle.tables import mixed, tied

# One of each family. All metrics on all models would spend the time in sklearn.metrics.
FEW = {"metrics": ["roc_auc", "log_loss"], "train_scores": False}
THREE_FOLDS = {"kind": "kfold", "folds": 3}
QUICK = {
    "random_forest": {"n_estimators": 8},
    "extra_trees": {"n_estimators": 8},
    "gradient_boosting": {"max_iter": 8, "min_samples_leaf": 5},
    "adaboost": {"n_estimators": 8},
    "mlp": {"hidden_layer_sizes": [6], "max_iter": 30},
}


@pytest.mark.parametrize("classes", [2, 3])
def test_every_metric_on_test_and_training_parts(local, classes):
    run_and_compare(local, mixed(classes=classes), splits=[THREE_FOLDS], models=["svm", "knn"])


@pytest.mark.parametrize("classes", [2, 4])
def test_every_model_kind_with_gaps_and_categories(local, classes):
    models = [{"kind": kind, "params": QUICK.get(kind, {})} for kind in ESTIMATORS]
    run_and_compare(
        local, mixed(classes=classes), splits=[{"kind": "kfold", "folds": 2}], models=models, **FEW
    )


def test_every_model_kind_when_a_training_part_lacks_a_class(local):
    frame = mixed(classes=3)
    frame.loc[frame.index[-3:], "target"] = "asp"
    # Shallow, so that a tree's probabilities are not just 0 and 1.
    params = QUICK | {"decision_tree": {"max_depth": 2}}
    models = [{"kind": kind, "params": params.get(kind, {})} for kind in ESTIMATORS]
    run_and_compare(local, frame, splits=[{"kind": "time_series", "folds": 2}], models=models, **FEW)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_default_models_on_the_built_in_datasets(local, name):
    run_and_compare(local, builtin(name), {"id": name}, splits=["holdout"], **FEW)


def placed(rows=60):
    """With columns that say where a row belongs."""
    random = np.random.default_rng(1)
    return mixed(rows, classes=3).assign(
        visit=[f"s_{subject}_{at}" for at, subject in enumerate(random.integers(9, size=rows))],
        day=random.integers(25, size=rows),
        part=random.choice(["a", "b", "c"], size=rows),
    )


FEATURES = {"features": ["noise", "colour", "size", "flag", "weight"]}
GROUP = {"group": {"column": "visit", "before_last": "_"}}
SPLITS = {
    "repeated holdout": ({}, {"kind": "holdout", "repeats": 3, "test_size": 0.25, "seed": 7}),
    "unstratified holdout by count": ({}, {"kind": "holdout", "test_size": 11, "stratify": False}),
    "default kfold": ({}, {"kind": "kfold"}),
    "repeated kfold": ({}, THREE_FOLDS | {"repeats": 2, "seed": 0}),
    "unstratified kfold": ({}, THREE_FOLDS | {"repeats": 2, "stratify": False}),
    "more folds than any class has rows": ({"sample": {"rows": 15}}, {"kind": "kfold", "folds": 8}),
    "leave one out": ({"sample": {"rows": 16, "seed": 3}}, {"kind": "leave_one_out"}),
    "auto": ({"sample": {"rows": 12}}, {"kind": "auto"}),
    "grouped holdout": (GROUP, {"kind": "holdout", "repeats": 2}),
    "grouped kfold": (GROUP, THREE_FOLDS | {"repeats": 2}),
    "unstratified grouped kfold": (GROUP, THREE_FOLDS | {"stratify": False}),
    "leave one group out": (GROUP, {"kind": "leave_one_out"}),
    "time in file order": ({}, {"kind": "time_series", "folds": 3, "gap": 2}),
    "time in file order after sample": ({"sample": {"rows": 48}}, {"kind": "time_series", "folds": 3}),
    "time with ties after sample": ({"order_by": "day", "sample": {"rows": 48}}, {"kind": "time_series"}),
    "predefined test part": ({}, {"kind": "predefined", "column": "part", "test": ["c", "a"]}),
    "predefined folds": ({}, {"kind": "predefined", "column": "part"}),
}


@pytest.mark.parametrize("case", SPLITS)
def test_every_split_kind(local, case):
    dataset, split = SPLITS[case]
    run_and_compare(local, placed(), FEATURES | dataset, splits=[split], models=["knn"], **FEW)


def test_default_models_under_leave_one_out(local):
    run_and_compare(local, tied(14), splits=["leave_one_out"], **FEW)


@pytest.mark.parametrize(("classes", "columns"), [(2, 3), (3, 3), (2, 18)])
def test_neighbours_with_tied_distances(local, classes, columns):
    """Above 15 columns scikit-learn searches by brute force, which breaks ties differently."""
    settings = [
        {"n_neighbors": k, "weights": weights} for k in (1, 4, 9) for weights in ("uniform", "distance")
    ]
    models = [{"kind": "knn", "name": str(it), "params": it} for it in [*settings, {"p": 1}]]
    frame = tied(150, classes, columns=columns)
    run_and_compare(local, frame, splits=[{"kind": "kfold", "folds": 2}], models=models, metrics=["brier"])


def test_neighbours_on_four_columns_of_titanic(local, data):
    dataset = {"target": "Survived", "features": ["Pclass", "Age", "SibSp", "Parch"]}
    run_and_compare(local, pd.read_csv(data / "titanic.csv"), dataset, models=["knn"], baseline=False, **FEW)


def test_every_preprocessing_option(local):
    options = [{"scale": scale} for scale in ("minmax", "robust", "none")]
    options += [{"impute": "mean"}, {"select": 3}, {"pca": 2}, {"select": 5, "pca": 3, "scale": "standard"}]
    models = [
        {"kind": kind, "name": f"{kind} {option}", "preprocess": option}
        for option in options
        for kind in ("knn", "naive_bayes")
    ]
    spec = {"preprocess": {"scale": "robust"}, "splits": ["holdout"], "metrics": ["brier"], "seed": 5}
    run_and_compare(local, mixed(), models=models, **spec)


@pytest.mark.parametrize(
    "dataset",
    [
        {"missing": "drop_rows"},
        {"missing": "drop_rows", "exclude": ["size"], "sample": {"rows": 50}},
        {"labels": {"ant": "insect", "bee": "insect"}},
        {"labels": {"ant": "zebra", "bee": "cat"}, "positive_label": "cat"},
        {"categorical": ["code", "flag"]},
    ],
    ids=str,
)
def test_choices_of_rows_columns_and_classes(local, dataset):
    frame = mixed(classes=3).assign(code=np.resize([10, 9, 100, np.nan, 2], 90))
    frame.loc[[3, 40], "target"] = np.nan
    run_and_compare(local, frame, dataset, splits=["holdout"], models=["knn", "decision_tree"], **FEW)


def test_a_column_with_more_than_100_categories(local):
    frame = mixed(400).assign(town=[f"t{n}" for n in np.random.default_rng(0).integers(160, size=400)])
    run_and_compare(local, frame, splits=["holdout"], models=["knn", "logistic_regression"], **FEW)


def test_a_column_that_is_empty_in_a_training_part(local):
    frame = mixed(40).assign(late=[np.nan] * 30 + [1.5, 2.5] * 5)
    run_and_compare(local, frame, splits=[{"kind": "time_series", "folds": 3}], models=["knn", "lda"], **FEW)


@pytest.mark.parametrize("size", [100, 3000])
def test_the_default_svm_agrees_within_its_solvers_tolerance(local, size):
    frame, split = mixed(size, classes=2), {"kind": "holdout"}
    spec = {"splits": [split], "models": ["svm"], "baseline": False, **FEW}
    rows = local.run({"datasets": [local.upload(frame)["id"]], **spec}).table("predictions")
    with plain_conditions():
        [fit] = run(problem_of(frame, {}), split, {"kind": "svm", "settings": {}}, spec).fits
    np.testing.assert_allclose([list(row["scores"].values()) for row in rows], fit.test.scores, atol=5e-3)
    labels = list(rows[0]["scores"])
    assert (
        sum(row["predicted"] != labels[code] for row, code in zip(rows, fit.test.predicted, strict=True)) <= 1
    )
    assert all(row["predicted"] == max(row["scores"], key=row["scores"].get) for row in rows)
