"""The baseline: the best constant answer, which every model should beat."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from foldwise.catalog.learners import LEARNERS
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import Pipeline, make_pipeline
from foldwise.python_source import Bracketed, call
from foldwise.spec.splits import KFold, LeaveOneOut


@dataclass(frozen=True)
class Baseline(Candidate):
    job: Job

    @property
    def pipeline(self) -> Pipeline:
        model = self.job.model
        return make_pipeline(
            "dummy", LEARNERS[model.task]["dummy"].defaults | model.settings, "", model.seed, model.task
        )

    @property
    def fits_all_rows(self) -> bool:
        """Whether it learns from all rows, and not from a fold's training part.

        A class does under pooled scores, where one that changed with each fold would score worse than a constant.
        """
        return (
            bool(self.job.task.classes)
            and self.job.basis == "pooled"
            and isinstance(self.job.split, KFold | LeaveOneOut)
        )

    @property
    def params(self) -> dict[str, Any]:
        return self.pipeline.params

    def source(self, rows: Rows) -> Bracketed:
        model = call("learner", self.pipeline.estimator.source(), on_all_rows=self.fits_all_rows or None)
        return call("cheapest", model) if self.job.task.costs else model

    def describe(self, varied: Collection[str] = ()) -> str:
        return self.job.task.describe_baseline(self.job.model.settings)

    def class_paths(self) -> Iterable[str]:
        return self.pipeline.class_paths()
