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
    # Trees predict the first of the likeliest classes, so a tie needs no second pass.
    probabilities = call(model.predict_proba)
    return Prediction(
        model.classes_[probabilities.argmax(axis=1)],
        pad_missing_classes(probabilities, model.classes_, classes, 0),
    )
