"""Each compiled learner is held against scikit-learn's estimator, on awkward tables and drawn parameters."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.estimator import load_class
from foldwise_worker.engine.kernels.boosting import model as boosting
from foldwise_worker.engine.kernels.boosting.bins import bin_rows, binning_key
from foldwise_worker.engine.kernels.compiling import KERNELS
from foldwise_worker.engine.kernels.forest import model as forest
from foldwise_worker.engine.kernels.forest.ranks import rank_columns
from foldwise_worker.engine.kernels.loading import load_kernels
from foldwise_worker.engine.kernels.svm import cache, solver
from foldwise_worker.engine.kernels.svm import model as svm

# scikit-learn warns of small bootstraps, and its test for missing values overflows on huge ones.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:.* encountered in reduce")

PLAIN_COLUMNS = [
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.normal(size=rows).round(1),
    lambda rng, rows: rng.integers(0, 4, rows),
    lambda rng, rows: rng.random(rows) < rng.random(),
    lambda rng, rows: rng.choice([-1.5, 0.25], rows),
    lambda rng, rows: rng.exponential(size=rows) * (rng.random(rows) < 0.2),
    lambda rng, rows: np.full(rows, 3.0),
]
AWKWARD_COLUMNS = [
    *PLAIN_COLUMNS,
    lambda rng, rows: rng.integers(0, 9, rows) * 6e-8,
    lambda rng, rows: rng.integers(0, 2, rows) * 6e-8,
    lambda rng, rows: 1 + rng.integers(0, 5, rows) * 2.0**-23,
    lambda rng, rows: 1 + rng.integers(0, 5, rows) * 2.0**-52,
    lambda rng, rows: rng.uniform(-3e38, 3e38, rows),
    lambda rng, rows: rng.choice([-0.0, 0.0, 1e-42, 1.0], rows),
]
TREE_CHOICES = {
    "criterion": ["entropy", "log_loss"],
    "max_depth": [1, 3, 8, 10**9],
    "min_samples_split": [5, 0.2, 10**6],
    "min_samples_leaf": [2, 7, 0.05],
    "max_features": [None, 1, 3, 500, 0.5, 1.0, "sqrt", "log2"],
    "min_impurity_decrease": [0.002, 0.02],
}
BOOTSTRAP_CHOICES = {"max_samples": [1, 30, 900, 0.4, 1.0], "class_weight": ["balanced"]}
BOOSTING_CHOICES = {
    "learning_rate": [0.01, 1, 30.0],
    "max_leaf_nodes": [2, 5, None],
    "max_depth": [1, 3],
    "l2_regularization": [0.1, 5],
    "max_features": [0.01, 0.5, 0.99],
    "max_bins": [2, 3, 16, 100],
    "class_weight": ["balanced"],
}
SVM_CHOICES = {
    "C": [0.001, 0.1, 10, 100.0],
    "kernel": ["linear", "poly"],
    "gamma": ["auto", 0.001, 0.3],
    "degree": [0, 1, 2, 4],
    "coef0": [0.5, 1],
    "class_weight": ["balanced"],
    "shrinking": [False],
    "tol": [1e-4, 1e-6],
}


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


def make_table(rng, rows, columns, classes, kinds=AWKWARD_COLUMNS):
    """Training rows, their labels and test rows. The labels skip codes, as when a part lacks a class."""
    x = np.column_stack([kinds[rng.integers(len(kinds))](rng, rows + 200) for _ in range(columns)]).astype(
        float
    )
    signal = (x[:rows, :3] > np.median(x[:, :3], axis=0)) @ rng.integers(1, 5, min(columns, 3))
    y = np.where(rng.random(rows) < 0.3, rng.integers(0, classes, rows), signal % classes)
    y[:classes] = np.arange(classes)[:rows]
    return np.asfortranarray(x[:rows]), 2 * y + 1, np.asfortranarray(x[rows // 2 :])


def make_args(kind, **changed):
    return (
        {name: param.default for name, param in CLASSIFIERS[kind].params.items()}
        | {"random_state": 7}
        | changed
    )


def pick(rng, values):
    return values[rng.integers(len(values))]


def draw(rng, choices):
    drawn = {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.35}
    return drawn | {"random_state": int(rng.integers(2**32))}


def fit_stock(kind, args, x, y):
    return load_class(CLASSIFIERS[kind].estimator)(**args).fit(x, y)


def fit_forest(kind, args, x, y, threads=1):
    args = args | {"splitter": "random"} if kind == "extra_trees" else args
    assert forest.serves(args, x, y)
    return forest.fit(args, rank_columns(x), y, threads)


def fit_booster(args, x, y, threads=1):
    assert boosting.serves(args, x, y)
    return boosting.fit(args, bin_rows(args, x, y), threads)


def fit_svm(args, x, y, threads=1):
    assert svm.serves(args, x, y)
    return svm.fit(args, svm.SvmProblem(args, x, y), threads)


def assert_same_bits(model, stock, x):
    assert np.array_equal(model.classes_, stock.classes_)
    assert np.array_equal(model.predict_proba(x), stock.predict_proba(x))
    assert np.array_equal(model.predict(x), stock.predict(x))


def assert_within_tolerance(model, stock, x):
    labels, decisions = model.predict_with_decisions(x)
    assert (labels != stock.predict(x)).sum() <= max(1, len(x) // 1000)
    # Where a pair's vote changes, a score of more than two classes moves by one.
    far = ~np.isclose(decisions, stock.decision_function(x), rtol=0.01, atol=0.01)
    assert far.mean() <= (0 if decisions.ndim == 1 else 0.01)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("kind", ["decision_tree", "random_forest", "extra_trees"])
def test_trees_and_forests_give_the_same_bits(kind, seed):
    rng = np.random.default_rng(seed)
    sizes = pick(rng, [1, 2, 9, 60, 300, 700]), pick(rng, [1, 4, 15, 300]), pick(rng, [1, 2, 2, 2, 3, 3, 12])
    x, y, x_test = make_table(rng, *sizes)
    if kind == "decision_tree":
        changed = draw(rng, TREE_CHOICES | {"splitter": ["random"]})
    elif rng.random() < 0.6:
        changed = draw(rng, TREE_CHOICES | BOOTSTRAP_CHOICES) | {"n_estimators": 4, "bootstrap": True}
    else:
        changed = draw(rng, TREE_CHOICES) | {"n_estimators": 4, "bootstrap": False}
    args = make_args(kind, **changed)
    model, stock = fit_forest(kind, args, x, y), fit_stock(kind, args, x, y)
    assert_same_bits(model, stock, x_test)
    stock_trees = getattr(stock, "estimators_", [stock])
    assert model.depths == [tree.get_depth() for tree in stock_trees]
    assert [len(tree.nodes) for tree in model.trees] == [tree.tree_.node_count for tree in stock_trees]


def test_a_large_forest_holds_the_smaller_one_on_any_number_of_threads():
    x, y, x_test = make_table(np.random.default_rng(1), 17_000, 6, 3, PLAIN_COLUMNS[:4])
    x[:, 0] += np.linspace(0, 1, len(x))
    model = fit_forest("random_forest", make_args("random_forest", n_estimators=5), x, y, threads=3).first(2)
    stock = fit_stock("random_forest", make_args("random_forest", n_estimators=2), x, y)
    assert np.array_equal(model.predict_proba(x_test, threads=2), stock.predict_proba(x_test))


@pytest.mark.parametrize("seed", range(80))
def test_boosting_gives_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_table(
        rng, pick(rng, [2, 45, 200, 510]), pick(rng, [1, 4, 12, 70]), pick(rng, [2, 2, 3, 9])
    )
    changed = draw(rng, BOOSTING_CHOICES) | {"max_iter": 5, "min_samples_leaf": pick(rng, [1, 4, 20])}
    if changed.get("class_weight"):
        changed.setdefault("max_bins", 24)  # scikit-learn takes seconds over more weighted bins.
    args = make_args("gradient_boosting", **changed)
    assert_same_bits(fit_booster(args, x, y), fit_stock("gradient_boosting", args, x, y), x_test)


@pytest.mark.parametrize("seed", range(12))
def test_boosting_stops_early_at_the_same_stage(seed):
    rng = np.random.default_rng(seed)
    x, y, x_test = make_table(rng, 400, 5, 2 + seed % 2)
    choices = {"validation_fraction": [0.3], "tol": [0, 0.02], "class_weight": ["balanced"]}
    changed = draw(rng, choices) | {"n_iter_no_change": 1 + seed % 3, "max_bins": 20, "learning_rate": 0.4}
    args = make_args("gradient_boosting", early_stopping=True, **changed)
    model, stock = fit_booster(args, x, y), fit_stock("gradient_boosting", args, x, y)
    assert len(model.stages) == stock.n_iter_ < args["max_iter"]
    assert_same_bits(model, stock, x_test)


@pytest.mark.parametrize(
    ("rows", "class_weight"), [(10_000, None), (10_001, None), (223_000, None), (223_000, "balanced")]
)
def test_boosting_validates_and_samples_from_the_same_size_on(rows, class_weight):
    x, y, x_test = make_table(np.random.default_rng(2), rows, 2, 2, PLAIN_COLUMNS[:1])
    args = make_args("gradient_boosting", max_iter=2, class_weight=class_weight)
    assert_same_bits(fit_booster(args, x, y), fit_stock("gradient_boosting", args, x, y), x_test[:9000])


def test_a_long_booster_holds_the_shorter_one_on_shared_bins_and_any_number_of_threads():
    x, y, x_test = make_table(np.random.default_rng(3), 900, 8, 5)
    short = make_args("gradient_boosting", max_iter=4)
    other = short | {"learning_rate": 1, "min_samples_leaf": 3}
    assert binning_key(short) == binning_key(other) != binning_key(short | {"max_bins": 9})
    model = boosting.fit(short | {"max_iter": 9}, bin_rows(other, x, y), threads=3)
    assert_same_bits(model.first(4), fit_stock("gradient_boosting", short, x, y), x_test)


@pytest.mark.parametrize("seed", range(120))
def test_the_svm_agrees_within_its_tolerance(seed):
    rng = np.random.default_rng(seed)
    sizes = pick(rng, [2, 6, 40, 250]), pick(rng, [1, 3, 9, 30]), pick(rng, [2, 2, 3, 6])
    x, y, x_test = make_table(rng, *sizes, PLAIN_COLUMNS)
    args = make_args("svm", **draw(rng, SVM_CHOICES))
    if args["kernel"] != "rbf":
        x, x_test = x / 3, x_test / 3  # Else libsvm can take millions of steps.
    assert_within_tolerance(fit_svm(args, x, y), fit_stock("svm", args, x, y), x_test)


@pytest.mark.parametrize("gamma", [50.0, 5000.0])
def test_the_svm_agrees_where_the_kernel_vanishes(gamma):
    x, _, x_test = make_table(np.random.default_rng(4), 120, 4, 2, PLAIN_COLUMNS[:1])
    args, y = make_args("svm", gamma=gamma, C=0.5), np.arange(120) % 2
    assert_within_tolerance(fit_svm(args, x, y), fit_stock("svm", args, x, y), x_test)


def test_the_size_of_the_svms_cache_changes_nothing(monkeypatch):
    x, y, x_test = make_table(np.random.default_rng(5), 1300, 3, 2, PLAIN_COLUMNS[:1])
    args, widths = make_args("svm", C=100), []
    roomy = fit_svm(args, x, y)
    assert_within_tolerance(roomy, fit_stock("svm", args, x, y), x_test)

    def make_narrow_cache(formula, x, members):
        widths.append(len(members))
        return cache.make_cache(formula, x, members)

    monkeypatch.setattr(cache, "CACHE_VALUES", 4000)
    monkeypatch.setattr(solver, "make_cache", make_narrow_cache)
    assert np.array_equal(fit_svm(args, x, y).decide_pairs(x_test), roomy.decide_pairs(x_test))
    assert min(widths) < len(x) / 2


def test_an_svm_is_the_same_after_other_candidates_and_on_any_number_of_threads():
    x, y, x_test = make_table(np.random.default_rng(6), 900, 5, 4, PLAIN_COLUMNS)
    args = make_args("svm")
    other, problem = args | {"C": 30, "class_weight": "balanced"}, svm.SvmProblem(args, x, y)
    assert svm.problem_key(args) == svm.problem_key(other) != svm.problem_key(args | {"gamma": 1})
    svm.fit(other, problem)
    shared = svm.fit(args, problem, threads=3).decide_pairs(x_test, threads=2)
    assert np.array_equal(shared, fit_svm(args, x, y).decide_pairs(x_test))


@pytest.mark.parametrize(
    ("family", "kind", "changed"),
    [
        (forest, "decision_tree", {"class_weight": "balanced"}),
        (forest, "decision_tree", {"ccp_alpha": 0.1}),
        (forest, "decision_tree", {"max_leaf_nodes": 4}),
        (forest, "extra_trees", {"class_weight": "balanced"}),
        (forest, "random_forest", {"class_weight": "balanced_subsample"}),
        (forest, "random_forest", {"max_samples": 10**9}),
        (boosting, "gradient_boosting", {"learning_rate": 1e300}),
        (boosting, "gradient_boosting", {"max_leaf_nodes": None, "min_samples_leaf": 1}),
        (svm, "svm", {"kernel": "sigmoid"}),
        (svm, "svm", {"max_iter": 10}),
        (svm, "svm", {"tol": 0.1}),
        (svm, "svm", {"C": 1e308}),
        (svm, "svm", {"gamma": 1e7}),
        (svm, "svm", {"kernel": "poly", "gamma": 1, "degree": 100}),
    ],
)
def test_other_arguments_are_declined(family, kind, changed):
    x, y, _ = make_table(np.random.default_rng(7), 5000, 40, 2, PLAIN_COLUMNS)
    assert family.serves(make_args(kind), x, y)
    assert not family.serves(make_args(kind, **changed), x, y)


@pytest.mark.parametrize(
    ("family", "kind"), [(forest, "random_forest"), (boosting, "gradient_boosting"), (svm, "svm")]
)
def test_other_tables_are_declined(family, kind):
    x, y, _ = make_table(np.random.default_rng(8), 30, 3, 2, PLAIN_COLUMNS[:1])
    args = make_args(kind)
    for value in (np.nan, np.inf, -1e300):
        assert not family.serves(args, np.where(x > 1, value, x), y)
    assert not family.serves(args, x[:, :0], y)
    assert family.serves(args, x, y * 0) == family.serves(args, x[:1], y[:1]) == (family is forest)
    assert family.serves(args, x + 1e9, y) == (family is not svm)


def test_the_svm_declines_many_small_classes():
    x, _, _ = make_table(np.random.default_rng(8), 900, 3, 2, PLAIN_COLUMNS[:1])
    assert svm.serves(make_args("svm"), x, np.arange(900) % 30)
    assert not svm.serves(make_args("svm"), x, np.arange(900) % 31)


def test_loading_leaves_nothing_to_compile():
    load_kernels()
    assert [len(kernel.signatures) for kernel in KERNELS] == [1] * len(KERNELS)
    x, y, _ = make_table(np.random.default_rng(9), 50, 6, 3, PLAIN_COLUMNS)
    for table in (x, np.ascontiguousarray(x), x[:, :1], x[:, ::2]):
        table.flags.writeable, labels = False, y.astype(np.int16)
        fit_forest("extra_trees", make_args("extra_trees", min_impurity_decrease=0), table, labels).predict(
            table
        )
        fit_booster(make_args("gradient_boosting", learning_rate=1), table, labels).predict(table)
        fit_svm(make_args("svm", C=1, gamma=1, coef0=0), table, labels)
    assert [len(kernel.signatures) for kernel in KERNELS] == [1] * len(KERNELS)
