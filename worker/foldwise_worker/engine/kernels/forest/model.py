"""Fits a DecisionTreeClassifier, a RandomForestClassifier or an ExtraTreesClassifier.

Arguments with `n_estimators` are a forest's. Those of extra trees must have `splitter="random"` added.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils import compute_sample_weight

from foldwise.arrays import Codes, Floats
from foldwise_worker.engine.kernels.compiling import Array
from foldwise_worker.engine.kernels.forest.grower import Grower
from foldwise_worker.engine.kernels.forest.ranks import Ranks
from foldwise_worker.engine.kernels.forest.splitter import LARGEST_DRAW
from foldwise_worker.engine.kernels.forest.workspace import TreeRules
from foldwise_worker.engine.kernels.threads import map_in_threads, row_blocks
from foldwise_worker.engine.kernels.trees import BLOCK_ROWS, Tree, add_leaf_values, fits_in_32_bits

# Up to here, a float holds the square of a sum of weights exactly.
_MOST_WEIGHT = 2**26
# A grower's histogram can have an entry of 8 bytes for each row and class.
_MOST_HISTOGRAM_ENTRIES = 2**26


@dataclass(frozen=True)
class Forest:
    """A fitted forest. A decision tree is a forest of one."""

    classes_: Codes
    trees: list[Tree]
    depths: list[int]

    def first(self, count: int) -> "Forest":
        """The forest that `n_estimators=count` would have given."""
        return replace(self, trees=self.trees[:count], depths=self.depths[:count])

    def predict_proba(self, x: Floats, threads: int = 1) -> Floats:
        sums = np.zeros((len(x), len(self.classes_)))
        map_in_threads(
            lambda block: add_leaf_values(self.trees, x[block].astype(np.float32), sums[block]),
            row_blocks(len(x), BLOCK_ROWS),
            threads,
        )
        return sums / len(self.trees)

    def predict(self, x: Floats) -> Codes:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def serves(args: Mapping[str, Any], x: Floats, y: Codes) -> bool:
    """Whether `fit` gives what scikit-learn would."""
    # A forest draws its bootstrap by balanced weights. Other class weights are fractions, whose sums round.
    has_whole_weights = args["class_weight"] is None or (
        args["class_weight"] == "balanced" and args.get("bootstrap", False)
    )
    return (
        has_whole_weights
        and args["max_leaf_nodes"] is None
        and args["ccp_alpha"] == 0
        and x.size > 0
        and (args.get("max_samples") or 0) <= _MOST_WEIGHT
        and len(y) * (int(y.max()) + 1) <= _MOST_HISTOGRAM_ENTRIES
        and fits_in_32_bits(x)
    )


def fit(args: Mapping[str, Any], data: Ranks, y: Codes, threads: int = 1) -> Forest:
    """The fitted tree or forest, given `rank_columns` of the training part."""
    classes = np.flatnonzero(np.bincount(y))
    labels = classes.searchsorted(y).astype(np.uint32)
    rules, sampler, own = _read_rules(args, *data.ranks.shape), _Sampler(args, y), threading.local()

    def grow(seed: int) -> tuple[Tree, int]:
        if not hasattr(own, "grower"):
            own.grower = Grower(data, labels, len(classes), rules, sampler.draws)
        return own.grower.grow(sampler.draw_weights(seed), _first_draw(seed))

    seeds = [args["random_state"]]
    if "n_estimators" in args:
        seeds = _seeded(args["random_state"]).randint(LARGEST_DRAW, size=args["n_estimators"]).tolist()
    grown = map_in_threads(grow, seeds, threads)
    return Forest(classes, [tree for tree, _ in grown], [depth for _, depth in grown])


class _Sampler:
    """Draws each tree's rows."""

    def __init__(self, args: Mapping[str, Any], y: Codes) -> None:
        self._rows, self._bootstrap = len(y), args.get("bootstrap", False)
        self._chances, total_weight = None, len(y)
        if args["class_weight"]:
            weights = compute_sample_weight("balanced", y)
            self._chances, total_weight = weights / weights.sum(), weights.sum()
        size = args.get("max_samples") or len(y)
        self.draws = size if isinstance(size, int) else max(int(size * total_weight), 1)

    def draw_weights(self, seed: int) -> Array:
        """How often each row counts in the tree with this seed."""
        if not self._bootstrap:
            return np.ones(self._rows, np.int64)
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
        by_entropy=args["criterion"] != "gini",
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
