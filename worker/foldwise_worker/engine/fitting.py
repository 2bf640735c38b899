"""Runs candidates on a prepared fold, and records a failure as data."""

import time
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from foldwise.planning.recipes import Recipe
from foldwise.refusal import Refusal
from foldwise_worker.engine import prefixes
from foldwise_worker.engine.kernels import KernelFitter
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.neighbours import NeighbourFitter
from foldwise_worker.engine.parts import Part
from foldwise_worker.engine.plain import Fitter, Prediction

# Trees work in 32 bits.
_LARGEST_SAFE = float(np.finfo(np.float32).max)
_LONGEST_ERROR = 600
_ONE_CLASS = (
    "A training part holds only one class, and this model needs two. Use a split that trains on more rows."
)

SHORTCUTS: dict[str, type[Fitter]] = {
    "knn": NeighbourFitter,
    "svm": KernelFitter,
    "decision_tree": prefixes.TreeFitter,
    "random_forest": prefixes.ForestFitter,
    "extra_trees": prefixes.ForestFitter,
    "adaboost": prefixes.AdaBoostFitter,
    "gradient_boosting": prefixes.GradientBoostingFitter,
}


@dataclass(frozen=True)
class Outcome:
    test: Prediction
    train: Prediction | None
    fit_seconds: float
    predict_seconds: float
    converged: bool


def fitter_for(kind: str, part: Part, machine: Machine) -> Fitter:
    return SHORTCUTS.get(kind, Fitter)(part, machine)


def is_tame(part: Part) -> bool:
    """Checked once for a fold, so that scikit-learn need not check it again in every call."""
    return all(
        x.min(initial=0) > -_LARGEST_SAFE and x.max(initial=0) < _LARGEST_SAFE
        for x in (part.x_fit, part.x["test"])
    )


def run(fitter: Fitter, recipe: Recipe, train_scores: bool, tame: bool) -> Outcome:
    try:
        return _timed(fitter, recipe, train_scores, tame)
    except (ValueError, IndexError):
        if np.ptp(fitter.part.y_fit):
            raise
        # Some learners say so by its code, and others stumble on an array's shape.
        raise Refusal(_ONE_CLASS) from None


def _timed(fitter: Fitter, recipe: Recipe, train_scores: bool, tame: bool) -> Outcome:
    # The catalog has checked the parameters.
    with (
        config_context(assume_finite=tame, skip_parameter_validation=True),
        warnings.catch_warnings(record=True) as seen,
    ):
        warnings.simplefilter("always", ConvergenceWarning)
        fitter.borrowed_seconds = 0.0
        started = time.perf_counter()
        predict = fitter.fit(recipe)
        fitted, borrowed_to_fit = time.perf_counter(), fitter.borrowed_seconds
        test = predict("test")
        predict_seconds = time.perf_counter() - fitted + fitter.borrowed_seconds - borrowed_to_fit
        return Outcome(
            test,
            predict("train") if train_scores else None,
            fit_seconds=fitted - started + borrowed_to_fit + fitter.part.seconds,
            predict_seconds=predict_seconds,
            converged=not any(issubclass(warning.category, ConvergenceWarning) for warning in seen),
        )


def cause_of(error: Exception) -> str:
    if isinstance(error, Refusal):
        return error.detail
    if isinstance(error, MemoryError):
        return (
            f"Out of memory. {error}".strip() + " Use fewer rows (`sample`) or columns, or a smaller model."
        )
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:_LONGEST_ERROR].replace("\0", "")
