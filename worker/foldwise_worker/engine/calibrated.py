"""A calibrated pipeline fits its steps several times over, so it takes the features as they are."""

from typing import Any

from foldwise.arrays import Floats
from foldwise.evaluation.assembly import TrainingPart
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.tasks import AnyTask
from foldwise_worker.engine.class_names import naming_classes
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.plain import Fitter
from foldwise_worker.engine.preparing import PreparedFold


class CalibratedFitter(Fitter):
    def __init__(self, part: TrainingPart, x_test: Floats, task: AnyTask, machine: Machine) -> None:
        super().__init__(PreparedFold(part.x, part.y, {"train": part.x, "test": x_test}, task), machine)
        self._part = part

    def fit_plainly(self, pipeline: Pipeline) -> Any:
        with naming_classes(self.fold.task.classes):
            return pipeline.fit(self._part)
