"""Resolves the spec's models: defaults filled in, sweeps written out."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldwise.planning.grids import axes_of, candidates_of, combinations, swept_name
from foldwise.planning.job import External, Setup
from foldwise.refusal import Refusal, pointer_to, quote
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.spec.learners import BASELINE, LEARNERS
from foldwise.spec.models import DEFAULT_THRESHOLD, PREPROCESS, PREPROCESS_PREFIX, ExternalModel, Model


@dataclass(frozen=True)
class ModelPlan:
    """One row of the leaderboard."""

    name: str
    setup: Setup
    position: int | None  # In the spec's models; the baseline has none.
    written: Model

    @property
    def candidate_count(self) -> int:
        size = math.prod(len(values) for values in self.setup.tune.values())
        return min(size, self.setup.draws or size)

    @cached_property
    def candidates(self) -> list[dict[str, Any]]:
        return candidates_of(self.setup)

    def pointer(self, setting: str) -> str:
        """Where the spec gives a setting, or could."""
        at = f"/models/{self.position}"
        for field in ("tune", "sweep"):
            if setting in getattr(self.written, field):
                return at + pointer_to(field, setting)
        own = setting.removeprefix(PREPROCESS_PREFIX)
        if own == setting:
            return f"{at}/params/{own}"
        return f"{at}/preprocess/{own}" if own in self.written.preprocess else f"/preprocess/{own}"


def resolve_preprocess(spec: Spec) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in PREPROCESS.items()} | spec.preprocess


def resolve_external(model: ExternalModel) -> ExternalModel:
    threshold = (
        DEFAULT_THRESHOLD if model.score_column is not None and model.threshold is None else model.threshold
    )
    return model.model_copy(update={"name": model.name or model.kind, "threshold": threshold})


def external_columns(spec: Spec) -> dict[str, str]:
    """By their pointers."""
    externals = {at: _external_of(it) for at, it in enumerate(spec.models) if isinstance(it, ExternalModel)}
    return {f"/models/{at}/{it.field}": it.column for at, it in externals.items()}


def _external_of(model: ExternalModel) -> External:
    return External(
        column=model.score_column or model.prediction_column or "",
        holds_scores=model.score_column is not None,
    )


def resolve_model(model: Model, spec: Spec) -> Model:
    learner = LEARNERS[model.kind]
    inherited = resolve_preprocess(spec)
    if learner.needs_non_negative and inherited["scale"] != "none":
        inherited["scale"] = "minmax"
    varied = {*model.tune, *model.sweep}
    params = {name: parameter.default for name, parameter in learner.params.items()} | model.params
    return model.model_copy(
        update={
            "name": model.name or model.kind,
            "params": {name: value for name, value in params.items() if name not in varied},
            "preprocess": {
                name: value
                for name, value in (inherited | model.preprocess).items()
                if PREPROCESS_PREFIX + name not in varied
            },
        }
    )


def plan_model(
    position: int | None, written: Model | ExternalModel, spec: Spec, limits: Limits
) -> list[ModelPlan]:
    """Refusals point into the model."""
    if isinstance(written, ExternalModel):
        resolved = resolve_external(written)
        (plan,) = plan_baseline(spec, limits)
        setup = plan.setup.model_copy(
            update={"external": _external_of(written), "threshold": resolved.threshold}
        )
        return [
            ModelPlan(str(resolved.name), setup, position, Model(kind="dummy", threshold=written.threshold))
        ]
    _check_set_once(written)
    model = resolve_model(written, spec)
    tune = axes_of(model.kind, model.tune, "tune", limits.max_candidates, model.draws)
    sweep = axes_of(model.kind, model.sweep, "sweep", limits.max_models)
    return [
        ModelPlan(
            swept_name(str(model.name), model.kind, swept),
            Setup(
                kind=model.kind,
                settings=dict(sorted((_fixed_settings(model) | swept).items())),
                tune=tune,
                draws=model.draws,
                seed=spec.seed,
                threshold=model.threshold,
                kernel_rows=limits.kernel_matrix_rows if model.kind == "svm" else 0,
            ),
            position,
            written,
        )
        for swept in combinations(sweep)
    ]


def plan_baseline(spec: Spec, limits: Limits) -> list[ModelPlan]:
    # It reads no feature, so the spec's preprocessing must not be able to fail it.
    plain = spec.model_copy(update={"preprocess": {}})
    return plan_model(None, Model(kind="dummy", name=BASELINE), plain, limits)


def _fixed_settings(model: Model) -> dict[str, Any]:
    return model.params | {PREPROCESS_PREFIX + name: value for name, value in model.preprocess.items()}


def _check_set_once(model: Model) -> None:
    if model.draws and not model.tune:
        raise Refusal.at("/draws", f"draws is {model.draws}, but there is no `tune` to draw from. Add one.")
    for name, values in model.sweep.items():
        if isinstance(values, list) and len(set(map(repr, values))) < len(values):
            raise Refusal.at(pointer_to("sweep", name), f"{quote(values)} lists a value twice. Keep one.")
    seen = set(_fixed_settings(model))
    for field in ("tune", "sweep"):
        for name in getattr(model, field):
            if name in seen:
                raise Refusal.at(
                    pointer_to(field, name),
                    f"{name} is set twice. Keep it fixed, tuned or swept, not two of these.",
                )
            seen.add(name)
