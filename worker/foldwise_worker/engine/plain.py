"""The plain path: build the estimator, fit it, ask it. Every shortcut is tested against this."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from foldwise.planning.recipes import Recipe
from foldwise.spec.learners import LEARNERS
from foldwise.spec.metrics import Codes, Floats
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.parts import Part, Side, build

T = TypeVar("T")
_LOWEST = float(np.finfo(np.float64).min)


@dataclass(frozen=True)
class Prediction:
    predicted: Codes
    scores: Floats  # Rows × the dataset's classes.


Predictor = Callable[[Side], Prediction]


class Fitter:
    """Fits the recipes of one family on one prepared fold. They come largest first, but any order is right."""

    def __init__(self, part: Part, machine: Machine) -> None:
        self.part = part
        self.machine = machine
        self.borrowed_seconds = 0.0
        self._shared: dict[Hashable, tuple[Any, float]] = {}

    def fit(self, recipe: Recipe) -> Predictor:
        model = self.fit_plainly(recipe)
        ask = by_probability if LEARNERS[recipe.kind].scores == "probability" else by_decision
        return lambda side: ask(model, self.part.x[side], self.part.classes)

    def fit_plainly(self, recipe: Recipe) -> Any:
        return build(recipe.estimator).fit(self.part.x_fit, self.part.y_fit)

    def forget(self) -> None:
        self._shared.clear()

    def shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """Made once, and counted in the time of every fit that relies on it."""
        if name in self._shared:
            self.borrowed_seconds += self._shared[name][1]
        else:
            started = time.perf_counter()
            self._shared[name] = make(), time.perf_counter() - started
        return self._shared[name][0]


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
