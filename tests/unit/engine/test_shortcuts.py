"""Each shortcut gives what the estimator itself gives when it is fitted and asked plainly."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.steps import PREPROCESS
from foldwise.evaluation.candidates import bundle_candidates, list_tuned_values
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.pipeline import make_pipeline
from foldwise.evaluation.tasks import Classification
from foldwise_worker.engine import compiled, fitting
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.plain import Fitter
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


def pipelines_for(kind, tune, **params):
    defaults = {name: it.default for name, it in CLASSIFIERS[kind].params.items()}
    defaults |= {f"preprocess.{name}": it.default for name, it in PREPROCESS.items()}
    model = ModelConfig(kind=kind, settings=defaults | params, tune=tune, seed=3)
    return [make_pipeline(kind, model.settings | tuned, "n", 3) for tuned in list_tuned_values(model)]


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
        chosen = fitting.choose_fitter(pipeline, part, "fast", is_finite=True)
        fitter = fitters.setdefault((pipeline.family, chosen), chosen(part, machine_with(cores)))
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
        ("extra_trees", {"n_estimators": [2, 5]}, {"class_weight": "balanced"}),
        ("gradient_boosting", {"max_iter": [2, 5], "max_bins": [2, 3], "learning_rate": [0.1, 0.5]}, {}),
        ("gradient_boosting", {"max_iter": [1, 3]}, {"learning_rate": 2e6}),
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


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    ("classes", "gamma", "weight"), [(2, "scale", None), (4, 0.05, "balanced"), (3, "auto", None)]
)
def test_a_compiled_svm_changes_at_most_one_label_in_a_thousand(kernel, classes, gamma, weight):
    part = random_part(classes, 600, 8, classes, tested=3000, noise=3.0)
    pipelines = pipelines_for("svm", {"C": [0.5, 3.0]}, kernel=kernel, gamma=gamma, class_weight=weight)
    assert all(compiled.CompiledSvmFitter.serves(pipeline, part) for pipeline in pipelines)
    for predicted, scores, plain_predicted, plain_scores in both_ways(pipelines, part, sides=["test"]):
        assert (predicted != plain_predicted).mean() <= 0.001
        assert np.quantile(np.abs(scores - plain_scores), 0.99) < 0.01


def test_a_compiled_svm_gives_the_same_bits_whatever_the_grid_and_the_cores():
    part = random_part(0, 4200, 12, 3, tested=4200, noise=3.0)
    other, wanted = pipelines_for("svm", {"C": [0.3, 1.0]})
    alone = fitting.run(
        compiled.CompiledSvmFitter(part, machine_with(cores=1)), wanted, False, is_finite=True
    )
    fitter = compiled.CompiledSvmFitter(part, machine_with(cores=2))
    assert fitter.threads == 2
    in_a_grid = [fitting.run(fitter, pipeline, False, is_finite=True) for pipeline in (other, wanted)][1]
    np.testing.assert_array_equal(alone.test.scores, in_a_grid.test.scores)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("params", [{"kernel": "sigmoid"}, {"max_iter": 20}, {"tol": 0.1}])
def test_an_svm_that_the_compiled_solver_declines_is_exact(params):
    assert_identical(pipelines_for("svm", {"C": [0.1, 5.0]}, **params), random_part(3, 150, 4, 3, levels=3))


@pytest.mark.parametrize(
    "kind", ["decision_tree", "random_forest", "extra_trees", "gradient_boosting", "svm"]
)
def test_the_defaults_are_compiled_unless_a_value_is_not_finite(kind):
    (pipeline,), part = pipelines_for(kind, {}), random_part(0, 50, 3, 2)
    assert fitting.choose_fitter(pipeline, part, "fast", is_finite=True).__module__ == compiled.__name__
    assert fitting.choose_fitter(pipeline, part, "fast", is_finite=False) is Fitter


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_the_stock_engine_takes_no_shortcut(kind):
    (pipeline,) = pipelines_for(kind, {})
    assert fitting.choose_fitter(pipeline, random_part(0, 50, 3, 2), "stock", is_finite=True) is Fitter


def test_the_trees_and_forests_of_a_fold_rank_its_columns_once(monkeypatch):
    ranked, rank_columns = [], compiled.rank_columns
    monkeypatch.setattr(compiled, "rank_columns", lambda x: ranked.append(x) or rank_columns(x))
    part = random_part(0, 50, 3, 2)
    for kind in ("decision_tree", "random_forest", "extra_trees"):
        assert_identical(pipelines_for(kind, {"min_samples_leaf": [1, 5]}), part)
    assert len(ranked) == 1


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
