"""Plans a cell for each model under one split of a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.catalog.learners import BASELINE, EXTERNAL, PREDICTIONS
from foldwise.evaluation.candidates import bundle_candidates, list_candidates, sort_key
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.external import External
from foldwise.evaluation.job import Job, ModelConfig
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.search import SEARCHES, AnySearch
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.durations import Workload
from foldwise.planning.external import check_external
from foldwise.planning.metrics import suits
from foldwise.planning.models import ModelPlan
from foldwise.planning.obstacles import check_model, check_threshold, find_training_parts
from foldwise.planning.own_features import choose_own_roles
from foldwise.planning.predictions import configure_for_split
from foldwise.planning.result import PlannedCell
from foldwise.planning.splits import SplitPlan
from foldwise.refusal import collect, refusing_at
from foldwise.spec.experiment import Spec
from foldwise.spec.splits import LeaveOneOut
from foldwise.versions import job_versions


def count_fits(split: SplitPlan, model: ModelPlan, metric: str) -> int:
    """Count a model's fits under a split, those of its search included."""
    search = _plan_search(split, model, metric)
    inner = (
        (search.count_fits(folds, model.candidate_count) for folds in split.inner.counts)
        if search and split.inner
        else ()
    )
    return len(split.folds) + sum(inner)


def plan_cells(split: SplitPlan, models: Sequence[ModelPlan], spec: Spec) -> list[PlannedCell]:
    """A cell for each model. `spec` is the resolved one."""
    parts_for, metric = find_training_parts(split), str(spec.metric)
    metrics = [name for name in spec.metrics or [] if suits(name, split.dataset)]
    workload = Workload.of_split(split, spec.train_scores)

    def plan_one(model: ModelPlan) -> PlannedCell:
        parts = parts_for(model)
        if roles := choose_own_roles(model, split.dataset):
            parts = replace(parts, rows=parts.rows.with_roles(roles))
        check_model(model, parts, metric)
        job = _make_job(split, model, spec)
        check_threshold(model, job, metric)
        candidates = list_candidates(job)
        needed = {
            name
            for candidate in candidates
            if isinstance(candidate, Pipeline)
            for name in candidate.distributions
        }
        job = job.model_copy(update={"versions": job_versions(needed)})
        return PlannedCell(
            dataset=split.dataset.name,
            split=split.name,
            model=model.name,
            key=job.key,
            job=job.model_dump_json(),
            folds=len(split.folds),
            fits=count_fits(split, model, metric),
            search_rounds=job.search.round_sizes(max(split.inner.counts), bundle_candidates(candidates))
            if job.search and split.inner
            else [],
            family=sort_key(candidates[0], job.model.roles),
            estimated_seconds=workload.estimate_seconds(model),
            versions=job.versions,
            metrics=_metrics_to_store(job, split.dataset, metrics),
            can_rescore=not job.train_scores and job.search is None,
        )

    return collect(partial(plan_one, model) for model in models)


def apply_data_defaults(model: ModelPlan, dataset: DatasetPlan) -> ModelConfig:
    """The model with the defaults that depend on the dataset."""
    config, roles = model.config, choose_own_roles(model, dataset)
    learner = config.learner
    defaults = learner.data_defaults(config.settings, roles or dataset.rows.data.roles) if learner else {}
    return config.model_copy(update={"settings": config.settings | defaults, "roles": roles})


def _plan_search(split: SplitPlan, model: ModelPlan, metric: str) -> AnySearch | None:
    if not (split.inner and model.config.needs_search):
        return None
    # A test part of one class cannot rank the candidates, so halving would drop them blindly.
    kind = "grid" if split.inner.has_fold_of_one_class else model.search
    return SEARCHES[kind](split=split.inner.rule, metric=metric)


def _make_job(split: SplitPlan, model: ModelPlan, spec: Spec) -> Job:
    dataset, config = split.dataset, apply_data_defaults(model, split.dataset)
    if config.kind == EXTERNAL:
        external = External.from_config(config)
        with refusing_at(f"/models/{model.position}/{external.field}"):
            scores = check_external(external, dataset.rows, split.tested, config.needs_search)
        config = config.model_copy(update={"scores": scores})
    elif config.kind == PREDICTIONS:
        config = configure_for_split(model, split)
    elif config.kind == BASELINE:
        config = config.model_copy(update={"settings": dataset.task.choose_baseline(str(spec.metric))})
    elif _needs_standardised_target(model, dataset.rows):
        config = config.model_copy(update={"standardises_target": True})
    return Job(
        data=dataset.rows.data,
        task=dataset.task,
        split=split.rule,
        basis=split.basis,
        model=config,
        search=_plan_search(split, model, str(spec.metric)),
        train_scores=spec.train_scores
        and config.kind not in (EXTERNAL, PREDICTIONS)
        and not isinstance(split.rule, LeaveOneOut),
        versions=job_versions(),
    )


def _needs_standardised_target(model: ModelPlan, rows: Rows) -> bool:
    """Whether the learner would take the target's values for equal, and the model's settings let it be rescaled."""
    config = model.config
    if not (precision := config.learner and config.learner.target_precision):
        return False
    if any(precision.needs_own_units(config.settings | tuned) for tuned in model.tuned_values):
        return False
    y = rows.y[~rows.is_of_test_file]
    transforms = set(model.list_values("preprocess.target_transform"))
    return any(precision.is_exceeded_by(np.log1p(y) if transform else y) for transform in transforms)


def _metrics_to_store(job: Job, dataset: DatasetPlan, asked: list[str]) -> list[str]:
    """The metrics that a cell is scored by.

    Predictions of training rows are not stored, so they are scored by every metric while they are at hand.
    """
    if job.train_scores and job.search is None:
        return [name for name in job.task.metric_names if suits(name, dataset)]
    return asked
