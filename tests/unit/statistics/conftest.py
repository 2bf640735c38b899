import numpy as np
import pytest
from scipy import special

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.tasks import Classification
from foldwise.statistics.design import Design
from foldwise.statistics.evidence import HeldOutModel, gather
from foldwise.statistics.influence import Scoring


class Bench:
    """Makes up predictions of the classes `y`, and scores them as the worker does."""

    def __init__(self, y, seed=0):
        self.y, self.classes, self.random = y, max(int(y.max()) + 1, 2), np.random.default_rng(seed)
        self.metrics = [
            name
            for name in Classification.metric_names
            if self.classes == 2 or not METRICS[name].two_classes_only
        ]
        positive, labels = 1 if self.classes == 2 else None, [str(code) for code in range(self.classes)]
        self.task = Classification(classes=labels, positive=positive, costs=[(1, 0, 4.0)])
        self.scorer = self.task.scorer(self.metrics)
        self.scoring = Scoring(self.classes, positive, self.task.cost_matrix())

    def record(self, scores):
        """From probabilities, or from labels."""
        scores = np.eye(self.classes)[scores] if scores.ndim == 1 else scores
        records = np.zeros(len(self.y), self.task.record_type)
        records["row"], records["actual"] = np.arange(len(self.y)), self.y
        records["predicted"], records["scores"] = scores.argmax(axis=1), scores
        return records

    def predict(self, signal):
        noise = self.random.normal(size=(len(self.y), self.classes))
        return self.record(special.softmax(signal * np.eye(self.classes)[self.y] + noise, axis=1))

    def score(self, records):
        return self.scorer.score_records(records).values

    def gather(self, models, design=None, metrics=None):
        """A model is its records, or a list of each repeat's. The default design is one test part."""
        metrics, made = metrics or self.metrics, []
        for model in models:
            repeats = model if isinstance(model, list) else [model]
            scored = [self.score(part) for part in repeats]
            values = {
                name: np.mean([own[name] for own in scored]) if all(name in own for own in scored) else None
                for name in metrics
            }
            made.append(HeldOutModel(values, repeats.copy))
        return gather(made, self.scoring, design or Design(1, 3 / 7), metrics)


@pytest.fixture
def bench_of():
    return Bench
