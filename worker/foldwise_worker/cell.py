"""A job, with what follows from it alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldwise.planning.grids import candidates_of
from foldwise.planning.job import Job
from foldwise.planning.recipes import Recipe, bundles_of, recipe_of
from foldwise.spec.models import PREPROCESS_PREFIX
from foldwise_worker.engine.deciding import by_threshold, cheapest_constant
from foldwise_worker.engine.plain import Prediction
from foldwise_worker.engine.scoring import Scorer


@dataclass(frozen=True)
class Cell:
    job: Job

    @cached_property
    def data_key(self) -> str:
        return self.job.data.model_dump_json()

    @cached_property
    def candidates(self) -> list[dict[str, Any]]:
        return candidates_of(self.job.setup)

    @cached_property
    def recipes(self) -> list[Recipe]:
        return [recipe_of(self.job.setup, tuned, self.job.data.roles) for tuned in self.candidates]

    @cached_property
    def bundles(self) -> list[list[int]]:
        return bundles_of(self.recipes)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.job.scoring)

    @property
    def fixed_threshold(self) -> float | None:
        threshold = self.job.setup.threshold
        return None if threshold == "tune" else threshold

    def decide(self, prediction: Prediction, threshold: float | None) -> Prediction:
        """The learner's labels, unless the job has a rule of its own for them."""
        if threshold is not None and self.job.scoring.positive is not None:
            return by_threshold(prediction.scores, threshold, self.job.scoring.positive)
        if self.job.answers_cheapest and self.scorer.costs is not None:
            return cheapest_constant(prediction.scores, self.scorer.costs)
        return prediction

    def params(self, candidate: int, threshold: float | None = None) -> dict[str, Any]:
        """What a fold's row shows: the estimator's arguments, the preprocessing that was tuned, the threshold."""
        if external := self.job.setup.external:
            shown: dict[str, Any] = {external.field: external.column}
        else:
            shown = {
                name: it
                for name, it in self.recipes[candidate].estimator.args.items()
                if name != "random_state"
            }
            shown |= {
                name: it for name, it in self.candidates[candidate].items() if PREPROCESS_PREFIX in name
            }
        return shown if threshold is None else shown | {"threshold": threshold}
