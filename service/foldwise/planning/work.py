"""From a spec to the work that it asks for, or to a refusal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from foldwise.catalog.learners import BASELINE, LEARNERS
from foldwise.planning.cells import apply_data_defaults, count_fits, plan_cells
from foldwise.planning.choices import LeftOutModel, choose_metric_and_models, choose_split
from foldwise.planning.datasets import DatasetPlan, Finder, plan_dataset
from foldwise.planning.diagnostics import plan_diagnostics
from foldwise.planning.metrics import resolve_metrics
from foldwise.planning.models import (
    ModelPlan,
    external_columns,
    plan_baseline,
    plan_model,
    resolve_external,
    resolve_model,
    resolve_preprocess,
)
from foldwise.planning.own_features import check_own_features
from foldwise.planning.requirements import resolve_requirements
from foldwise.planning.result import PlannedCell, PlannedDiagnostic
from foldwise.planning.splits import SplitPlan, plan_split, reserved_columns, resolve_splits
from foldwise.planning.task import TaskChoice, choose_task, with_task
from foldwise.refusal import Refusal, collect, quote, refusing_at
from foldwise.settings import Limits
from foldwise.spec.bounds import check_limit
from foldwise.spec.experiment import Spec
from foldwise.spec.models import AnyModel, ExternalModel, Model, PredictionsModel, find_sweep


@dataclass(frozen=True)
class Work:
    spec: Spec  # The resolved one.
    datasets: list[DatasetPlan]
    splits: list[SplitPlan]
    models: list[ModelPlan]
    left_out: list[LeftOutModel]
    cells: list[PlannedCell]
    diagnostics: list[PlannedDiagnostic]
    fits: int
    task: TaskChoice


def plan_work(spec: Spec, find: Finder, limits: Limits) -> Work:
    task = choose_task(spec, find, limits)
    spec = with_task(spec, task.kind)
    datasets: list[DatasetPlan] = []
    models: list[ModelPlan] = []
    collect(
        [
            lambda: datasets.extend(_plan_datasets(spec, find, limits)),
            lambda: models.extend(_plan_models(spec, find, limits)),
        ]
    )
    check_own_features(spec.models, datasets)
    wanted = spec.splits or [choose_split(datasets, spec.seed)]
    spec = spec.model_copy(update={"splits": resolve_splits(wanted, spec.seed, datasets)})
    choices = choose_metric_and_models(spec, _plan_splits(spec, datasets, models, limits), models, limits)
    if choices.spec.models != spec.models:
        models = _plan_models(choices.spec, find, limits)
    resolved, splits = _resolve(choices.spec, datasets, models), choices.splits
    fits = sum(count_fits(split, model, str(resolved.metric)) for split in splits for model in models)
    check_limit("", fits, "fits", limits.max_fits)
    by_split = collect(partial(plan_cells, split, models, resolved) for split in splits)
    cells = [cell for of_split in by_split for cell in of_split]
    diagnostics = plan_diagnostics(cells, datasets, resolved, limits)
    fits += sum(diagnostic.cell.fits for diagnostic in diagnostics)
    check_limit("/diagnostics", fits, "fits", limits.max_fits)
    return Work(resolved, datasets, splits, models, choices.left_out, cells, diagnostics, fits, task)


def _plan_datasets(spec: Spec, find: Finder, limits: Limits) -> list[DatasetPlan]:
    reserved = reserved_columns(spec.splits or []) | external_columns(spec)
    learns = any(
        isinstance(model, Model) and LEARNERS[spec.task][model.kind].reads_features for model in spec.models
    )
    takes_dates = spec.preprocess.get("dates") == "parts"

    def plan_one(position: int) -> DatasetPlan:
        return plan_dataset(
            spec.datasets[position],
            find,
            f"/datasets/{position}",
            reserved,
            spec.seed,
            limits,
            learns,
            takes_dates,
        )

    datasets = collect(partial(plan_one, position) for position in range(len(spec.datasets)))
    _check_distinct((f"/datasets/{position}/name", dataset.name) for position, dataset in enumerate(datasets))
    return datasets


def _plan_models(spec: Spec, find: Finder, limits: Limits) -> list[ModelPlan]:
    models: list[ModelPlan] = []

    def plan_one(position: int) -> None:
        if len(models) <= limits.max_models:
            with refusing_at(f"/models/{position}"):
                models.extend(plan_model(position, spec.models[position], spec, find, limits))

    collect(partial(plan_one, position) for position in range(len(spec.models)))
    check_limit("/models", len(models), "models or more", limits.max_models)
    taken = [("/baseline", BASELINE)] if spec.baseline else []
    _check_distinct([*taken, *((f"/models/{model.position}/name", model.name) for model in models)])
    _check_sweep_names(models)
    return [*models, plan_baseline(spec)] if spec.baseline else models


def _plan_splits(
    spec: Spec, datasets: Sequence[DatasetPlan], models: Sequence[ModelPlan], limits: Limits
) -> list[SplitPlan]:
    splits = {f"/splits/{position}": split for position, split in enumerate(spec.splits or [])}
    _check_distinct((f"{at}/name", str(split.name)) for at, split in splits.items())
    check_limit("", len(datasets) * len(splits) * len(models), "datasets × splits × models", limits.max_cells)
    tuned = any(model.config.needs_search for model in models)
    return collect(
        partial(plan_split, split, at, dataset, spec.seed, tuned, limits)
        for dataset in datasets
        for at, split in splits.items()
    )


def _resolve(spec: Spec, datasets: Sequence[DatasetPlan], models: Sequence[ModelPlan]) -> Spec:
    def resolved_model(position: int, model: AnyModel) -> AnyModel:
        if isinstance(model, ExternalModel):
            return resolve_external(model)
        if isinstance(model, PredictionsModel):
            return model.model_copy(update={"name": model.name or model.kind})
        return _with_settled_params(
            resolve_model(model, spec), [plan for plan in models if plan.position == position], datasets
        )

    resolved = spec.model_copy(
        update={
            "datasets": [dataset.spec for dataset in datasets],
            "preprocess": resolve_preprocess(spec),
            "models": [resolved_model(*entry) for entry in enumerate(spec.models)],
            "metrics": resolve_metrics(spec, datasets),
        }
    )
    return resolved.model_copy(update={"require": resolve_requirements(resolved, datasets, models)})


def _with_settled_params(model: Model, plans: Sequence[ModelPlan], datasets: Sequence[DatasetPlan]) -> Model:
    """The model with each default that depends on the data, if that comes out the same everywhere."""
    first, *others = (apply_data_defaults(plan, dataset).settings for plan in plans for dataset in datasets)
    agreed = {
        name: first[name] for name in model.params if all(other[name] == first[name] for other in others)
    }
    return model.model_copy(update={"params": model.params | agreed})


def _check_distinct(names: Iterable[tuple[str, str]]) -> None:
    seen: dict[str, str] = {}
    for pointer, name in names:
        if name in seen:
            raise Refusal.at(
                pointer, f"The name {quote(name)} is taken by {seen[name]}. Give this one its own `name`."
            )
        seen[name] = pointer


def _check_sweep_names(models: Sequence[ModelPlan]) -> None:
    sweeps = {model.position: model.sweep for model in models if model.sweep}
    for model in models:
        others = (name for position, name in sweeps.items() if position != model.position)
        if sweep := find_sweep(model.name, others):
            raise Refusal.at(
                f"/models/{model.position}/name",
                f"{quote(model.name)} reads as a model of the sweep {quote(sweep)}. Give this one its own `name`.",
            )
