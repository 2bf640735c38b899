"""Asks a tree or a forest, plain or compiled, for its prediction."""

from collections.abc import Callable
from typing import Any

from foldwise.arrays import Floats
from foldwise.evaluation.tasks.class_scores import pad_missing_classes
from foldwise.evaluation.tasks.regression import predict_numbers
from foldwise.evaluation.tasks.task import Prediction


def predict_by_trees(model: Any, call: Callable[[Any], Floats], classes: int) -> Prediction:
    """The answers of a tree or a forest. `call` applies one of its methods to the rows."""
    if not classes:
        return predict_numbers(call(model.predict))
    return predict_likeliest(model, call(model.predict_proba), classes)


def predict_likeliest(model: Any, probabilities: Floats, classes: int) -> Prediction:
    """The first of the likeliest classes, as trees and forests predict, so that a tie needs no second pass."""
    return Prediction(
        model.classes_[probabilities.argmax(axis=1)],
        pad_missing_classes(probabilities, model.classes_, classes, 0),
    )
