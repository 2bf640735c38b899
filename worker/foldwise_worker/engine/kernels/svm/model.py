"""Fits an SVC: one solution for each pair of classes, and a vote among them."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.svm import _libsvm

from foldwise.arrays import Codes, Floats
from foldwise_worker.engine.kernels.compiling import Array
from foldwise_worker.engine.kernels.svm.cache import (
    CACHE_VALUES,
    KernelCache,
    make_cache,
)
from foldwise_worker.engine.kernels.svm.solver import solve
from foldwise_worker.engine.kernels.svm.support import SupportVectors, read_formula
from foldwise_worker.engine.kernels.targets import is_numeric
from foldwise_worker.engine.kernels.threads import map_in_threads
from foldwise_worker.engine.kernels.trees import fits_in_32_bits

# The RBF's exponent is 2ab − a² − b², times gamma. Terms above this would cancel, and leave rounding
# errors. So would larger values of the other kernels, in the solver's sums.
_LARGEST_TERM = 1e6
# With a looser tolerance, two solutions that both meet it can differ in too many labels.
_LOOSEST_TOLERANCE = 1e-3
# Each pair of classes has a fixed cost here, so libsvm is quicker with many small classes.
_FEW_CLASSES = 20
_FEWEST_CLASS_ROWS = 30
_MOST_EXTREME_C = 1e30  # Far beyond it, or its inverse, weights overflow or vanish.
# A decision value below this share of its terms' sizes may owe its sign to rounding.
_ROUNDING = 1e-12

Pair = tuple[int, int]


class SvmProblem:
    """A training part under one kernel. It serves every C, class weight and tolerance, one fit at a time."""

    def __init__(self, args: Mapping[str, Any], x: Floats, y: Codes) -> None:
        self.classes, self.sizes = np.unique(y, return_counts=True)
        self.formula = read_formula(args, x)
        self.by_class = np.split(
            np.ascontiguousarray(x[np.argsort(y, kind="stable")]), self.sizes.cumsum()[:-1]
        )
        self.pairs = list(combinations(range(len(self.classes)), 2))
        # A pair's cache holds its kernel values, and two copies of its rows in 64 bits.
        rows = np.add.outer(self.sizes, self.sizes)[np.triu_indices(len(self.sizes), 1)]
        self._keeps_caches = len(rows) == 1 or (rows * (rows + 4.0 * x.shape[1])).sum() <= CACHE_VALUES
        self._caches: dict[Pair, KernelCache] = {}

    def cache_for(self, pair: Pair) -> KernelCache:
        if pair in self._caches:
            return self._caches[pair]
        cache = make_cache(self.formula, np.concatenate([self.by_class[label] for label in pair]))
        if self._keeps_caches:
            self._caches[pair] = cache
        return cache


class Svm:
    def __init__(self, problem: SvmProblem, weights: list[Floats], intercepts: Floats) -> None:
        """`weights` has for each class its rows × the opposing class."""
        self.classes_, self._formula, self._intercepts = problem.classes, problem.formula, intercepts
        kept = [own.any(axis=1) for own in weights]
        self._weights = [own[chosen] for own, chosen in zip(weights, kept, strict=True)]
        rows = np.concatenate([x[chosen] for x, chosen in zip(problem.by_class, kept, strict=True)])
        self._support = SupportVectors(self._formula, rows)
        self._first, self._second = np.array(problem.pairs).T
        sizes = np.array([np.abs(own).sum(axis=0) for own in self._weights])
        self._rounding = _ROUNDING * (sizes + sizes.T)[self._first, self._second]

    def decide_pairs(self, x: Floats, threads: int = 1) -> Floats:
        """Rows × pairs of classes. A value above zero is a vote for the pair's first class."""
        return self._support.map_blocks(self._decide_block, x, threads)

    def predict_with_decisions(self, x: Floats, threads: int = 1) -> tuple[Codes, Floats]:
        """What SVC's `predict` and `decision_function` give."""
        pairs, classes = self.decide_pairs(x, threads), len(self.classes_)
        if classes == 2:
            return self.classes_[(pairs[:, 0] <= 0).astype(int)], -pairs[:, 0]
        first, second = self._first, self._second
        # A value of exactly zero is a vote for the second class in one, and for the first in the other.
        votes = _sum_by_class(np.where(pairs > 0, first, second), None, classes)
        scores = _sum_by_class(np.where(pairs >= 0, first, second), None, classes)
        margins = _sum_by_class(first, pairs, classes) - _sum_by_class(second, pairs, classes)
        return self.classes_[votes.argmax(axis=1)], scores + margins / (3 * (np.abs(margins) + 1))

    def _decide_block(self, x: Floats, values: Floats) -> Floats:
        largest = 1.0 if self._formula.is_rbf else np.abs(values).max(axis=1, keepdims=True)
        sums, start = np.empty((len(self.classes_), len(x), len(self.classes_))), 0
        for own, weights in zip(sums, self._weights, strict=True):
            np.matmul(values[:, start : start + len(weights)], weights, out=own)
            start += len(weights)
        pairs = (sums[self._first, :, self._second] + sums[self._second, :, self._first]).T + self._intercepts
        if (tied := ~(np.abs(pairs) > largest * self._rounding).all(axis=1)).any():
            pairs[tied] = self._ask_libsvm(x[tied])
        return pairs

    def _ask_libsvm(self, x: Floats) -> Floats:
        """The same decision values in libsvm's order of operations, which breaks ties as SVC does."""
        packed = np.concatenate([np.delete(own, label, axis=1) for label, own in enumerate(self._weights)])
        return _libsvm.decision_function(
            x,
            np.arange(len(packed), dtype=np.int32),
            self._support.x,
            np.array([len(own) for own in self._weights], np.int32),
            np.ascontiguousarray(packed.T),
            self._intercepts,
            kernel="rbf" if self._formula.is_rbf else "poly",
            degree=self._formula.degree,
            gamma=self._formula.gamma,
            coef0=self._formula.coef0,
        )


def serves(args: Mapping[str, Any], x: Floats, y: Array) -> bool:
    """Whether `fit` gives what scikit-learn would within `tol`, and gains. A float target is for `regressor.py`."""
    if args["kernel"] == "sigmoid" or args["max_iter"] != -1 or args["tol"] > _LOOSEST_TOLERANCE:
        return False
    if x.size == 0 or y.min() == y.max() or not 1 / _MOST_EXTREME_C <= args["C"] <= _MOST_EXTREME_C:
        return False
    if is_numeric(y) and not (fits_in_32_bits(y) and args["epsilon"] <= _LARGEST_TERM):
        return False
    classes = 0 if is_numeric(y) else np.count_nonzero(np.bincount(y))
    if classes > _FEW_CLASSES and len(y) < classes * _FEWEST_CLASS_ROWS:
        return False
    with np.errstate(all="ignore"):
        formula = read_formula(args, x)
        term = formula.gamma * np.einsum("ij,ij->i", x, x).max()
        if not formula.is_rbf:
            term = (term + abs(formula.coef0)) ** max(formula.degree, 1)
    return bool(formula.gamma > 0 and term <= _LARGEST_TERM)


def problem_key(args: Mapping[str, Any]) -> Hashable:
    """Candidates with the same key can share one `SvmProblem`."""
    return tuple(args[name] for name in ("kernel", "gamma", "coef0", "degree"))


def fit(args: Mapping[str, Any], problem: SvmProblem, threads: int = 1) -> Svm:
    sizes = problem.sizes
    class_weights = sizes.sum() / (len(sizes) * sizes) if args["class_weight"] else np.ones(len(sizes))
    costs, weights = args["C"] * class_weights, [np.zeros((size, len(sizes))) for size in sizes]

    def solve_pair(pair: Pair) -> float:
        first, second = pair
        bounds = np.repeat((costs[first], -costs[second]), (sizes[first], sizes[second]))
        solved, intercept = solve(
            problem.cache_for(pair), np.sign(bounds), bounds, float(args["tol"]), args["shrinking"]
        )
        weights[first][:, second], weights[second][:, first] = solved[: sizes[first]], solved[sizes[first] :]
        return intercept

    return Svm(problem, weights, np.array(map_in_threads(solve_pair, problem.pairs, threads)))


def _sum_by_class(labels: Any, values: Floats | None, classes: int) -> Any:
    """Rows × classes: the sum of each row's values with that label, or without values their number."""
    rows = len(labels if values is None else values)
    places = (labels + classes * np.arange(rows)[:, None]).ravel()
    return np.bincount(places, None if values is None else values.ravel(), rows * classes).reshape(
        rows, classes
    )
