"""Each shortcut of a regressor, and each under row weights, gives what the estimator itself gives."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.steps import PREPROCESS
from foldwise.evaluation.candidates import bundle_candidates, list_tuned_values
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.pipeline import make_pipeline
from foldwise.evaluation.tasks.regression import Regression
from foldwise_worker.engine import fitting
from foldwise_worker.engine.neighbours import NeighbourFitter
from foldwise_worker.engine.plain import Fitter
from tests.unit.engine.test_shortcuts import _one_thread, machine_with, random_part  # noqa: F401

LOG = {"preprocess.target_transform": "log"}


def numeric_part(seed, rows, columns, levels=None, **options):
    part = random_part(seed, rows, columns, 2, levels, **options)
    y = np.exp(part.x_fit[:, 0] + np.random.default_rng(seed).normal(size=rows))
    return replace(part, y_fit=y.round(1), task=Regression())


def pipelines_for(part, kind, tune, params):
    task = part.task.kind
    settings = LEARNERS[task][kind].defaults
    settings |= {f"preprocess.{name}": parameter.default for name, parameter in PREPROCESS.items()} | params
    model = ModelConfig(kind=kind, task=task, settings=settings, tune=tune, seed=3)
    return [make_pipeline(kind, settings | tuned, "n", 3, task) for tuned in list_tuned_values(model)]


def assert_as_plain(part, kind, tune, params=None, cores=1, tolerance=0.0):
    """Gives the names of the fitters that served."""
    pipelines, fitters = pipelines_for(part, kind, tune, params or {}), {}
    for pipeline in (pipelines[position] for bundle in bundle_candidates(pipelines) for position in bundle):
        chosen = fitting.choose_fitter(pipeline, part, "fast", is_finite=True)
        assert chosen is not Fitter
        fitter = fitters.setdefault((pipeline.family, chosen.__name__), chosen(part, machine_with(cores)))
        ours = fitting.run(fitter, pipeline, True, is_finite=True)
        plain = fitting.run(Fitter(part, machine_with()), pipeline, True, is_finite=True)
        for own, expected in ((ours.test, plain.test), (ours.train, plain.train)):
            np.testing.assert_allclose(own.predicted, expected.predicted, rtol=0, atol=tolerance)
            np.testing.assert_array_equal(own.scores, expected.scores)
    return {name for _, name in fitters}


@pytest.mark.parametrize("seed", range(12))
def test_one_search_serves_every_k_also_where_distances_tie(seed):
    columns, levels = [(2, 4), (4, 3), (17, 2), (20, None), (5, None), (16, 3)][seed % 6]
    grid = {"n_neighbors": [1, 2, 3, 8, 9, 19, 20, 31], "weights": ["uniform", "distance"], "p": [1, 2]}
    part = numeric_part(seed, [40, 300][seed // 6], columns, levels)
    assert_as_plain(part, "knn", grid, tolerance=1e-13 if levels else 0)


def test_a_mean_of_tied_neighbours_has_the_same_bits_alone_and_in_a_grid():
    part = numeric_part(0, 300, 16, levels=3)
    larger, wanted = pipelines_for(part, "knn", {"n_neighbors": [31, 20]}, {})
    shared = NeighbourFitter(part, machine_with())
    shared.fit(larger)
    alone = NeighbourFitter(part, machine_with()).fit(wanted)("train")
    np.testing.assert_array_equal(shared.fit(wanted)("train").predicted, alone.predicted)


GRIDS = [
    ("random_forest", {"n_estimators": [1, 4, 9]}, {}, True),
    ("random_forest", {"n_estimators": [2, 5]}, {"max_leaf_nodes": 9}, False),
    ("gradient_boosting", {"max_iter": [1, 4, 9], "max_bins": [2, 3]}, {}, True),
    ("gradient_boosting", {"max_iter": [2, 9, 30]}, {"early_stopping": True, "n_iter_no_change": 1}, True),
    ("adaboost", {"n_estimators": [1, 4, 9]}, {}, False),
    ("decision_tree", {"max_depth": [None, *range(1, 20, 2)]}, {"ccp_alpha": 0.01}, False),
]
GRIDS_OF_NUMBERS = [
    ("extra_trees", {"n_estimators": [2, 5]}, LOG, True),
    ("gradient_boosting", {"max_iter": [2, 5], "preprocess.target_transform": [None, "log"]}, {}, True),
    ("gradient_boosting", {"max_iter": [1, 3]}, {"loss": "absolute_error"}, False),
    ("decision_tree", {"max_depth": [None, *range(1, 30, 2)]}, {"max_features": 2}, True),
    ("decision_tree", {"max_depth": [None, 2, 30]}, {"criterion": "absolute_error"}, False),
]


def with_weights(part):
    return replace(part, weights=np.random.default_rng(0).exponential(size=len(part.y_fit)))


@pytest.mark.parametrize("weigh", [replace, with_weights])
@pytest.mark.parametrize(("kind", "tune", "params", "is_compiled"), GRIDS + GRIDS_OF_NUMBERS)
def test_the_larger_regressor_holds_the_smaller(kind, tune, params, is_compiled, weigh):
    served = assert_as_plain(weigh(numeric_part(7, 200, 5, levels=4)), kind, tune, params)
    assert {"Compiled" in name for name in served} == {is_compiled}


@pytest.mark.parametrize(("kind", "tune", "params", "is_compiled"), GRIDS)
def test_the_larger_classifier_holds_the_smaller_under_weights(kind, tune, params, is_compiled):
    served = assert_as_plain(with_weights(random_part(7, 200, 5, 3, levels=4)), kind, tune, params)
    assert {"Compiled" in name for name in served} == {is_compiled}


def test_spare_cores_change_no_regression_tree():
    part = numeric_part(2, 12_000, 5, tested=4200)
    assert_as_plain(part, "random_forest", {"n_estimators": [3]}, {"max_depth": 4}, cores=2)


@pytest.mark.parametrize("params", [{}, LOG, {"kernel": "linear"}])
@pytest.mark.parametrize("unit", [1, 1e7])
def test_a_compiled_svr_is_within_a_hundredth_of_the_targets_spread(params, unit):
    part = numeric_part(1, 200, 6)
    part = replace(part, y_fit=part.y_fit * unit)
    assert_as_plain(part, "svm", {"C": [0.3, 3.0]}, params, tolerance=0.01 * part.y_fit.std())
