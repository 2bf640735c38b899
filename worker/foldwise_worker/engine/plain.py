"""The plain path: build the estimator, fit it, ask it. Every shortcut is tested against this."""

import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.preparing import PreparedFold, Side

T = TypeVar("T")

Predictor = Callable[[Side], Prediction]


class Fitter:
    """Fits the pipelines of one family on one prepared fold. They come largest first, but any order is right."""

    def __init__(self, fold: PreparedFold, machine: Machine) -> None:
        self.fold = fold
        self.machine = machine
        self.borrowed_seconds = 0.0  # The time of earlier work that the current fit has reused.
        self._shared: dict[Hashable, tuple[Any, float]] = {}

    def fit(self, pipeline: Pipeline) -> Predictor:
        model = self.fit_plainly(pipeline)
        return lambda side: self.fold.task.predict(model, self.fold.x[side], pipeline.learner.scores)

    def fit_plainly(self, pipeline: Pipeline) -> Any:
        return pipeline.estimator.build().fit(self.fold.x_fit, self.fold.y_fit)

    def forget(self) -> None:
        self._shared.clear()

    def shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """The value of `make`, made once and counted in the time of every fit that relies on it."""
        if name in self._shared:
            self.borrowed_seconds += self._shared[name][1]
        else:
            started = time.perf_counter()
            self._shared[name] = make(), time.perf_counter() - started
        return self._shared[name][0]
