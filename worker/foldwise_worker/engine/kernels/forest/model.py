"""Fits a decision tree, a random forest or extra trees: a regressor if the target is float, else a classifier.

Arguments with `n_estimators` are a forest's. Those of extra trees must have `splitter="random"` added.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise_worker.engine.kernels.compiling import Array
from foldwise_worker.engine.kernels.forest.draws import LARGEST_DRAW
from foldwise_worker.engine.kernels.forest.grower import Grower
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.regression_grower import RegressionGrower
from foldwise_worker.engine.kernels.forest.sorting import MOST_RANKS
from foldwise_worker.engine.kernels.forest.workspace import TreeRules
from foldwise_worker.engine.kernels.targets import combine_weights, is_numeric
from foldwise_worker.engine.kernels.threads import map_in_threads, row_blocks
from foldwise_worker.engine.kernels.trees import BLOCK_ROWS, Tree, add_leaf_values, fits_in_32_bits

# Up to here, a float holds the square of a sum of weights exactly.
_MOST_WEIGHT = 2**26
# A grower's histogram can have an entry of 8 bytes for each row and class.
_MOST_HISTOGRAM_ENTRIES = 2**26
# A lighter row could vanish in the rounding of a sum, and leave one side of a split with no weight.
_LEAST_WEIGHT_SHARE = 1e-12


@dataclass(frozen=True)
class Forest:
    """A fitted forest. A decision tree is a forest of one."""

    classes_: Codes | None  # None in a regressor.
    trees: list[Tree]
    depths: list[int]

    def first(self, count: int) -> "Forest":
        """The forest that `n_estimators=count` would have given."""
        return replace(self, trees=self.trees[:count], depths=self.depths[:count])

    def predict_proba(self, x: Floats, threads: int = 1) -> Floats:
        """The mean over the trees of each row's leaf, which in a regressor holds one number."""
        sums = np.zeros((len(x), self.trees[0].values.shape[1]))
        map_in_threads(
            lambda block: add_leaf_values(self.trees, x[block].astype(np.float32), sums[block]),
            row_blocks(len(x), BLOCK_ROWS),
            threads,
        )
        return sums / len(self.trees)

    def predict(self, x: Floats, threads: int = 1) -> Array:
        means = self.predict_proba(x, threads)
        return means[:, 0] if self.classes_ is None else self.classes_[means.argmax(axis=1)]


def serves(args: Mapping[str, Any], x: Floats, y: Array, weights: Floats | None = None) -> bool:
    """Whether `fit` gives what scikit-learn would."""
    if is_numeric(y):
        takes_target = args["criterion"] == "squared_error" and len(y) < MOST_RANKS and fits_in_32_bits(y)
    else:
        # A forest draws its bootstrap by the weights. Elsewhere they are fractions, whose sums round.
        weighing = args["class_weight"], weights is not None
        is_drawn = args.get("bootstrap", False) and weighing in (("balanced", False), (None, True))
        has_whole_weights = is_drawn or weighing == (None, False)
        takes_target = has_whole_weights and len(y) * (int(y.max()) + 1) <= _MOST_HISTOGRAM_ENTRIES
    return (
        takes_target
        and args["max_leaf_nodes"] is None
        and args["ccp_alpha"] == 0
        and x.size > 0
        and (weights is None or bool(weights.min() > weights.sum() * _LEAST_WEIGHT_SHARE))
        and _Sampler(args, y, weights).draws <= _MOST_WEIGHT
        and fits_in_32_bits(x)
    )


def fit(
    args: Mapping[str, Any], data: Ranks, y: Array, threads: int = 1, weights: Floats | None = None
) -> Forest:
    """The fitted tree or forest, given `rank_columns` of the training part."""
    rules, sampler, own = _read_rules(args, *data.ranks.shape), _Sampler(args, y, weights), threading.local()
    classes = None if is_numeric(y) else np.flatnonzero(np.bincount(y))

    def make_grower() -> Grower | RegressionGrower:
        if classes is None:
            return RegressionGrower(data, y, rules)
        return Grower(data, classes.searchsorted(y).astype(np.uint32), len(classes), rules, sampler.draws)

    def grow(seed: int) -> tuple[Tree, int]:
        if not hasattr(own, "grower"):
            own.grower = make_grower()
        return own.grower.grow(sampler.draw_weights(seed), _first_draw(seed))

    seeds = [args["random_state"]]
    if "n_estimators" in args:
        seeds = _seeded(args["random_state"]).randint(LARGEST_DRAW, size=args["n_estimators"]).tolist()
    grown = map_in_threads(grow, seeds, threads)
    return Forest(classes, [tree for tree, _ in grown], [depth for _, depth in grown])


class _Sampler:
    """Draws each tree's rows."""

    def __init__(self, args: Mapping[str, Any], y: Array, weights: Floats | None) -> None:
        self._rows, self._bootstrap = len(y), args.get("bootstrap", False)
        self._weights = weights = combine_weights(args, y, weights)
        self._chances, total_weight = None, len(y)
        if weights is not None:
            self._chances, total_weight = weights / weights.sum(), weights.sum()
        size = args.get("max_samples") or len(y)
        self.draws = size if isinstance(size, int) else max(int(size * total_weight), 1)

    def draw_weights(self, seed: int) -> Array:
        """How much each row counts in the tree with this seed."""
        if not self._bootstrap:
            return np.ones(self._rows, np.int64) if self._weights is None else self._weights
        if self._chances is None:
            drawn = _seeded(seed).randint(0, self._rows, self.draws)
        else:
            drawn = _seeded(seed).choice(self._rows, self.draws, p=self._chances)
        return np.bincount(drawn, minlength=self._rows)


_generators = threading.local()


def _seeded(seed: int) -> np.random.RandomState:
    """This thread's generator, seeded anew. To make one takes longer than to grow a small tree."""
    if not hasattr(_generators, "own"):
        _generators.own = np.random.RandomState()
    _generators.own.seed(seed)
    return _generators.own


@lru_cache(maxsize=4096)
def _first_draw(seed: int) -> int:
    """Where the splitter's stream starts in a tree with this seed."""
    return int(_seeded(seed).randint(0, LARGEST_DRAW))


def _read_rules(args: Mapping[str, Any], columns: int, rows: int) -> TreeRules:
    def count_rows(size: float) -> int:
        return min(size, rows + 1) if isinstance(size, int) else math.ceil(size * rows)

    leaf = count_rows(args["min_samples_leaf"])
    return TreeRules(
        by_entropy=args["criterion"] in ("entropy", "log_loss"),
        random_thresholds=args.get("splitter") == "random",
        max_depth=min(args["max_depth"] or rows, rows),
        min_samples_split=max(count_rows(args["min_samples_split"]), 2 * leaf),
        min_samples_leaf=leaf,
        max_features=_count_features(args["max_features"], columns),
        min_impurity_decrease=float(args["min_impurity_decrease"]),
    )


def _count_features(max_features: str | float | None, columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int(np.sqrt(columns) if max_features == "sqrt" else np.log2(columns)))
    if isinstance(max_features, float):
        return max(1, int(max_features * columns))
    return min(max_features or columns, columns)
