"""Steps that give a rare class more say, by repeating, dropping or weighting training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.evaluation.assembly import TrainingPart


@dataclass
class Resampling:
    """Repeats or drops rows with one of imbalanced-learn's random samplers. A row keeps its weight."""

    sampler: Any

    def adjust(self, part: TrainingPart) -> TrainingPart:
        if not np.ptp(part.y):
            return part
        positions, _ = self.sampler.fit_resample(np.arange(len(part.y))[:, None], part.y)
        return part.take(positions[:, 0])


@dataclass
class ClassWeights:
    """Multiplies each row's weight by its class's, as scikit-learn's `class_weight` does."""

    by_class: list[float]

    def adjust(self, part: TrainingPart) -> TrainingPart:
        weights = np.array(self.by_class, dtype=float)[part.y]
        return replace(part, weights=weights if part.weights is None else weights * part.weights)
