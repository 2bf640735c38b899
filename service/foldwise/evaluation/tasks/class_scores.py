"""Asks a fitted classifier for its labels, and for a score of each of the dataset's classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.tasks.task import Prediction

_LOWEST = float(np.finfo(np.float64).min)


def predict_with_probabilities(model: Any, x: Floats, class_count: int) -> Prediction:
    """A model's labels and probabilities.

    The likeliest class is taken as the label, which saves a second pass, unless rounding could decide it.
    """
    probabilities = model.predict_proba(x)
    predicted = (
        model.predict(x)
        if has_no_clear_winner(probabilities).any()
        else model.classes_[probabilities.argmax(axis=1)]
    )
    return Prediction(predicted, pad_missing_classes(probabilities, model.classes_, class_count, 0.0))


def has_no_clear_winner(scores: Floats) -> NDArray[np.bool_]:
    """For each row, whether its best scores are within rounding of each other, or one is NaN."""
    return (scores >= scores.max(axis=1, keepdims=True) * (1 - 1e-9)).sum(axis=1) != 1


def predict_with_decisions(model: Any, x: Floats, class_count: int) -> Prediction:
    return from_decisions(model.predict(x), model.decision_function(x), model.classes_, class_count)


def from_decisions(
    predicted: Codes, decisions: Floats, fitted_classes: Codes, class_count: int
) -> Prediction:
    """A prediction with a score for each class, from what `decision_function` gave."""
    by_class = np.column_stack((-decisions, decisions)) if decisions.ndim == 1 else decisions
    return Prediction(predicted, pad_missing_classes(by_class, fitted_classes, class_count, _LOWEST))


def pad_missing_classes(scores: Floats, fitted_classes: Codes, class_count: int, padding: float) -> Floats:
    """The scores with a column for every class. One that the training part lacks gets `padding`."""
    if len(fitted_classes) == class_count:
        return scores
    padded = np.full((len(scores), class_count), padding, dtype=np.float64)
    padded[:, fitted_classes] = scores
    return padded
