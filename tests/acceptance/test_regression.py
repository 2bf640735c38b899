"""Regression and weighted rows give plain scikit-learn's numbers."""

import numpy as np
import pytest

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.regressors import REGRESSORS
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
