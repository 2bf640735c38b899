"""Crosses a split of a dataset with the models."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Literal

from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.external import check_external
from foldwise.planning.job import Job, Scoring, Setup, Tuning
from foldwise.planning.metrics import suits
from foldwise.planning.models import ModelPlan
from foldwise.planning.obstacles import check_model, check_threshold, rooms_of
from foldwise.planning.recipes import Recipe, bundles_of, recipe_of, settle
from foldwise.planning.result import Cell
from foldwise.planning.splits import SplitPlan
from foldwise.refusal import collect, refusing_at
from foldwise.spec.experiment import Spec
from foldwise.spec.learners import LEARNERS
from foldwise.spec.splits import KFold, LeaveOneOut
from foldwise.versions import current_versions


def count_fits(split: SplitPlan, model: ModelPlan) -> int:
    inner = sum(split.inner.counts) if split.inner and model.setup.needs_inner_folds else 0
    return len(split.folds) + inner * model.candidate_count


def plan_cells(split: SplitPlan, models: Sequence[ModelPlan], spec: Spec) -> list[Cell]:
    """`spec` is the resolved one."""
    room_for, metric = rooms_of(split), str(spec.metric)

    def plan_one(model: ModelPlan) -> Cell:
        check_model(model, room_for(model), metric)
        job = _job(split, model, spec)
        check_threshold(model, job.scoring, metric)
        return _cell(split, model, job)

    return collect(partial(plan_one, model) for model in models)


def settled_setup(model: ModelPlan, dataset: DatasetPlan) -> Setup:
    setup = model.setup
    return setup.model_copy(update={"settings": settle(setup.kind, setup.settings, dataset.rows.data.roles)})


def _job(split: SplitPlan, model: ModelPlan, spec: Spec) -> Job:
    dataset = split.dataset
    is_baseline = model.position is None
    inner = split.inner if model.setup.needs_inner_folds else None
    return Job(
        data=dataset.rows.data,
        split=split.rule,
        basis=split.basis,
        setup=settled_setup(model, dataset),
        tuning=Tuning(split=inner.rule, metric=str(spec.metric)) if inner else None,
        scoring=_scoring(split, model, spec),
        fit_on_all_rows=is_baseline
        and split.basis == "pooled"
        and isinstance(split.rule, KFold | LeaveOneOut),
        answers_cheapest=is_baseline and dataset.costs is not None,
        versions=current_versions(),
    )


def _scoring(split: SplitPlan, model: ModelPlan, spec: Spec) -> Scoring:
    dataset, external = split.dataset, model.setup.external
    scores: Literal["probability", "decision", "none"] = LEARNERS[model.setup.kind].scores
    if external:
        with refusing_at(f"/models/{model.position}/{external.field}"):
            scores = check_external(external, dataset.rows, split.tested, model.setup.needs_inner_folds)
    return Scoring(
        classes=dataset.rows.classes,
        positive=dataset.positive,
        metrics=[name for name in spec.metrics or [] if suits(name, dataset)],
        train_scores=spec.train_scores and not external and not isinstance(split.rule, LeaveOneOut),
        scores=scores,
        costs=dataset.costs,
    )


def _cell(split: SplitPlan, model: ModelPlan, job: Job) -> Cell:
    recipes = [recipe_of(job.setup, tuned, job.data.roles) for tuned in model.candidates]
    return Cell(
        dataset=split.dataset.name,
        split=split.name,
        model=model.name,
        key=job.key,
        job=job.model_dump_json(),
        folds=len(split.folds),
        fits=count_fits(split, model),
        searches_per_fold=max(split.inner.counts) * len(bundles_of(recipes))
        if split.inner and job.tuning
        else 0,
        family=_sort_key(recipes[0]),
    )


def _sort_key(recipe: Recipe) -> str:
    """Slow kinds first; then by what can be shared; then largest first."""
    shared = (
        hashlib.sha256(part.encode()).hexdigest()[:8] for part in (recipe.preparation.key, recipe.family)
    )
    return f"{int(not LEARNERS[recipe.kind].slow)} {' '.join(shared)} {1 / (1 + recipe.size):.12f}"
