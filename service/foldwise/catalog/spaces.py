"""What "tune": "auto" searches for each kind. The values assume standardised columns.

Each is a small grid around the defaults. Where one fit holds the smaller ones, as with the number of trees, more
values cost next to nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

from foldwise.catalog.learner import Space
from foldwise.catalog.limits import Settings

_TREES = (50, 100, 200, 400)
_RATES = (0.03, 0.1)


def grid(**values: Sequence[Any]) -> Callable[[Settings], Space]:
    """A space that is the same whatever the model's other parameters."""
    return lambda params: values


def svm(params: Settings) -> Space:
    if params["kernel"] != "rbf":
        # A high C makes these very slow, and seldom better.
        return {"C": (0.01, 0.1, 1.0, 10.0)}
    return {"C": (0.3, 1.0, 10.0, 100.0), "gamma": ("scale", 0.001, 0.01, 0.1, 1.0)}


def shrinkage(params: Settings) -> Space:
    return {} if params["solver"] == "svd" else {"shrinkage": (0.01, 0.05, 0.2, 0.5, 0.9)}


tree = grid(max_depth=(2, 3, 4, 6, 8, 12, None), min_samples_leaf=(1, 5, 20))
forest = grid(max_features=("sqrt", 0.5, 1.0), min_samples_leaf=(1, 3, 10))
neighbours = grid(n_neighbors=(1, 3, 5, 9, 15, 25, 45), weights=("uniform", "distance"))
logistic = grid(C=(0.001, 0.01, 0.1, 1.0, 10.0, 100.0))
linear_svm = grid(C=(0.001, 0.01, 0.1, 1.0, 10.0))
ridge = grid(alpha=(0.01, 0.1, 1.0, 10.0, 100.0, 1000.0, 10000.0))
lasso = grid(alpha=(0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3))
elastic_net = grid(alpha=(0.0001, 0.001, 0.01, 0.03, 0.1, 0.3), l1_ratio=(0.1, 0.5, 0.9))
gaussian_bayes = grid(var_smoothing=(1e-9, 1e-6, 0.001, 0.01, 0.1, 1.0))
counting_bayes = grid(alpha=(0.01, 0.1, 0.3, 1.0, 3.0, 10.0))
adaboost = grid(learning_rate=(0.1, 0.3, 1.0), n_estimators=_TREES)
network = grid(alpha=(0.0001, 0.01, 1.0), hidden_layer_sizes=([32], [100], [100, 100]))
boosting = grid(learning_rate=_RATES, max_iter=_TREES, max_leaf_nodes=(4, 15, 63), min_samples_leaf=(10, 40))
lightgbm = grid(learning_rate=_RATES, min_child_samples=(10, 40), n_estimators=_TREES, num_leaves=(4, 15, 63))
xgboost = grid(learning_rate=_RATES, max_depth=(2, 4, 7), min_child_weight=(1.0, 5.0), n_estimators=_TREES)
