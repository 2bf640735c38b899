"""The engine prepares a fold to the same bits as the scikit-learn pipeline that `Pipeline.build` gives."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from foldwise.catalog.learners import LEARNERS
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
@pytest.mark.parametrize("seed", range(60))
def test_a_prepared_fold_is_what_the_built_pipeline_gives_its_learner(seed):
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
    settings = {name: parameter.default for name, parameter in LEARNERS[kind].params.items()}
    settings |= {
        f"preprocess.{name}": values[random.integers(len(values))] for name, values in choices.items()
    }
    roles = features.roles + "c" * len(features.categories)
    pipeline = make_pipeline(kind, settings, roles, seed)
    matrix = np.vstack([features.numbers, features.categories]).T

    with threadpool_limits(1):
        fold = prepare(pipeline.steps, features, train, y[train], test, Classification(classes=[*"abc"]))
        steps = pipeline.build(roles)[:-1]
        np.testing.assert_array_equal(fold.x_fit, steps.fit_transform(matrix[train], y[train]))
        np.testing.assert_array_equal(fold.x["train"], steps.transform(matrix[train]))
        np.testing.assert_array_equal(fold.x["test"], steps.transform(matrix[test]))
    # The next fold is cut from the same arrays.
    np.testing.assert_array_equal(features.numbers, matrix.T[: len(features.numbers)])
