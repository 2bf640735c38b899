"""Fits histogram boosting with scikit-learn's own loss: a regressor if the target is float, else a classifier."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss, HalfSquaredError

from foldwise.arrays import Codes, Floats
from foldwise_worker.engine.kernels.boosting.bins import Binned, Targets
from foldwise_worker.engine.kernels.boosting.grower import ENTRY_BYTES, GradientGrower, GradientRules
from foldwise_worker.engine.kernels.compiling import Array
from foldwise_worker.engine.kernels.targets import is_numeric
from foldwise_worker.engine.kernels.threads import map_in_threads, row_blocks
from foldwise_worker.engine.kernels.trees import BLOCK_ROWS, Tree, add_leaf_values, fits_in_32_bits

_MOST_HISTOGRAM_BYTES = 2**30  # Of one grower, which has room for a histogram of each leaf.
_HIGHEST_LEARNING_RATE = 1e6  # Far above it, predictions overflow.
_LARGEST_FACTOR = 1e17  # A target or a weight. The product of two is still finite in 32 bits.

Stage = list[Tree]  # A tree for each class, or one for two classes or a number.


@dataclass(frozen=True)
class Booster:
    classes_: Codes | None  # None in a regressor.
    loss: Any
    baseline: Floats
    stages: list[Stage]

    def first(self, count: int) -> "Booster":
        """The model that `max_iter=count` would have given."""
        return replace(self, stages=self.stages[:count])

    def predict_raw(self, x: Floats, threads: int = 1) -> Floats:
        """Rows × the trees of a stage."""
        raw = np.tile(self.baseline, (len(x), 1))
        map_in_threads(
            lambda block: add_leaf_values(chain.from_iterable(self.stages), x[block], raw[block]),
            row_blocks(len(x), BLOCK_ROWS),
            threads,
        )
        # The layout decides the order in which the probabilities are summed.
        return np.asfortranarray(raw)

    def predict_proba(self, x: Floats, threads: int = 1) -> Floats:
        return self.loss.predict_proba(self.predict_raw(x, threads))

    def predict(self, x: Floats, threads: int = 1) -> Array:
        raw = self.predict_raw(x, threads)
        if self.classes_ is None:
            return raw[:, 0]
        return self.classes_[(raw[:, 0] > 0).astype(int) if raw.shape[1] == 1 else raw.argmax(axis=1)]


def serves(args: Mapping[str, Any], x: Floats, y: Array, weights: Floats | None = None) -> bool:
    """Whether `fit` gives what scikit-learn would."""
    if is_numeric(y):
        # Gradients have 32 bits, and with a rate above 2 they would grow without end.
        is_squared = args.get("loss", "squared_error") == "squared_error"
        if not is_squared or args["learning_rate"] > 2 or not np.abs(y).max(initial=0) < _LARGEST_FACTOR:
            return False
    rows, columns = x.shape
    entries = _read_rules(args, rows).max_leaves * columns * min(args["max_bins"], rows)
    return (
        x.size > 0
        and args.get("categorical_features") in (None, "from_dtype")
        and bool(y.min() < y.max())
        and (weights is None or bool(1 / _LARGEST_FACTOR < weights.min() <= weights.max() < _LARGEST_FACTOR))
        and entries * ENTRY_BYTES <= _MOST_HISTOGRAM_BYTES
        and args["learning_rate"] <= _HIGHEST_LEARNING_RATE
        and fits_in_32_bits(x)
    )


def fit(args: Mapping[str, Any], data: Binned, threads: int = 1) -> Booster:
    """The fitted model, given `bin_rows` of the training part."""
    labels, weights = data.targets
    loss = _choose_loss(data)
    start = Booster(data.classes, loss, loss.fit_intercept_only(labels, weights).reshape(-1), [])
    stages: Iterator[Stage] = islice(_grow_stages(args, data, start, threads), args["max_iter"])
    if data.validation:
        stages = _stop_early(args, stages, start, *data.validation)
    return replace(start, stages=list(stages))


def _choose_loss(data: Binned) -> Any:
    weights = data.targets.weights
    if data.classes is None:
        return HalfSquaredError(weights)
    classes = len(data.classes)
    return HalfBinomialLoss(weights) if classes == 2 else HalfMultinomialLoss(weights, n_classes=classes)


def _read_rules(args: Mapping[str, Any], rows: int) -> GradientRules:
    depth, leaf = min(args["max_depth"] or rows, rows), min(args["min_samples_leaf"], rows)
    leaves = max(2, min(args["max_leaf_nodes"] or rows, rows // leaf, 2 ** min(depth, 32)))
    return GradientRules(leaves, depth, leaf, float(args["l2_regularization"]), float(args["learning_rate"]))


class _ColumnDraws:
    """The columns that each coming search for a split may use."""

    def __init__(self, share: float, columns: int, most_searches: int, seed: int) -> None:
        self._line = np.arange(columns) < max(1, math.ceil(share * columns))
        self._generator = np.random.default_rng(seed)
        self.are_random = not self._line.all()
        self.coming = self._draw(most_searches if self.are_random else 1)

    def advance(self, searches: int) -> None:
        if self.are_random:
            self.coming = np.vstack((self.coming[searches:], self._draw(searches)))

    def _draw(self, searches: int) -> Any:
        return self._generator.permuted(np.tile(self._line, (searches, 1)), axis=1)


def _grow_stages(args: Mapping[str, Any], data: Binned, start: Booster, threads: int) -> Iterator[Stage]:
    """Stage after stage, without end."""
    (columns, rows), outputs = data.bins.by_column.shape, len(start.baseline)
    rules = _read_rules(args, rows)
    draws = _ColumnDraws(args["max_features"], columns, 2 * rules.max_leaves, data.column_seed)
    # All trees draw their columns from one stream, so they must then take turns.
    threads = 1 if draws.are_random else min(threads, outputs)
    idle = [GradientGrower(data.bins, rules, args["max_bins"]) for _ in range(threads)]
    raw = np.repeat(start.baseline[:, None], rows, axis=1)
    gradients, hessians = np.empty((2, outputs, rows), np.float32)

    def grow(output: int) -> Tree:
        grower = idle.pop()
        tree, searches = grower.grow(gradients[output], hessians[output], draws.coming, raw[output])
        draws.advance(searches)
        idle.append(grower)
        return Tree(tree.nodes, tree.values, output)

    while True:
        start.loss.gradient_hessian(data.targets.labels, raw.T, data.targets.weights, gradients.T, hessians.T)
        yield map_in_threads(grow, range(outputs), threads)


def _stop_early(
    args: Mapping[str, Any], stages: Iterator[Stage], start: Booster, x: Floats, targets: Targets
) -> Iterator[Stage]:
    """The stages up to the one at which the validation rows' loss has stopped falling."""
    raw, patience = np.tile(start.baseline, (len(x), 1)), args["n_iter_no_change"]
    scores = [-start.loss(targets.labels, raw, targets.weights)]
    for stage in stages:
        yield stage
        add_leaf_values(stage, x, raw)
        scores.append(-start.loss(targets.labels, raw, targets.weights))
        if len(scores) > patience and max(scores[-patience:]) <= scores[-patience - 1] + args["tol"]:
            return
