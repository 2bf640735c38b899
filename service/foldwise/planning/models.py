"""Resolves the spec's models: defaults filled in, sweeps written out."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import BASELINE, EXTERNAL, LEARNERS, PREDICTIONS
from foldwise.catalog.limits import KIND, PREPROCESS_PREFIX
from foldwise.catalog.steps import PREPROCESS
from foldwise.evaluation.candidates import list_tuned_values
from foldwise.evaluation.data.source import Source
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.prediction_table import has_scores
from foldwise.planning.datasets import Finder
from foldwise.planning.grids import combinations, draw_candidates, expand_grid, swept_name
from foldwise.refusal import Refusal, pointer_to, quote
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.spec.models import (
    DEFAULT_THRESHOLD,
    AnyModel,
    ExternalModel,
    Grid,
    Model,
    PredictionsModel,
    Range,
)


@dataclass(frozen=True)
class ModelPlan:
    """One entry of a leaderboard."""

    name: str
    config: ModelConfig
    position: int | None  # In the spec's models; the baseline has none.
    written: AnyModel | None
    table: Source | None = None  # Of the kind `predictions`.
    search: str = "grid"

    @property
    def candidate_count(self) -> int:
        if self.config.drawn:
            return len(self.config.drawn)
        size = math.prod(len(values) for values in self.config.tune.values())
        return min(size, self.config.draws or size)

    @cached_property
    def tuned_values(self) -> list[dict[str, Any]]:
        return list_tuned_values(self.config)

    @cached_property
    def measures_distances(self) -> bool:
        learner, settings = self.config.learner, self.config.settings
        return learner is not None and any(
            learner.by_distance(settings | tuned) for tuned in self.tuned_values
        )

    def list_values(self, setting: str) -> list[Any]:
        """List the values that are tried for a setting: several if it is tuned, else one."""
        return self.config.tune.get(setting) or [self.config.settings.get(setting)]

    @property
    def sweep(self) -> str | None:
        """The name of the sweep that it belongs to."""
        written = self.written
        return written.name or written.kind if isinstance(written, Model) and written.sweep else None

    def pointer(self, setting: str) -> str:
        """Where the spec gives a setting, or could."""
        assert isinstance(self.written, Model)
        at = f"/models/{self.position}"
        if setting == KIND:
            return f"{at}/kind"
        for field, grid in (("tune", self.written.grid), ("sweep", self.written.sweep)):
            if setting in grid:
                return at + pointer_to(field, setting)
        if self.written.tune == "auto" and setting in self.config.tune:
            return f"{at}/tune"
        name = setting.removeprefix(PREPROCESS_PREFIX)
        if name == setting:
            return f"{at}/params/{name}"
        return f"{at}/preprocess/{name}" if name in self.written.preprocess else f"/preprocess/{name}"


def resolve_preprocess(spec: Spec) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in PREPROCESS.items()} | spec.preprocess


def resolve_external(model: ExternalModel) -> ExternalModel:
    threshold = (
        DEFAULT_THRESHOLD if model.score_column is not None and model.threshold is None else model.threshold
    )
    return model.model_copy(update={"name": model.name or model.kind, "threshold": threshold})


def external_columns(spec: Spec) -> dict[str, str]:
    """The columns that external models read, by their pointers in the spec."""
    return {
        f"/models/{position}/{field}": column
        for position, model in enumerate(spec.models)
        if isinstance(model, ExternalModel)
        for field, column in _external_settings(model).items()
    }


def _external_settings(model: ExternalModel) -> dict[str, str]:
    return model.model_dump(include={"score_column", "prediction_column"}, exclude_none=True)


def resolve_model(model: Model, spec: Spec) -> Model:
    learner = LEARNERS[spec.task][model.kind]
    tune = _choose_space(model, learner) if model.tune == "auto" else model.tune
    varied = {*tune, *model.sweep}
    inherited = resolve_preprocess(spec)
    if learner.needs_non_negative and inherited["scale"] != "none":
        inherited["scale"] = "minmax"
    usual = {*spec.preprocess, *_find_needed_steps(inherited | model.preprocess, varied)}
    inherited |= {name: value for name, value in learner.preprocess.items() if name not in usual}
    params = learner.defaults | model.params
    return model.model_copy(
        update={
            "name": model.name or model.kind,
            "tune": tune,
            "search": (model.search or ("halving" if model.tune == "auto" else "grid")) if tune else None,
            "draws": model.draws if tune else None,
            "params": {name: value for name, value in params.items() if name not in varied},
            "preprocess": {
                name: value
                for name, value in (inherited | model.preprocess).items()
                if PREPROCESS_PREFIX + name not in varied
            },
        }
    )


def _choose_space(model: Model, learner: Learner) -> Grid:
    """What "auto" searches: the learner's space, without what the model fixes or sweeps."""
    space = learner.space(learner.defaults | model.params)
    return {name: list(values) for name, values in space.items() if name not in {*model.params, *model.sweep}}


def _find_needed_steps(preprocess: dict[str, Any], varied: set[str]) -> tuple[str, ...]:
    """The steps that other steps rely on, so that a learner's own defaults must not turn them off."""
    if any(preprocess[name] or PREPROCESS_PREFIX + name in varied for name in ("select", "pca")):
        return "impute", "scale", "encode"
    # SMOTE measures distances between rows.
    return ("impute", "scale") if preprocess["resample"] == "smote" or "preprocess.resample" in varied else ()


def plan_model(position: int, written: AnyModel, spec: Spec, find: Finder, limits: Limits) -> list[ModelPlan]:
    """The entries that one of the spec's models gives: several if it has a sweep. Refusals point into it."""
    if isinstance(written, ExternalModel):
        resolved = resolve_external(written)
        config = ModelConfig(
            kind=EXTERNAL,
            task=spec.task,
            settings=_external_settings(written),
            scores="none" if written.score_column is None else "probability",
            seed=spec.seed,
            threshold=resolved.threshold,
        )
        return [ModelPlan(str(resolved.name), config, position, written)]
    if isinstance(written, PredictionsModel):
        return [_plan_predictions(position, written, spec, find)]
    _check_set_once(written)
    model, learner = resolve_model(written, spec), LEARNERS[spec.task][written.kind]
    if not learner.is_installed:
        raise Refusal.at("/kind", f"{model.kind} is not installed. {learner.install_advice}")
    drawn = None
    if model.draws and any(isinstance(axis, Range) and axis.is_continuous for axis in model.grid.values()):
        drawn = draw_candidates(model.kind, model.grid, model.draws, spec.seed, limits.max_candidates)
        tune = {name: list({repr(own[name]): own[name] for own in drawn}.values()) for name in drawn[0]}
    else:
        tune = expand_grid(model.kind, model.grid, "tune", limits.max_candidates, model.draws)
    calibration = {"calibrate": model.calibrate} if model.calibrate else {}
    sweep = expand_grid(model.kind, model.sweep, "sweep", limits.max_models)
    return [
        ModelPlan(
            swept_name(str(model.name), model.kind, swept),
            ModelConfig(
                kind=model.kind,
                task=spec.task,
                settings=dict(sorted((_fixed_settings(model) | swept | calibration).items())),
                tune=tune,
                draws=model.draws,
                drawn=drawn,
                seed=spec.seed,
                threshold=model.threshold,
                engine=spec.engine,
                scores="probability" if model.calibrate else learner.scores,
            ),
            position,
            written,
            search=model.search or "grid",
        )
        for swept in combinations(sweep)
    ]


def _plan_predictions(position: int, model: PredictionsModel, spec: Spec, find: Finder) -> ModelPlan:
    table = None if model.id is None else find(model.id, "/id")
    config = ModelConfig(
        kind=PREDICTIONS,
        task=spec.task,
        settings={"sha256": table.description.sha256} if table else {"error": model.error},
        seed=spec.seed,
        threshold=model.threshold,
        scores="none" if table and not has_scores(table) else "probability",
    )
    return ModelPlan(model.name or model.kind, config, position, model, table)


def plan_baseline(spec: Spec) -> ModelPlan:
    return ModelPlan(
        BASELINE, ModelConfig(kind=BASELINE, task=spec.task, settings={}, seed=spec.seed), None, None
    )


def _fixed_settings(model: Model) -> dict[str, Any]:
    return model.params | {PREPROCESS_PREFIX + name: value for name, value in model.preprocess.items()}


def _check_set_once(model: Model) -> None:
    if model.draws and not model.tune:
        raise Refusal.at("/draws", f"draws is {model.draws}, but there is no `tune` to draw from. Add one.")
    if model.search and not model.tune:
        raise Refusal.at(
            "/search", f"search is {quote(model.search)}, but there is no `tune` to search. Add one."
        )
    for name, values in model.sweep.items():
        if isinstance(values, list) and len(set(map(repr, values))) < len(values):
            raise Refusal.at(pointer_to("sweep", name), f"{quote(values)} lists a value twice. Keep one.")
    seen = set(_fixed_settings(model))
    for field, grid in (("tune", model.grid), ("sweep", model.sweep)):
        for name in grid:
            if name in seen:
                raise Refusal.at(
                    pointer_to(field, name),
                    f"{name} is set twice. Keep it fixed, tuned or swept, not two of these.",
                )
            seen.add(name)
