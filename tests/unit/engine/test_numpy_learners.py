"""Logistic regression, naive Bayes and the baseline give the estimator's own bits."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise_worker.engine import fitting
from foldwise_worker.engine.bayes import BayesFitter
from foldwise_worker.engine.logistic import LogisticFitter
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.priors import PriorFitter
from tests.unit.engine.test_shortcuts import pipelines_for, random_part, task_with


def random_fold(seed):
    """Of any layout and shape, at times with ties, a constant column, huge values or a missing class."""
    random = np.random.default_rng(seed)
    rows, columns = [(12, 1), (30, 40), (200, 9), (9, 3), (7000, 30), (20, 9000)][seed % 6]
    classes = random.choice([2, 2, 3, 9])
    fold = random_part(seed, rows, columns, classes, random.choice([None, 2]), random.choice([1, 2, 60]))
    scales = random.choice([1, 1, 1, 0, 1e6], columns) if random.random() < 0.3 else 1
    order = random.choice(["C", "F"])
    x = {side: np.asarray(values * scales, order=order) for side, values in fold.x.items()}
    y = np.concatenate([[0, 1], fold.y_fit[2:]]) + random.integers(2)
    return replace(fold, x_fit=x["train"], x=x, y_fit=y, task=task_with(classes + 1))


def assert_identical(shortcut, pipelines, fold):
    for pipeline in pipelines:
        assert fitting.choose_fitter(pipeline, fold, "fast", is_finite=True) is shortcut
        with threadpool_limits(1):
            ours, plain = (
                fitting.run(fitter(fold, Machine()), pipeline, train_scores=True, is_finite=True)
                for fitter in (shortcut, Fitter)
            )
        assert ours.converged == plain.converged
        for got, expected in ((ours.test, plain.test), (ours.train, plain.train)):
            np.testing.assert_array_equal(got.predicted, expected.predicted)
            np.testing.assert_array_equal(got.scores, expected.scores)


@pytest.mark.parametrize("seed", range(48))
def test_logistic_regression(seed):
    choices = {
        "fit_intercept": [True, False],
        "class_weight": [None, "balanced"],
        "tol": [1e-4, 0.0, 10.0],
        "max_iter": [1, 7, 60, 60],
    }
    random = np.random.default_rng(seed)
    params = {name: values[random.integers(len(values))] for name, values in choices.items()}
    pipelines = pipelines_for("logistic_regression", {"C": [0.01, 30]}, **params)
    assert_identical(LogisticFitter, pipelines, random_fold(seed))


def test_other_solvers_and_a_single_class_are_left_to_the_estimator():
    fold = random_fold(2)
    usual, other = pipelines_for("logistic_regression", {"solver": ["lbfgs", "saga"]})
    assert not LogisticFitter.serves(other, fold)
    assert not LogisticFitter.serves(usual, replace(fold, y_fit=np.ones_like(fold.y_fit)))


@pytest.mark.parametrize("seed", range(24))
def test_the_baseline(seed):
    assert_identical(PriorFitter, pipelines_for("dummy", {"strategy": ["prior"]}), random_fold(seed))


@pytest.mark.parametrize("seed", range(48))
def test_naive_bayes(seed):
    fold = random_fold(seed)
    if seed % 7 == 0:
        fold = replace(fold, y_fit=np.ones_like(fold.y_fit))
    assert_identical(BayesFitter, pipelines_for("naive_bayes", {"var_smoothing": [0, 1e-9, 0.1]}), fold)
