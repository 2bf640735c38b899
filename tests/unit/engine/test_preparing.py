"""The engine prepares a fold to the same bits as the scikit-learn pipeline that `Pipeline.fit` gives."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.classifiers import CLASSIFIERS
from foldwise.catalog.estimator import Estimator
from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.pipeline import make_pipeline
from foldwise.evaluation.tasks import Classification
from foldwise_worker.engine.preparing import Features, prepare


def random_features(random, rows):
    """Numbers, 0/1 columns and categories, with gaps and with categories that a training part may lack."""
    roles = "".join(random.choice(["n", "n", "b"], random.integers(0, 6)))
    numbers = np.empty((len(roles), rows))
    for column, role in zip(numbers, roles, strict=True):
        column[:] = random.integers(2, size=rows) if role == "b" else random.normal(3, 10, rows).round(1)
        column[random.random(rows) < random.choice([0, 0.2])] = np.nan
    shape = (random.integers(0 if len(roles) > 1 else 2, 4), rows)
    categories = random.geometric(0.5, shape).astype(np.int32) - 1
    return Features(numbers, categories, np.isnan(numbers).any(axis=1), roles)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("engine", ["fast", "stock"])
@pytest.mark.parametrize("seed", range(60))
def test_a_prepared_fold_is_what_the_built_pipeline_gives_its_learner(seed, engine):
    random = np.random.default_rng(seed)
    rows = int(random.integers(30, 80))
    features, y = random_features(random, rows), np.arange(rows) % 3
    train, test = np.split(random.permutation(rows), [rows * 2 // 3])
    kind = str(random.choice(["knn", "multinomial_nb"]))
    choices = {
        "impute": ["median", "mean"],
        "scale": ["standard", "minmax", "robust", "none"],
        "select": [None, None, 2],
        "pca": [None, None, 1, 2],
    }
    settings = {name: parameter.default for name, parameter in CLASSIFIERS[kind].params.items()}
    settings |= {
        f"preprocess.{name}": values[random.integers(len(values))] for name, values in choices.items()
    }
    roles = features.roles + "c" * len(features.categories)
    pipeline = make_pipeline(kind, settings, roles, seed)
    matrix = np.vstack([features.numbers, features.categories]).T

    with threadpool_limits(1):
        part = TrainingPart(matrix[train], roles, y[train], has_classes=True)
        fold = prepare(pipeline.steps, features, part, train, test, Classification(classes=[*"abc"]), engine)
        model = replace(pipeline, estimator=Estimator("sklearn.neighbors.KNeighborsClassifier")).fit(part)
        steps = model[:-1]
        np.testing.assert_array_equal(fold.x_fit, model[-1]._fit_X)
        np.testing.assert_array_equal(fold.x["train"], steps.transform(matrix[train]))
        np.testing.assert_array_equal(fold.x["test"], steps.transform(matrix[test]))
    # The next fold is cut from the same arrays.
    np.testing.assert_array_equal(features.numbers, matrix.T[: len(features.numbers)])


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_the_quick_steps_give_the_bits_and_the_layout_of_the_stock_ones(seed):
    random = np.random.default_rng(seed)
    rows = [2, 3, 40, 600][seed % 4]
    columns = [
        random.normal(size=rows),
        random.normal(1e9, 1e-7, rows),
        np.full(rows, 0.1),
        random.normal(size=rows) * 10.0 ** random.choice([-200, -20, 90, 200]),
        np.where(random.random(rows) < 0.5, np.nan, random.integers(4, size=rows) / 3),
    ]
    numbers = np.array([column for column in columns if random.random() < 0.6]).reshape(-1, rows)
    # Around the most categories that get a column of their own.
    sizes = random.choice([1, 3, 99, 100, 101, 150], random.integers(0 if len(numbers) else 1, 3))
    categories = (np.arange(rows) % sizes[:, None]).astype(np.int32)
    features = Features(numbers, categories, np.isnan(numbers).any(axis=1), "n" * len(numbers))
    settings = {"preprocess.impute": "median", "preprocess.scale": "standard"}
    steps = make_pipeline("knn", settings, features.roles + "c" * len(sizes), seed).steps
    train, test = np.split(random.permutation(rows), [rows * 5 // 6])
    fast, stock = (
        prepare(
            steps,
            features,
            TrainingPart(None, "", train % 2, True),
            train,
            test,
            Classification(classes=[*"ab"]),
            engine,
        )
        for engine in ("fast", "stock")
    )
    for side in ("train", "test"):
        np.testing.assert_array_equal(fast.x[side], stock.x[side], strict=True)
        assert fast.x[side].flags.f_contiguous == stock.x[side].flags.f_contiguous
