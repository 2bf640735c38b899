"""Each compiled regressor, and each learner under row weights, is held against scikit-learn's estimator."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from foldwise_worker.engine.kernels.boosting import model as boosting
from foldwise_worker.engine.kernels.boosting.bins import bin_rows
from foldwise_worker.engine.kernels.forest import model as forest
from foldwise_worker.engine.kernels.forest.ranks import rank_columns
from foldwise_worker.engine.kernels.svm import cache, solver
from foldwise_worker.engine.kernels.svm import model as svm
from foldwise_worker.engine.kernels.svm import regressor as svr
from tests.unit.engine.test_kernels import (  # noqa: F401
    AWKWARD_COLUMNS,
    BOOSTING_CHOICES,
    PLAIN_COLUMNS,
    SVM_CHOICES,
    TREE_CHOICES,
    _one_thread,
    assert_same_bits,
    draw,
    make_table,
    pick,
    pytestmark,
)

TARGETS = [
    lambda rng, y: y + rng.normal(size=len(y)),
    lambda rng, y: (y + rng.normal(size=len(y))).round(1),
    lambda rng, y: y * 0.1,
    lambda rng, y: y * 1000.0,
    lambda rng, y: (3 * y + 4 * rng.normal(size=len(y))).round() - 9,
    lambda rng, y: y + 1e8 + 1,
    lambda rng, y: 1e6 + y / 3,
    lambda rng, y: y * 1e-8,
    lambda rng, y: np.exp(y + rng.normal(size=len(y))) * (rng.random(len(y)) < 0.5),
]


def make_numbers(rng, rows, columns, kinds=AWKWARD_COLUMNS, targets=TARGETS):
    x, y, x_test = make_table(rng, rows, columns, 4, kinds)
    return x, pick(rng, targets)(rng, y), x_test


def draw_for_numbers(rng, choices):
    return draw(rng, {name: choices[name] for name in choices if name not in ("criterion", "class_weight")})


def draw_weights(rng, rows):
    return pick(rng, [None] * 4 + [rng.exponential(size=rows) + 0.01, rng.integers(1, 5, rows).astype(float)])


def assert_same_forest(stock, x, y, x_test, weights=None):
    args = stock.get_params() | ({"splitter": "random"} if "Extra" in type(stock).__name__ else {})
    assert forest.serves(args, x, y, weights)
    model = forest.fit(args, rank_columns(x), y, weights=weights)
    stock_trees = getattr(stock.fit(x, y, sample_weight=weights), "estimators_", [stock])
    assert np.array_equal(model.predict(x_test), stock.predict(x_test))
    assert model.depths == [tree.get_depth() for tree in stock_trees]
    assert [len(tree.nodes) for tree in model.trees] == [tree.tree_.node_count for tree in stock_trees]


def fit_booster(stock, x, y, weights=None):
    args = stock.get_params()
    assert boosting.serves(args, x, y, weights)
    stock.fit(x, y, sample_weight=weights)
    return boosting.fit(args, bin_rows(args, x, y, weights))


def fit_svr(stock, x, y):
    args = stock.get_params()
    assert svm.serves(args, x, y)
    return svr.fit(args, svr.cache_rows(args, x), y)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize(
    "estimator", [DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]
)
def test_trees_and_forests_give_the_same_bits(estimator, seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_numbers(rng, pick(rng, [1, 2, 9, 16, 60, 300, 700]), pick(rng, [1, 4, 15, 70]))
    if estimator is DecisionTreeRegressor:
        changed = draw_for_numbers(rng, TREE_CHOICES | {"splitter": ["random"]})
    elif rng.random() < 0.6:
        changed = draw_for_numbers(rng, TREE_CHOICES | {"max_samples": [1, 30, 900, 0.4, 1.0]})
        changed |= {"n_estimators": 3, "bootstrap": True}
    else:
        changed = draw_for_numbers(rng, TREE_CHOICES) | {"n_estimators": 3, "bootstrap": False}
    assert_same_forest(estimator(**changed), x, y, x_test, draw_weights(rng, len(y)))


def test_a_tree_is_the_same_where_the_sort_falls_back_on_a_heap():
    rng, half = np.random.default_rng(0), np.arange(600) // 3
    # On a column that rises and falls, the median of three is a poor pivot.
    x = np.column_stack([np.concatenate((half, half[::-1])), rng.integers(0, 9, 1200)]).astype(float)
    assert_same_forest(DecisionTreeRegressor(random_state=0), x, rng.integers(0, 3, 1200) * 0.1, x + 0.4)


@pytest.mark.parametrize("seed", range(6))
def test_a_forest_of_classes_draws_its_rows_by_their_weights(seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_table(rng, 200, 5, 3)
    stock = ensemble.RandomForestClassifier(3, max_samples=pick(rng, [None, 0.5, 70]), random_state=seed)
    assert_same_forest(stock, x, y, x_test, rng.exponential(size=len(y)) * 5)


@pytest.mark.parametrize("seed", range(40))
def test_boosting_gives_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_numbers(rng, pick(rng, [2, 45, 200, 510]), pick(rng, [1, 4, 12, 70]))
    changed = draw_for_numbers(rng, BOOSTING_CHOICES | {"learning_rate": [0.01, 1, 2.0]})
    if (weights := draw_weights(rng, len(y))) is not None:
        changed["max_bins"] = 8  # scikit-learn takes seconds over more weighted bins.
    stock = ensemble.HistGradientBoostingRegressor(
        max_iter=5, min_samples_leaf=pick(rng, [1, 4, 20]), **changed
    )
    assert np.array_equal(fit_booster(stock, x, y, weights).predict(x_test), stock.predict(x_test))


@pytest.mark.parametrize("seed", range(8))
def test_boosting_stops_early_at_the_same_stage(seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_numbers(rng, 400, 5, targets=TARGETS[:2])
    stock = ensemble.HistGradientBoostingRegressor(
        early_stopping=True, n_iter_no_change=1 + seed % 3, max_bins=12, learning_rate=0.4, random_state=seed
    )
    model = fit_booster(stock, x, y, rng.random(len(y)) if seed % 2 else None)
    assert len(model.stages) == stock.n_iter_ < stock.max_iter
    assert np.array_equal(model.predict(x_test), stock.predict(x_test))


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5, 1: 0.5, 2: 1}])
def test_boosting_of_classes_takes_weights(class_weight):
    rng = np.random.default_rng(1)
    x, y, x_test = make_table(rng, 300, 4, 3)
    stock = ensemble.HistGradientBoostingClassifier(
        max_iter=4, max_bins=12, class_weight=class_weight, random_state=0
    )
    assert_same_bits(fit_booster(stock, x, y // 2, rng.exponential(size=len(y))), stock, x_test)


@pytest.mark.parametrize("seed", range(60))
def test_the_svr_agrees_within_its_tolerance(seed):
    rng = np.random.default_rng(seed)
    sizes = pick(rng, [2, 6, 40, 150]), pick(rng, [1, 3, 9, 30])
    x, y, x_test = make_numbers(rng, *sizes, PLAIN_COLUMNS, TARGETS[:3])
    changed = draw_for_numbers(rng, SVM_CHOICES | {"C": [0.001, 0.1, 10], "epsilon": [0, 0.5, 100]})
    stock = SVR(**{name: value for name, value in changed.items() if name != "random_state"})
    if stock.kernel != "rbf":
        x, x_test = x / 3, x_test / 3  # Else libsvm can take millions of steps.
    predicted = fit_svr(stock, x, y).predict(x_test)
    assert np.allclose(predicted, stock.fit(x, y).predict(x_test), rtol=0.01, atol=0.01)


def test_the_size_of_the_svrs_cache_changes_nothing(monkeypatch):
    x, y, x_test = make_numbers(np.random.default_rng(5), 1300, 3, PLAIN_COLUMNS[:1], TARGETS[:1])
    stock, widths = SVR(C=30), []
    roomy = fit_svr(stock, x, y).predict(x_test)
    assert np.allclose(roomy, stock.fit(x, y).predict(x_test), rtol=0, atol=0.01)

    def make_narrow_cache(formula, x, members):
        widths.append(len(members))
        return cache.make_cache(formula, x, members)

    monkeypatch.setattr(cache, "CACHE_VALUES", 4000)
    monkeypatch.setattr(solver, "make_cache", make_narrow_cache)
    assert np.array_equal(fit_svr(stock, x, y).predict(x_test, threads=2), roomy)
    assert min(widths) <= len(x) / 2


@pytest.mark.parametrize(
    ("family", "stock", "changed"),
    [
        (forest, DecisionTreeRegressor(), {"criterion": "absolute_error"}),
        (forest, DecisionTreeRegressor(), {"criterion": "poisson"}),
        (boosting, ensemble.HistGradientBoostingRegressor(), {"loss": "absolute_error"}),
        (boosting, ensemble.HistGradientBoostingRegressor(), {"learning_rate": 30}),
        (svm, SVR(), {"epsilon": 1e300}),
    ],
)
def test_other_arguments_and_vast_targets_are_declined(family, stock, changed):
    x, y, _ = make_numbers(np.random.default_rng(7), 50, 4, PLAIN_COLUMNS, TARGETS[:1])
    args = stock.get_params()
    assert family.serves(args, x, y)
    assert not family.serves(args | changed, x, y)
    assert not family.serves(args, x, y * 1e200)


def test_weights_that_would_round_or_vanish_are_declined():
    x, y, _ = make_table(np.random.default_rng(8), 50, 4, 2)
    weights, bagged = np.linspace(0.1, 1, len(y)), ensemble.RandomForestClassifier().get_params()
    assert forest.serves(bagged, x, y, weights)
    assert not forest.serves(bagged | {"bootstrap": False}, x, y, weights)
    assert not forest.serves(bagged | {"class_weight": "balanced"}, x, y, weights)
    assert not forest.serves(DecisionTreeRegressor().get_params(), x, y * 1.0, weights - 0.1)
    assert not boosting.serves(ensemble.HistGradientBoostingClassifier().get_params(), x, y, weights - 0.1)
