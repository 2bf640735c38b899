"""Rough estimates of the seconds that one core takes to fit a learner and to predict with it.

They decide what Foldwise runs by default, so they depend on the table and the settings and never on the machine.
The constants follow timings of scikit-learn on Covertype, Adult and a table of genes. They give an order of magnitude.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from foldwise.catalog.limits import Settings

_MOST_COLUMNS_IN_A_KD_TREE = 15
_USUAL_EPOCHS = 200


@dataclass(frozen=True)
class FitSize:
    rows: float
    columns: int  # After encoding.
    classes: int
    predicted_rows: float

    @property
    def outputs(self) -> int:
        """The functions that a linear model or a booster learns."""
        return self.classes if self.classes > 2 else 1


def linear(size: FitSize, settings: Settings) -> float:
    return 5e-8 * size.rows * size.columns * size.outputs


def one_pass(size: FitSize, settings: Settings) -> float:
    return 1e-8 * size.rows * size.columns


def tree(size: FitSize, settings: Settings) -> float:
    depth = min(math.log2(size.rows + 1), settings["max_depth"] or math.inf)
    tried = math.sqrt(size.columns) if settings["max_features"] in ("sqrt", "log2") else size.columns
    return 1e-3 + 1.5e-8 * size.rows * depth * tried


def forest(size: FitSize, settings: Settings) -> float:
    return settings["n_estimators"] * tree(size, settings)


def adaboost(size: FitSize, settings: Settings) -> float:
    return settings["n_estimators"] * tree(size, {"max_depth": 1, "max_features": None})


def boosting(size: FitSize, settings: Settings) -> float:
    leaves = min(size.rows / settings["min_samples_leaf"], settings["max_leaf_nodes"] or math.inf)
    one_tree = 1e-3 + size.columns * (3e-9 * size.rows + 2e-6 * leaves)
    return settings["max_iter"] * size.outputs * one_tree


def booster(size: FitSize, settings: Settings) -> float:
    return settings["n_estimators"] * size.outputs * (3e-4 + 4e-9 * size.rows * size.columns)


def svm(size: FitSize, settings: Settings) -> float:
    return 1.5e-10 * size.rows * (size.rows + size.predicted_rows) * (size.columns + 80)


def neighbours(size: FitSize, settings: Settings) -> float:
    has_index = size.columns <= _MOST_COLUMNS_IN_A_KD_TREE
    compared = min(size.rows, 100 * 2**size.columns) if has_index else size.rows
    return 3e-11 * compared * size.predicted_rows * (size.columns + 70)


def network(size: FitSize, settings: Settings) -> float:
    hidden = settings["hidden_layer_sizes"]
    layers = [size.columns, *(hidden if isinstance(hidden, list) else [hidden]), size.outputs]
    weights = sum(left * right for left, right in pairwise(layers))
    return min(settings["max_iter"], _USUAL_EPOCHS) * size.rows * (2e-6 + 3e-10 * weights)
