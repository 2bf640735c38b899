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
            model, self.machine.map_rows(model.decision_function, self.fold.x[side])
        )

    def uses_matrix(self, pipeline: Pipeline) -> bool:
        """Whether the matrix would be quicker: a pilot fit on a few rows must find many support vectors."""
        x, y = self.fold.x_fit, self.fold.y_fit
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
        """The training rows in row-major order, as SVC has them when it takes the variance."""
        return np.ascontiguousarray(self.fold.x_fit)

    def _gamma(self, pipeline: Pipeline) -> float:
        gamma, columns = pipeline.estimator.args["gamma"], self._x.shape[1]
        if gamma == "scale":
            variance = self.shared("variance", self._x.var)
            return 1.0 / (columns * variance) if variance else 1.0
        return 1.0 / columns if gamma == "auto" else gamma

    def _fit_on_matrix(self, pipeline: Pipeline) -> Predictor:
        gamma = self._gamma(pipeline)
        matrix = self.shared("matrix", lambda: self._make_matrix(gamma, pipeline.kernel_rows))
        model = pipeline.estimator.build().set_params(kernel="precomputed")
        # A miss is now only a copy, and filling libsvm's whole cache with fresh memory costs more.
        model.cache_size = min(model.cache_size, matrix.nbytes / 12 / 2**20)
        model.fit(matrix, self.fold.y_fit)
        support, weights = _kernel_columns(self._x[model.support_], gamma), _pair_weights(model)

        def decide(x: Floats) -> Floats:
            return (
                np.concatenate([block @ weights for block in _kernel_blocks(x, support, gamma)])
                + model.intercept_
            )

        return lambda side: self._vote(model, self.machine.map_rows(decide, self.fold.x[side]))

    def _make_matrix(self, gamma: float, most_rows: int) -> Floats:
        x, rows = self._x, len(self._x)
        self.machine.reserve(
            8 * rows**2,
            f"the kernel matrix of {rows:,} rows",
            "Lower FOLDWISE_KERNEL_MATRIX_ROWS, use `sample`",
        )
        matrix, columns = self.machine.square_matrix(rows, most_rows), _kernel_columns(x, gamma)
        self.machine.map_blocks(
            lambda block: list(_kernel_blocks(x[block], columns, gamma, matrix[block])), rows
        )
        np.fill_diagonal(matrix, 1.0)
        return matrix

    def _vote(self, model: Any, pairs: Floats) -> Prediction:
        """Prediction and scores from one pass over the kernel, by libsvm's and scikit-learn's rules."""
        classes = model.classes_
        if len(classes) == 2:
            return from_decisions(
                classes[(pairs.ravel() >= 0).astype(int)], pairs.ravel(), classes, self.fold.classes
            )
        first, second = np.triu_indices(len(classes), 1)
        winners = np.where(pairs > 0, first, second) + len(classes) * np.arange(len(pairs))[:, None]
        votes = np.bincount(winners.ravel(), minlength=len(pairs) * len(classes)).reshape(len(pairs), -1)
        scores = _ovr_decision_function(pairs < 0, -pairs, len(classes))
        return from_decisions(classes[votes.argmax(axis=1)], scores, classes, self.fold.classes)


def _kernel_columns(x: Floats, gamma: float) -> Floats:
    """The right factor of a product that gives -gamma *

    a - b|². `_kernel_blocks` makes the left one.
    """
    return np.vstack((x.T, np.ones(len(x)), -gamma * np.einsum("ij,ij->i", x, x)))


def _kernel_blocks(x: Floats, columns: Floats, gamma: float, out: Floats | None = None) -> Iterator[Floats]:
    """The RBF kernel between the rows of `x` and those of `columns`, a block of rows at a time."""
    for start in range(0, len(x), _BLOCK_ROWS):
        rows = np.ascontiguousarray(x[start : start + _BLOCK_ROWS])
        rows = np.column_stack(
            (2 * gamma * rows, -gamma * np.einsum("ij,ij->i", rows, rows), np.ones(len(rows)))
        )
        block = np.matmul(rows, columns, out=None if out is None else out[start : start + _BLOCK_ROWS])
        yield np.exp(block, out=block)


def _pair_weights(model: Any) -> Floats:
    """The weight of each support vector for each pair of classes, from libsvm's packed layout."""
    edges = np.concatenate(([0], np.cumsum(model.n_support_)))
    pairs = list(combinations(range(len(model.classes_)), 2))
    weights = np.zeros((edges[-1], len(pairs)))
    for pair, (first, second) in enumerate(pairs):
        for own, line in ((first, second - 1), (second, first)):
            weights[edges[own] : edges[own + 1], pair] = model.dual_coef_[line, edges[own] : edges[own + 1]]
    return weights
