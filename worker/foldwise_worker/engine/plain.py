"""The plain path: build the estimator, fit it, ask it. Every shortcut is tested against this."""

import time
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks.task import Prediction
from foldwise_worker.engine.class_names import naming_classes
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.preparing import PreparedFold, Side, TimedValues

T = TypeVar("T")

Predictor = Callable[[Side], Prediction]


class Fitter:
    """Fits the pipelines of one family on one prepared fold. They come largest first, but any order is right."""

    # Said of a shortcut. The plain path takes what the estimator takes.
    takes_weights: ClassVar[bool] = False
    takes_any_values: ClassVar[bool] = False  # Gaps, very large numbers and sparse matrices.
    # Below this many values in a training part, threads cost more than they save.
    worth_threads: ClassVar[int] = 50_000

    def __init__(self, fold: PreparedFold, machine: Machine) -> None:
        self.fold = fold
        self.machine = machine
        self.borrowed_seconds = 0.0  # The time of earlier work that the current fit has reused.
        self._shared: TimedValues = {}

    @staticmethod
    def serves(pipeline: Pipeline, fold: PreparedFold) -> bool:
        """Whether this class can fit the pipeline on the fold. It must not depend on the machine."""
        return True

    @property
    def threads(self) -> int:
        """The number of threads that a fit may use."""
        return self.machine.cores if self.fold.x_fit.size > self.worth_threads else 1

    def fit(self, pipeline: Pipeline) -> Predictor:
        model = self.fit_plainly(pipeline)
        return lambda side: self.fold.task.predict(model, self.fold.x[side], pipeline.learner.scores)

    def fit_plainly(self, pipeline: Pipeline) -> Any:
        fold = self.fold
        weights = {} if fold.weights is None else {"sample_weight": fold.weights}
        with naming_classes(fold.task.classes):
            return pipeline.last_step.build().fit(fold.x_fit, fold.y_fit, **weights)

    def forget(self) -> None:
        self._shared.clear()

    def shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """The value of `make`, made once and counted in the time of every fit that relies on it."""
        return self._make_once(self._shared, name, make)

    def shared_on_fold(self, name: str, make: Callable[[], T], variant: Hashable = None) -> T:
        """The same, for all the families of a fold. Only the latest variant is kept, to bound the memory."""
        kept = self.fold.shared.setdefault(name, {})
        if variant not in kept:
            kept.clear()
        return self._make_once(kept, variant, make)

    def _make_once(self, kept: TimedValues, key: Hashable, make: Callable[[], T]) -> T:
        if key in kept:
            self.borrowed_seconds += kept[key][1]
        else:
            started = time.perf_counter()
            kept[key] = make(), time.perf_counter() - started
        return kept[key][0]
