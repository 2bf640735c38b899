"""A cell as a worker holds it: its job, and what follows from that."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldwise.catalog.limits import PREPROCESS_PREFIX
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.candidates import bundle_candidates, list_tuned_values, make_candidate
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.search import Bundle, Search
from foldwise.evaluation.tasks.task import Scorer


@dataclass(frozen=True)
class Cell:
    number: int
    job: Job
    metrics: list[str]
    search_rounds: list[int]
    rescores: int | None  # The cell whose predictions it scores instead of fitting.

    @cached_property
    def data_key(self) -> str:
        return self.job.data.model_dump_json()

    @cached_property
    def tuned_values(self) -> list[dict[str, Any]]:
        return list_tuned_values(self.job.model)

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [make_candidate(self.job, tuned) for tuned in self.tuned_values]

    @cached_property
    def bundles(self) -> list[Bundle]:
        return bundle_candidates(self.candidates)

    @cached_property
    def scorer(self) -> Scorer:
        return self.job.task.scorer(self.metrics, self.job.model.scores)

    @property
    def search(self) -> Search:
        """The search of a model that is tuned."""
        assert self.job.search
        return self.job.search

    def pipeline(self, position: int) -> Pipeline:
        """One candidate of a model that reads features."""
        candidate = self.candidates[position]
        assert isinstance(candidate, Pipeline)
        return candidate

    def params(self, position: int, threshold: float | None = None) -> dict[str, Any]:
        """What a fold's row shows: the candidate's settings, the preprocessing that was tuned, the threshold."""
        tuned = {
            name: value
            for name, value in self.tuned_values[position].items()
            if name.startswith(PREPROCESS_PREFIX)
        }
        return (
            self.candidates[position].params | tuned | ({} if threshold is None else {"threshold": threshold})
        )
