"""Logistic regression by L-BFGS: scikit-learn's arithmetic in its order, without its checks of every array.

On a small table those checks take longer than the arithmetic. The solver magnifies any change of rounding, so
the arrays keep scikit-learn's memory layout too.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import expit
from sklearn._loss._loss import CyHalfBinomialLoss, CyHalfMultinomialLoss
from sklearn.exceptions import ConvergenceWarning

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.pipeline import Pipeline
from foldwise_worker.engine.plain import Fitter, Predictor
from foldwise_worker.engine.preparing import PreparedFold


class LogisticFitter(Fitter):
    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        return (
            pipeline.estimator.args["solver"] == "lbfgs" and fold.x_fit.size > 0 and bool(np.ptp(fold.y_fit))
        )

    def fit(self, pipeline: Pipeline) -> Predictor:
        model = _fit(pipeline.estimator.args, np.ascontiguousarray(self.fold.x_fit), self.fold.y_fit)
        return lambda side: self.fold.task.predict(model, self.fold.x[side], "probability")


@dataclass(frozen=True)
class LogisticModel:
    classes_: Codes
    weights: Floats  # Classes × columns, with a single row for two classes.
    intercepts: Floats

    def predict(self, x: Floats) -> Codes:
        decisions = self._decide(x)
        is_binary = len(self.classes_) == 2
        return self.classes_[(decisions[:, 0] > 0).astype(int) if is_binary else decisions.argmax(axis=1)]

    def predict_proba(self, x: Floats) -> Floats:
        decisions = self._decide(x)
        if len(self.classes_) == 2:
            positive = expit(decisions)
            return np.hstack([1 - positive, positive])
        odds = np.exp(decisions - decisions.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _decide(self, x: Floats) -> Floats:
        return x @ self.weights.T + self.intercepts


class _Objective:
    """The mean log loss with its L2 penalty, as a function of all coefficients in one vector."""

    def __init__(self, args: Mapping[str, Any], x: Floats, labels: Codes) -> None:
        counts = np.bincount(labels)
        is_binary = len(counts) == 2
        self._x, self._labels = x, labels.astype(np.float64)
        self._has_intercept = args["fit_intercept"]
        self._row_weights = (len(x) / (len(counts) * counts))[labels] if args["class_weight"] else None
        self._total_weight = len(x) if self._row_weights is None else float(self._row_weights.sum())
        self._penalty = 1.0 / (args["C"] * self._total_weight)
        self._loss = CyHalfBinomialLoss() if is_binary else CyHalfMultinomialLoss()
        # Two classes need one vector of coefficients, and more classes need one for each.
        by_class = () if is_binary else (len(counts),)
        self.shape = (*by_class, x.shape[1] + self._has_intercept)
        self._losses, self._slopes = np.empty(len(x)), np.empty((len(x), *by_class))

    def split(self, coefficients: Floats) -> tuple[Floats, Any]:
        """The weights and the intercepts."""
        shaped = coefficients.reshape(self.shape, order="F")
        return (shaped[..., :-1], shaped[..., -1]) if self._has_intercept else (shaped, 0.0)

    def __call__(self, coefficients: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        weights, intercepts = self.split(coefficients)
        x, slopes = self._x, self._slopes
        self._loss.loss_gradient(
            self._labels, x @ weights.T + intercepts, self._row_weights, self._losses, slopes
        )
        flat = weights.ravel(order="K")
        value = float(self._losses.sum() / self._total_weight) + float(0.5 * self._penalty * (flat @ flat))
        slopes /= self._total_weight
        gradient = np.empty(self.shape, order="F")
        gradient[..., : x.shape[1]] = (
            x.T @ slopes if slopes.ndim == 1 else slopes.T @ x
        ) + self._penalty * weights
        if self._has_intercept:
            gradient[..., -1] = slopes.sum(axis=0)
        return value, gradient.ravel(order="F")


def _fit(args: Mapping[str, Any], x: Floats, y: Codes) -> LogisticModel:
    classes = np.flatnonzero(np.bincount(y))
    objective = _Objective(args, x, np.searchsorted(classes, y))
    start = np.zeros(objective.shape).ravel()
    coefficients, _, report = fmin_l_bfgs_b(
        objective, start, factr=64, pgtol=args["tol"], maxiter=args["max_iter"], maxls=50
    )
    if report["warnflag"]:
        warnings.warn("L-BFGS did not converge.", ConvergenceWarning, stacklevel=1)
    weights, intercepts = objective.split(coefficients)
    return LogisticModel(classes, np.atleast_2d(weights), intercepts)
