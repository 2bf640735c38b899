"""Tuning chooses and scores as GridSearchCV does inside cross_validate."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, ParameterSampler, StratifiedKFold, cross_validate

from tests.oracle.comparison import close, plain_conditions, run_and_compare
from tests.oracle.pipeline import pipeline_of
from tests.oracle.problem import problem_of
from tests.oracle.tables import mixed, tied

NESTED = {"kind": "kfold", "folds": 2, "inner": {"kind": "kfold", "folds": 3}}
THREE_PARTS = {"kind": "holdout", "inner": {"kind": "holdout", "seed": 1}}
LEAN = {"baseline": False, "metrics": [], "train_scores": False}


@pytest.mark.parametrize(
    ("kind", "grid", "metric", "classes"),
    [
        ("knn", {"weights": ["uniform", "distance"], "n_neighbors": [1, 2, 6, 15]}, "f1_macro", 3),
        ("knn", {"n_neighbors": [8, 3, 4], "p": [2, 1]}, "accuracy", 2),
        ("svm", {"C": [0.1, 1, 10], "gamma": ["scale", 0.5]}, "roc_auc", 2),
        ("decision_tree", {"max_depth": [2, 30, None]}, "balanced_accuracy", 3),
    ],
)
def test_nested_scores_and_choices_equal_grid_search_with_ties(local, kind, grid, metric, classes):
    frame = tied(classes=classes)
    spec = {"datasets": [local.upload(frame)["id"]], "splits": [NESTED], "metric": metric}
    experiment = local.run(spec | {"models": [{"kind": kind, "tune": grid}], "baseline": False})

    problem = problem_of(frame, {})
    outer, inner = (StratifiedKFold(folds, shuffle=True, random_state=42) for folds in (2, 3))
    prefixed = {f"model__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipeline_of(kind, {}, problem), prefixed, cv=inner, scoring=metric)
    with plain_conditions():
        expected = cross_validate(
            search, problem.x, problem.y, cv=outer, scoring=metric, return_estimator=True
        )

    folds, candidates = experiment.table("folds"), experiment.table("candidates")
    assert [fold["test"][metric] for fold in folds] == close(expected["test_score"].tolist())
    for fold, searched in zip(folds, expected["estimator"], strict=True):
        own = [it for it in candidates if it["fold"] == fold["fold"]]
        assert [it["validation"][metric] for it in own] == close(
            searched.cv_results_["mean_test_score"].tolist()
        )
        assert [at for at, it in enumerate(own) if it["selected"]] == [searched.best_index_]
        assert {f"model__{name}": fold["params"][name] for name in grid} == searched.best_params_


def test_candidates_have_every_metric_on_validation_and_training_parts(local):
    model = {"kind": "knn", "tune": {"n_neighbors": [1, 7]}}
    run_and_compare(local, mixed(), splits=[THREE_PARTS], models=[model], baseline=False)


@pytest.mark.parametrize(
    ("kind", "grid"),
    [
        ("svm", {"C": [10, 0.5], "class_weight": [None, "balanced"]}),
        ("svm", {"kernel": ["linear", "poly", "sigmoid"]}),
        ("random_forest", {"n_estimators": [6, 2, 9]}),
        ("extra_trees", {"n_estimators": [2, 7], "max_depth": [2, None]}),
        ("gradient_boosting", {"max_iter": [7, 2], "min_samples_leaf": [3]}),
        ("adaboost", {"n_estimators": [1, 8, 3]}),
        ("logistic_regression", {"C": [0.01, 1], "preprocess.pca": [2, None]}),
        ("knn", {"metric": ["cosine", "chebyshev"], "n_neighbors": [3, 40]}),
        ("knn", {"preprocess.select": [1, 4], "preprocess.impute": ["mean", "median"]}),
        ("naive_bayes", {"preprocess.scale": ["none", "standard"]}),
    ],
    ids=str,
)
def test_candidates_that_could_share_work_score_as_if_fitted_alone(local, kind, grid):
    spec = {"splits": [THREE_PARTS], "models": [{"kind": kind, "tune": grid}], "baseline": False}
    run_and_compare(local, mixed(classes=3), metrics=["roc_auc", "brier"], **spec)


@pytest.mark.parametrize(
    ("dataset", "split", "metric"),
    [
        ({"group": "subject"}, NESTED, "f1_macro"),
        ({"group": "subject"}, THREE_PARTS, "log_loss"),
        ({"group": "subject"}, {"kind": "holdout", "inner": {"kind": "leave_one_out"}}, "roc_auc"),
        ({"sample": {"rows": 16}}, {"kind": "holdout", "inner": {"kind": "leave_one_out"}}, "mcc"),
        ({"order_by": "subject"}, {"kind": "time_series", "folds": 2, "gap": 1}, "accuracy"),
        ({}, {"kind": "predefined", "column": "subject", "test": [0, 1]}, "f1"),
        ({}, {"kind": "holdout", "inner": {"kind": "predefined", "column": "subject"}}, "kappa"),
        ({}, {"kind": "holdout", "inner": {"kind": "kfold", "folds": 2, "repeats": 2}}, "brier"),
    ],
    ids=str,
)
def test_tuning_under_every_inner_split(local, dataset, split, metric):
    frame = tied(90).assign(subject=np.random.default_rng(2).integers(8, size=90))
    model = {"kind": "knn", "tune": {"n_neighbors": [1, 4]}}
    run_and_compare(local, frame, dataset, splits=[split], models=[model], metric=metric, **LEAN)


def test_draws_are_those_of_randomized_search_in_grid_order(local):
    grid = {"n_neighbors": list(range(1, 21)), "p": [1, 2]}
    spec = {"datasets": ["iris"], "splits": [THREE_PARTS], "seed": 9, **LEAN}
    experiment = local.run(spec | {"models": [{"kind": "knn", "tune": grid, "draws": 6}]})
    drawn = sorted(ParameterSampler(grid, 6, random_state=9), key=lambda it: (it["n_neighbors"], it["p"]))
    assert [it["params"] for it in experiment.table("candidates")] == drawn


def test_a_sweep_gives_each_combination_the_numbers_of_a_model_of_its_own(local):
    spec = {"datasets": [local.upload(tied())["id"]], "splits": [NESTED], "baseline": False}
    sweep = {"n_neighbors": [2, 9], "preprocess.scale": ["none", "minmax"]}
    swept = local.run(spec | {"models": [{"kind": "knn", "sweep": sweep}]})
    names = [
        f"knn(n_neighbors={k}, preprocess.scale={scale})" for k in (2, 9) for scale in ("none", "minmax")
    ]
    assert list(swept.summary()) == names
    alone = {"kind": "knn", "name": names[1], "params": {"n_neighbors": 2}, "preprocess": {"scale": "minmax"}}
    assert swept.table("predictions", model=names[1]) == local.run(spec | {"models": [alone]}).table(
        "predictions"
    )
