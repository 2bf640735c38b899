"""Gaussian naive Bayes: scikit-learn's arithmetic in its order, without its checks or its whole-table copies.

NumPy's order of adding depends on an array's layout, so every block keeps the layout of the whole.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.preparing import PreparedFold

# A block of this many values stays in the processor's cache.
_BLOCK_VALUES = 2**16


class BayesFitter(Fitter):
    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        return fold.x_fit.size > 0

    def fit(self, pipeline: Pipeline) -> Predictor:
        model = _fit(self.fold.x_fit, self.fold.y_fit, pipeline.estimator.args["var_smoothing"])
        return lambda side: self.fold.task.predict(model, self.fold.x[side], "probability")


@dataclass(frozen=True)
class BayesModel:
    classes_: Codes
    priors: Floats
    means: Floats  # Classes × columns, as are the variances.
    variances: Floats

    def predict(self, x: Floats) -> Codes:
        return self.classes_[self._log_likelihoods(x).argmax(axis=1)]

    def predict_proba(self, x: Floats) -> Floats:
        likelihoods = self._log_likelihoods(x)
        return np.exp(likelihoods - _log_sum_exp(likelihoods))

    def _log_likelihoods(self, x: Floats) -> Floats:
        """The joint log likelihoods, as rows × classes."""
        distances = np.hstack([self._squared_distances(x[block]) for block in _cut(len(x), x.size)])
        constants = -0.5 * np.log(2.0 * np.pi * self.variances).sum(axis=1, keepdims=True)
        return (np.log(self.priors)[:, None] + (constants - 0.5 * distances)).T

    def _squared_distances(self, x: Floats) -> Floats:
        """From each class's mean to each row, in units of the class's variances."""
        distances, terms = np.empty((len(self.means), len(x))), np.empty_like(x)
        for distance, mean, variance in zip(distances, self.means, self.variances, strict=True):
            np.subtract(x, mean, out=terms)
            terms *= terms
            terms /= variance
            terms.sum(axis=1, out=distance)
        return distances


def _fit(x: Floats, y: Codes, smoothing: float) -> BayesModel:
    counts = np.bincount(y)
    classes = np.flatnonzero(counts)
    means, variances = np.empty((2, len(classes), x.shape[1]))
    for mean, variance, code in zip(means, variances, classes, strict=True):
        rows = x[y == code]
        mean[:] = rows.mean(axis=0)
        rows -= mean
        rows *= rows
        variance[:] = rows.mean(axis=0)
    blocks = _cut(x.shape[1], x.size) if x.flags.f_contiguous else [slice(None)]
    variances += smoothing * max(x[:, block].var(axis=0).max() for block in blocks)
    return BayesModel(classes, counts[classes] / len(y), means, variances)


def _cut(length: int, values: int) -> list[slice]:
    """Even blocks along an axis. None is of length 1, unless the axis is, since that would lose the layout."""
    blocks = max(1, min(values // _BLOCK_VALUES, length // 2))
    return [slice(length * block // blocks, length * (block + 1) // blocks) for block in range(blocks)]


def _log_sum_exp(values: Floats) -> Floats:
    """For each row, as a column. The largest terms are counted apart, which keeps the others' precision."""
    largest = values.max(axis=1, keepdims=True)
    is_largest = values == largest
    ties = is_largest.sum(axis=1, keepdims=True)
    others = np.exp(np.where(is_largest, -np.inf, values) - np.where(np.isfinite(largest), largest, 0))
    return np.log1p(others.sum(axis=1, keepdims=True) / ties) + np.log(ties) + largest
