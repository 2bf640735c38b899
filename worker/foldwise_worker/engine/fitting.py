"""Runs candidates on a prepared fold, and records a failure as data."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from foldwise.catalog.estimator import load_class
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.task import Prediction
from foldwise.refusal import Refusal
from foldwise.spec.experiment import Engine
from foldwise_worker.engine import compiled, prefixes
from foldwise_worker.engine.bayes import BayesFitter
from foldwise_worker.engine.boosters import LightGbmFitter, XgboostFitter
from foldwise_worker.engine.logistic import LogisticFitter
from foldwise_worker.engine.neighbours import NeighbourFitter
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.preparing import PreparedFold
from foldwise_worker.engine.priors import PriorFitter
from foldwise_worker.engine.targets import on_transformed_target

# Trees work in 32 bits.
_LARGEST_SAFE = float(np.finfo(np.float32).max)
_LONGEST_ERROR = 600
_NO_VALUES = "Every feature of this model is empty in a training part. Add a feature, or use another split."
_ONE_CLASS = (
    "A training part holds only one class, and this model needs two. Use a split that trains on more rows."
)

# By the name that a learner's catalog entry gives. The first that serves a candidate fits it.
SHORTCUTS: dict[str | None, tuple[type[Fitter], ...]] = {
    "neighbours": (NeighbourFitter,),
    "logistic": (LogisticFitter,),
    "bayes": (BayesFitter,),
    "priors": (PriorFitter,),
    "svm": (compiled.CompiledSvmFitter,),
    "tree": (compiled.CompiledTreeFitter, prefixes.TreeFitter),
    "forest": (compiled.CompiledForestFitter, prefixes.ForestFitter),
    "lightgbm": (LightGbmFitter,),
    "xgboost": (XgboostFitter,),
    "adaboost": (prefixes.AdaBoostFitter,),
    "gradient_boosting": (compiled.CompiledBoostingFitter, prefixes.GradientBoostingFitter),
}


@dataclass(frozen=True)
class Outcome:
    test: Prediction
    train: Prediction | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    converged: bool = True

    def relabel(self, decide: Callable[[Prediction], Prediction]) -> "Outcome":
        """The outcome with labels from another rule than the learner's own."""
        return replace(self, test=decide(self.test), train=self.train and decide(self.train))


def choose_fitter(pipeline: Pipeline, fold: PreparedFold, engine: Engine, is_finite: bool) -> type[Fitter]:
    """The quickest way to fit a pipeline. Values that are not finite are left to scikit-learn's own checks."""
    allowed = (
        shortcut
        for shortcut in (SHORTCUTS.get(pipeline.learner.shortcut, ()) if engine == "fast" else ())
        if (is_finite or shortcut.takes_any_values) and (fold.weights is None or shortcut.takes_weights)
    )
    chosen = next((shortcut for shortcut in allowed if shortcut.serves(pipeline, fold)), None)
    if chosen and pipeline.target_transformers:
        return on_transformed_target(chosen)
    return chosen or Fitter


def is_finite(fold: PreparedFold) -> bool:
    """Whether every value is safely finite. Checked once for a fold, so that scikit-learn need not in every call."""
    return all(
        x.min(initial=0) > -_LARGEST_SAFE and x.max(initial=0) < _LARGEST_SAFE
        for x in (fold.x_fit, fold.x["test"])
    )


def run(fitter: Fitter, pipeline: Pipeline, train_scores: bool, is_finite: bool) -> Outcome:
    """Fit one pipeline and predict the test rows and, with `train_scores`, the training rows."""
    try:
        return _fit_and_time(fitter, pipeline, train_scores, is_finite)
    except (ValueError, IndexError):
        if pipeline.learner.reads_features and not fitter.fold.x_fit.shape[1]:
            raise Refusal(_NO_VALUES) from None
        if not fitter.fold.classes or np.ptp(fitter.fold.y_fit):
            raise
        # Some learners say so by its code, and others stumble on an array's shape.
        raise Refusal(_ONE_CLASS) from None


def _fit_and_time(fitter: Fitter, pipeline: Pipeline, train_scores: bool, is_finite: bool) -> Outcome:
    load_class(pipeline.estimator.path)
    # The catalog has checked the parameters.
    with (
        config_context(assume_finite=is_finite, skip_parameter_validation=True),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", ConvergenceWarning)
        fitter.borrowed_seconds = 0.0
        started = time.perf_counter()
        predict = fitter.fit(pipeline)
        fitted, borrowed_to_fit = time.perf_counter(), fitter.borrowed_seconds
        test = predict("test")
        predict_seconds = time.perf_counter() - fitted + fitter.borrowed_seconds - borrowed_to_fit
        return Outcome(
            test,
            predict("train") if train_scores else None,
            fit_seconds=fitted - started + borrowed_to_fit + fitter.fold.seconds,
            predict_seconds=predict_seconds,
            converged=not any(issubclass(warning.category, ConvergenceWarning) for warning in caught),
        )


def describe_error(error: Exception) -> str:
    """The words with which a failure is stored and shown."""
    if isinstance(error, Refusal):
        return error.detail
    if isinstance(error, MemoryError):
        return (
            f"Out of memory. {error}".strip() + " Use fewer rows (`sample`) or columns, or a smaller model."
        )
    # XGBoost adds its native stack, with the server's paths.
    message = " ".join(str(error).partition("Stack trace:")[0].split())
    return f"{type(error).__name__}: {message}"[:_LONGEST_ERROR].replace("\0", "")
