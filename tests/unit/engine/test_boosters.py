"""The boosters' shortcuts give the plain estimator's bits, on any number of cores."""

import numpy as np
import pytest

from foldwise.catalog.learners import LEARNERS
from foldwise.evaluation.pipeline import make_pipeline
from foldwise.evaluation.tasks import Classification, Regression
from foldwise_worker.engine.fitting import choose_fitter
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.preparing import PreparedFold

TASKS = {"classification": Classification(classes=list("abcd")), "regression": Regression()}


def make_fold(task):
    """With gaps and weights. Its training part lacks the second class."""
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 10))
    y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=len(x))
    y = y if task == "regression" else np.array([0, 2, 3])[np.digitize(y, [-1, 1])]
    x[random.random(x.shape) < 0.05] = np.nan
    return PreparedFold(x, y, {"test": x[:300]}, TASKS[task], weights=random.lognormal(size=len(x)))


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
def test_the_first_trees_of_a_larger_fit_are_the_smaller_fit(kind, task, cores):
    fold, machine = make_fold(task), Machine()
    machine.cores = cores
    settings = LEARNERS[task][kind].defaults | {"colsample_bytree": 0.7}
    pipelines = [make_pipeline(kind, settings | {"n_estimators": size}, "n" * 10, 1, task) for size in (8, 3)]
    shortcut = choose_fitter(pipelines[0], fold, "fast", is_finite=False)(fold, machine)
    shortcut.worth_threads = 0
    assert type(shortcut) is not Fitter and shortcut.threads == cores
    for pipeline in pipelines:
        quick, plain = (fitter.fit(pipeline)("test") for fitter in (shortcut, Fitter(fold, Machine())))
        assert np.array_equal(quick.predicted, plain.predicted)
        assert np.array_equal(quick.scores, plain.scores)
