"""Each shortcut gives what the estimator itself gives when it is fitted and asked plainly."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.steps import PREPROCESS
from foldwise.evaluation.candidates import bundle_candidates, list_tuned_values
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.pipeline import make_pipeline
from foldwise.evaluation.tasks import Classification
from foldwise.refusal import Refusal
from foldwise_worker.engine import fitting
from foldwise_worker.engine.kernel_matrix import KernelMatrixFitter
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.preparing import PreparedFold


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def task_with(classes):
    return Classification(classes=list(map(str, range(classes))))


def random_part(seed, rows, columns, classes, levels=None, tested=60, noise=1.0):
    """Few `levels` make many rows equal, and many more equally far."""
    random = np.random.default_rng(seed)
    x = (
        random.integers(levels, size=(rows + tested, columns)) * 0.3
        if levels
        else random.normal(size=(rows + tested, columns))
    )
    y = (x @ random.normal(size=(columns, classes)) + noise * random.normal(size=(len(x), classes))).argmax(
        axis=1
    )
    x_fit = np.asfortranarray(x[:rows])
    return PreparedFold(
        x_fit, y[:rows], {"train": x_fit, "test": np.asfortranarray(x[rows:])}, task_with(classes)
    )


def pipelines_for(kind, tune, kernel_rows=0, **params):
    defaults = {name: it.default for name, it in LEARNERS[kind].params.items()}
    defaults |= {f"preprocess.{name}": it.default for name, it in PREPROCESS.items()}
    model = ModelConfig(kind=kind, settings=defaults | params, tune=tune, seed=3)
    return [
        make_pipeline(kind, model.settings | tuned, "n", 3, kernel_rows) for tuned in list_tuned_values(model)
    ]


def machine_with(cores=1, budget=None):
    machine = Machine(budget)
    machine.cores = cores
    return machine


def both_ways(pipelines, part, cores=1, shuffle=None, sides=("test", "train")):
    """Yields the shortcut's prediction, and the plain estimator's labels and scores."""
    order = [position for bundle in bundle_candidates(pipelines) for position in bundle]
    if shuffle is not None:
        np.random.default_rng(shuffle).shuffle(order)
    fitters = {}
    for pipeline in (pipelines[position] for position in order):
        fitter = fitters.setdefault(pipeline.family, fitting.make_fitter(pipeline, part, machine_with(cores)))
        outcome = fitting.run(fitter, pipeline, "train" in sides, is_finite=True)
        plain = pipeline.estimator.build().fit(part.x_fit, part.y_fit)
        for side in sides:
            scores = (plain.decision_function if pipeline.kind == "svm" else plain.predict_proba)(
                part.x[side]
            )
            ours = getattr(outcome, side)
            known = ours.scores[:, plain.classes_]
            yield (
                ours.predicted,
                known[:, 1] if scores.ndim == 1 else known,
                plain.predict(part.x[side]),
                scores,
            )


def assert_identical(*arguments, **options):
    for predicted, scores, plain_predicted, plain_scores in both_ways(*arguments, **options):
        np.testing.assert_array_equal(predicted, plain_predicted)
        np.testing.assert_array_equal(scores, plain_scores)


@pytest.mark.parametrize("seed", range(12))
def test_one_search_serves_every_k_also_where_distances_tie(seed):
    columns, levels = [(2, 4), (4, 3), (17, 2), (20, None), (5, None), (16, 3)][seed % 6]
    part = random_part(seed, rows=[40, 300][seed // 6], columns=columns, classes=2 + seed % 3, levels=levels)
    grid = {
        "n_neighbors": [1, 2, 3, 4, 8, 9, 16, 19, 20, 31],
        "weights": ["uniform", "distance"],
        "p": [1, 2],
    }
    assert_identical(pipelines_for("knn", grid), part, shuffle=seed if seed % 4 == 3 else None)


@pytest.mark.parametrize("metric", ["chebyshev", "cosine", "manhattan"])
def test_one_search_serves_the_other_metrics(metric):
    grid = {"n_neighbors": [1, 2, 5, 12], "weights": ["uniform", "distance"]}
    assert_identical(pipelines_for("knn", grid, metric=metric), random_part(1, 200, 6, 3, levels=4))


@pytest.mark.parametrize(("columns", "levels"), [(3, 5), (18, 2)])
def test_spare_cores_change_no_neighbour(columns, levels):
    part = random_part(5, 400, columns, 3, levels=levels, tested=4500)
    grid = {"n_neighbors": [2, 9, 12], "weights": ["uniform", "distance"]}
    assert_identical(pipelines_for("knn", grid), part, cores=2, sides=["test"])


@pytest.mark.parametrize("shuffle", [None, 1])
@pytest.mark.parametrize(
    ("kind", "tune", "params"),
    [
        ("random_forest", {"n_estimators": [1, 4, 9]}, {"class_weight": "balanced_subsample"}),
        ("random_forest", {"n_estimators": [2, 6]}, {"max_samples": 0.5}),
        ("extra_trees", {"n_estimators": [1, 4, 9]}, {}),
        ("adaboost", {"n_estimators": [1, 9, 20]}, {}),
        ("gradient_boosting", {"max_iter": [1, 4, 9]}, {"max_features": 0.5}),
        ("gradient_boosting", {"max_iter": [2, 9, 30]}, {"early_stopping": True, "n_iter_no_change": 1}),
        ("decision_tree", {"max_depth": [None, *range(1, 16)]}, {"max_features": 2}),
        ("decision_tree", {"max_depth": [None, *range(1, 16)]}, {"ccp_alpha": 0.01}),
        ("decision_tree", {"max_depth": [None, *range(1, 16)]}, {"max_leaf_nodes": 9}),
    ],
)
def test_the_larger_model_holds_the_smaller(kind, tune, params, shuffle):
    part = random_part(7, 200, 5, 3, levels=4)
    assert_identical(pipelines_for(kind, tune, **params), part, shuffle=shuffle)


@pytest.mark.parametrize(
    ("kind", "tune"), [("random_forest", {"n_estimators": [6]}), ("gradient_boosting", {"max_iter": [8]})]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_spare_cores_change_no_tree(kind, tune, classes):
    part = random_part(2, 12_000, 5, classes, tested=4200)
    assert_identical(pipelines_for(kind, tune, max_depth=6), part, cores=2, sides=["test"])


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_an_svm_votes_from_its_decision_values(classes, kernel):
    assert_identical(
        pipelines_for("svm", {"C": [0.1, 5.0]}, kernel=kernel),
        random_part(classes, 150, 4, classes, levels=3),
    )


@pytest.mark.parametrize(
    ("classes", "gamma", "weight"), [(2, "scale", None), (4, 0.05, "balanced"), (3, "auto", None)]
)
def test_a_kernel_matrix_changes_at_most_one_label_in_a_thousand(classes, gamma, weight):
    part = random_part(classes, 2000, 8, classes, tested=2000, noise=3.0)
    pipelines = pipelines_for("svm", {"C": [0.5, 3.0]}, kernel_rows=2000, gamma=gamma, class_weight=weight)
    assert all(KernelMatrixFitter(part, machine_with()).uses_matrix(pipeline) for pipeline in pipelines)
    for predicted, scores, plain_predicted, plain_scores in both_ways(pipelines, part, sides=["test"]):
        assert (predicted != plain_predicted).mean() <= 0.001
        assert np.quantile(np.abs(scores - plain_scores), 0.99) < 0.01


def test_a_kernel_matrix_gives_the_same_bits_whatever_the_grid_and_the_cores():
    part = random_part(0, 4200, 6, 3, tested=4200, noise=3.0)
    other, wanted = pipelines_for("svm", {"C": [0.3, 1.0]}, kernel_rows=5000)
    alone = fitting.run(KernelMatrixFitter(part, machine_with(cores=1)), wanted, False, is_finite=True)
    fitter = KernelMatrixFitter(part, machine_with(cores=2))
    in_a_grid = [fitting.run(fitter, pipeline, False, is_finite=True) for pipeline in (other, wanted)][1]
    np.testing.assert_array_equal(alone.test.scores, in_a_grid.test.scores)


@pytest.mark.parametrize(
    ("rows", "limit", "noise"), [(1999, 5000, 3.0), (2500, 2499, 3.0), (2500, 5000, 0.0)]
)
def test_no_kernel_matrix_on_few_rows_past_the_setting_or_with_few_support_vectors(rows, limit, noise):
    (pipeline,) = pipelines_for("svm", {}, kernel_rows=limit, C=10.0)
    assert not KernelMatrixFitter(random_part(0, rows, 3, 2, noise=noise), machine_with()).uses_matrix(
        pipeline
    )


def test_a_kernel_matrix_past_the_budget_fails_with_the_numbers():
    (pipeline,) = pipelines_for("svm", {}, kernel_rows=5000)
    fitter = KernelMatrixFitter(random_part(0, 2048, 8, 2, noise=3.0), machine_with(budget=2**24))
    with pytest.raises(Refusal, match="2,048 rows needs about 32 MiB, and the worker's budget is 16 MiB"):
        fitter.fit(pipeline)


def test_large_work_takes_turns_and_small_work_does_not():
    first, second = machine_with(budget=1000), machine_with(budget=1000)
    waits = []
    second.on_waiting = lambda: (waits.append(first.holds_memory_lock), first.release())
    first.reserve(900, "work", "")
    second.reserve(400, "work", "")
    assert not waits
    second.reserve(900, "work", "")
    assert waits[0] is True
    assert second.holds_memory_lock
    second.release()
