"""Asks a fitted classifier for its labels, and for a score of each of the dataset's classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.tasks.task import Prediction

_LOWEST = float(np.finfo(np.float64).min)


def by_probability(model: Any, x: Floats, classes: int) -> Prediction:
    """The likeliest class is the prediction, which saves a second pass unless rounding could decide it."""
    probabilities = model.predict_proba(x)
    predicted = (
        model.predict(x) if too_close(probabilities).any() else model.classes_[probabilities.argmax(axis=1)]
    )
    return Prediction(predicted, aligned(probabilities, model.classes_, classes, 0.0))


def too_close(scores: Floats) -> NDArray[np.bool_]:
    """Rows with no clear winner. NaN is none."""
    return (scores >= scores.max(axis=1, keepdims=True) * (1 - 1e-9)).sum(axis=1) != 1


def by_decision(model: Any, x: Floats, classes: int) -> Prediction:
    return of_decisions(model.predict(x), model.decision_function(x), model.classes_, classes)


def of_decisions(predicted: Codes, decisions: Floats, known: Codes, classes: int) -> Prediction:
    by_class = np.column_stack((-decisions, decisions)) if decisions.ndim == 1 else decisions
    return Prediction(predicted, aligned(by_class, known, classes, _LOWEST))


def aligned(scores: Floats, known: Codes, classes: int, padding: float) -> Floats:
    """A training part may lack a class. It then gets the lowest score there is."""
    if len(known) == classes:
        return scores
    padded = np.full((len(scores), classes), padding, dtype=np.float64)
    padded[:, known] = scores
    return padded
