"""One kernel matrix, built by BLAS, serves every C.

libsvm computes an RBF kernel value by value, and again when its cache is full: for 12,000 rows that is
most of a fit. The whole matrix takes a fraction of that, if the model has many support vectors. It rounds
differently, so whether it is used depends on the candidate and the training part alone.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.utils.multiclass import _ovr_decision_function

from foldwise.arrays import Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.class_scores import from_decisions
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.plain import Fitter, Predictor

FEWEST_ROWS = 2_000
_PILOT_ROWS = 500
_MANY_SUPPORT_VECTORS = 0.3
# The exponent is 2ab − a² − b², times gamma. Terms above this would cancel, and leave rounding errors.
_LARGEST_EXPONENT_TERM = 1e6
# A block stays in the processor's cache between its product and its exponential.
_BLOCK_ROWS = 128


class KernelMatrixFitter(Fitter):
    def fit(self, pipeline: Pipeline) -> Predictor:
        if self.uses_matrix(pipeline):
            return self._fit_on_matrix(pipeline)
        model = self.fit_plainly(pipeline)
        model.decision_function_shape = "ovo"
        return lambda side: self._vote(
            model, self.machine.by_rows(model.decision_function, self.part.x[side])
        )

    def uses_matrix(self, pipeline: Pipeline) -> bool:
        x, y = self.part.x_fit, self.part.y_fit
        if pipeline.estimator.args["kernel"] != "rbf" or not FEWEST_ROWS <= len(y) <= pipeline.kernel_rows:
            return False
        if self._gamma(pipeline) * np.einsum("ij,ij->i", x, x).max() > _LARGEST_EXPONENT_TERM:
            return False
        pilot = np.argsort(y, kind="stable")[:: len(y) // _PILOT_ROWS]
        if y[pilot[0]] == y[pilot[-1]]:
            return False
        model = pipeline.estimator.build().set_params(gamma=self._gamma(pipeline)).fit(x[pilot], y[pilot])
        return len(model.support_) >= _MANY_SUPPORT_VECTORS * len(pilot)

    @cached_property
    def _x(self) -> Floats:
        """Row-major, as SVC has it when it takes the variance."""
        return np.ascontiguousarray(self.part.x_fit)

    def _gamma(self, pipeline: Pipeline) -> float:
        gamma, columns = pipeline.estimator.args["gamma"], self._x.shape[1]
        if gamma == "scale":
            variance = self.shared("variance", self._x.var)
            return 1.0 / (columns * variance) if variance else 1.0
        return 1.0 / columns if gamma == "auto" else gamma

    def _fit_on_matrix(self, pipeline: Pipeline) -> Predictor:
        gamma = self._gamma(pipeline)
        matrix = self.shared("matrix", lambda: self._matrix(gamma, pipeline.kernel_rows))
        model = pipeline.estimator.build().set_params(kernel="precomputed")
        # A miss is now only a copy, and filling libsvm's whole cache with fresh memory costs more.
        model.cache_size = min(model.cache_size, matrix.nbytes / 12 / 2**20)
        model.fit(matrix, self.part.y_fit)
        support, weights = _columns(self._x[model.support_], gamma), _pair_weights(model)

        def decide(x: Floats) -> Floats:
            return (
                np.concatenate([block @ weights for block in _blocks(x, support, gamma)]) + model.intercept_
            )

        return lambda side: self._vote(model, self.machine.by_rows(decide, self.part.x[side]))

    def _matrix(self, gamma: float, most_rows: int) -> Floats:
        x, rows = self._x, len(self._x)
        self.machine.reserve(
            8 * rows**2,
            f"the kernel matrix of {rows:,} rows",
            "Lower FOLDWISE_KERNEL_MATRIX_ROWS, use `sample`",
        )
        matrix, columns = self.machine.square(rows, most_rows), _columns(x, gamma)
        self.machine.in_blocks(lambda part: list(_blocks(x[part], columns, gamma, matrix[part])), rows)
        np.fill_diagonal(matrix, 1.0)
        return matrix

    def _vote(self, model: Any, pairs: Floats) -> Prediction:
        """Prediction and scores from one pass over the kernel, by libsvm's and scikit-learn's rules."""
        known = model.classes_
        if len(known) == 2:
            return from_decisions(
                known[(pairs.ravel() >= 0).astype(int)], pairs.ravel(), known, self.part.classes
            )
        first, second = np.triu_indices(len(known), 1)
        winners = np.where(pairs > 0, first, second) + len(known) * np.arange(len(pairs))[:, None]
        votes = np.bincount(winners.ravel(), minlength=len(pairs) * len(known)).reshape(len(pairs), -1)
        scores = _ovr_decision_function(pairs < 0, -pairs, len(known))
        return from_decisions(known[votes.argmax(axis=1)], scores, known, self.part.classes)


def _columns(x: Floats, gamma: float) -> Floats:
    """With the rows of `_blocks`, one product gives -gamma * |a - b|²."""
    return np.vstack((x.T, np.ones(len(x)), -gamma * np.einsum("ij,ij->i", x, x)))


def _blocks(x: Floats, columns: Floats, gamma: float, out: Floats | None = None) -> Iterator[Floats]:
    for start in range(0, len(x), _BLOCK_ROWS):
        rows = np.ascontiguousarray(x[start : start + _BLOCK_ROWS])
        rows = np.column_stack(
            (2 * gamma * rows, -gamma * np.einsum("ij,ij->i", rows, rows), np.ones(len(rows)))
        )
        block = np.matmul(rows, columns, out=None if out is None else out[start : start + _BLOCK_ROWS])
        yield np.exp(block, out=block)


def _pair_weights(model: Any) -> Floats:
    """Support vectors × pairs of classes, from libsvm's packed layout."""
    edges = np.concatenate(([0], np.cumsum(model.n_support_)))
    pairs = list(combinations(range(len(model.classes_)), 2))
    weights = np.zeros((edges[-1], len(pairs)))
    for pair, (first, second) in enumerate(pairs):
        for own, line in ((first, second - 1), (second, first)):
            weights[edges[own] : edges[own + 1], pair] = model.dual_coef_[line, edges[own] : edges[own + 1]]
    return weights
