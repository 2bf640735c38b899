"""Lists the candidates of a job, and orders them so that they can share work."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.model_selection import ParameterGrid
from sklearn.utils.random import sample_without_replacement

from foldwise.catalog.learners import BASELINE, EXTERNAL, PREDICTIONS
from foldwise.evaluation.baseline import Baseline
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Job, ModelConfig
from foldwise.evaluation.pipeline import Pipeline, make_pipeline
from foldwise.evaluation.search import Bundle
from foldwise.evaluation.uploaded import UploadedPredictions

_MOST_IN_A_BUNDLE = 256


def list_tuned_values(model: ModelConfig) -> list[dict[str, Any]]:
    """The tuned values of each candidate, in grid order. Draws are those of RandomizedSearchCV."""
    if model.drawn:
        return model.drawn
    grid = ParameterGrid(model.tune)
    if model.draws is None or model.draws >= len(grid):
        return list(grid)
    drawn = sample_without_replacement(len(grid), model.draws, random_state=model.seed)
    return [dict(sorted(grid[position].items())) for position in sorted(drawn)]


def make_candidate(job: Job, tuned: Mapping[str, Any]) -> Candidate:
    model = job.model
    if model.kind == BASELINE:
        return Baseline(job)
    if model.kind == EXTERNAL:
        return External.from_config(model)
    if model.kind == PREDICTIONS:
        return UploadedPredictions(**model.settings)
    pipeline = make_pipeline(
        model.kind, {**model.settings, **tuned}, job.roles, model.seed, model.task, job.task.classes
    )
    if model.standardises_target:
        return replace(pipeline, learner=replace(pipeline.learner, standardises_target=True))
    return pipeline


def list_candidates(job: Job) -> list[Candidate]:
    return [make_candidate(job, tuned) for tuned in list_tuned_values(job.model)]


def bundle_candidates(candidates: Sequence[Candidate]) -> list[Bundle]:
    """Group the candidates' positions into bundles, one for each step of a search.

    A bundle holds candidates of one family, which can share work, with the largest first.
    """
    pipelines = [candidate for candidate in candidates if isinstance(candidate, Pipeline)]
    if not pipelines:
        return [[0]]
    families: dict[str, list[int]] = {}
    for position in sorted(range(len(pipelines)), key=lambda position: -pipelines[position].size):
        families.setdefault(pipelines[position].family, []).append(position)
    most = _MOST_IN_A_BUNDLE if pipelines[0].learner.bundled else 1
    return [
        members[start : start + most]
        for members in sorted(families.values(), key=lambda members: pipelines[members[0]].preparation_key)
        for start in range(0, len(members), most)
    ]


def sort_key(candidate: Candidate, own_roles: str | None = None) -> str:
    """The key that orders a fold's models: slow kinds first, then by what they share, largest first."""
    if not isinstance(candidate, Pipeline):
        return "2"
    preparation, family = (
        hashlib.sha256(key.encode()).hexdigest()[:8]
        for key in (candidate.preparation_key + (own_roles or ""), candidate.family)
    )
    is_quick = int(not candidate.learner.slow)
    return f"{is_quick} {preparation} {candidate.kind} {family} {1 / (1 + candidate.size):.12f}"
