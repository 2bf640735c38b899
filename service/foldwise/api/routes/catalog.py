"""What a spec may name, and the limits on it."""

from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foldwise.api.services import AppServices
from foldwise.catalog.diagnostics import DIAGNOSTICS
from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import EXTERNAL, PLUGINS, PREDICTIONS, learners_by_task, list_kinds
from foldwise.catalog.metrics import METRICS, Needs
from foldwise.catalog.plugins import BrokenPlugin
from foldwise.catalog.steps import PREPROCESSORS
from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind
from foldwise.catalog.values import Parameter
from foldwise.findings.registry import CHECKS
from foldwise.settings import Limits
from foldwise.spec.splits import RULES

router = APIRouter(prefix="/v1", tags=["service"])


class ParameterEntry(BaseModel):
    allowed: str = Field(examples=["a number above 0"])
    default: Any
    choices: list[Any] | None = Field(description="The allowed values, if they can be listed.")


class LearnerEntry(BaseModel):
    estimator: str | None = Field(examples=["sklearn.svm.SVC"])
    scores: Literal["probability", "decision"] | None
    params: dict[str, ParameterEntry]
    takes_weights: bool
    auto: dict[str, list[Any]] = Field(description='What "tune": "auto" searches.')
    preprocess: dict[str, Any] = Field(description="Its own defaults for preprocessing.")


class ModelEntry(LearnerEntry):
    """A kind, as the first of its tasks has it."""

    kind: str = Field(examples=["svm"])
    title: str = Field(examples=["Support vector machine"])
    tunable: bool = Field(description='Whether "tune": "auto" has anything to search.')
    tasks: list[TaskKind]
    by_task: dict[TaskKind, LearnerEntry]


class StepEntry(ParameterEntry):
    tasks: list[TaskKind]


class SplitEntry(BaseModel):
    kind: str = Field(examples=["kfold"])
    description: str
    defaults: dict[str, Any]


class MetricEntry(BaseModel):
    name: str = Field(examples=["f1_macro"])
    direction: Literal["higher", "lower"] = Field(description="Which is better.")
    needs: Needs
    tasks: list[TaskKind]
    two_classes_only: bool


class FindingEntry(BaseModel):
    code: str = Field(examples=["rare_class"])
    description: str


class DiagnosticEntry(BaseModel):
    name: str = Field(examples=["importance"])
    description: str
    tasks: list[TaskKind]


class Catalog(BaseModel):
    models: list[ModelEntry] = Field(description="The kinds that are installed.")
    broken_plugins: list[BrokenPlugin]
    preprocess: dict[str, StepEntry]
    splits: list[SplitEntry]
    metrics: list[MetricEntry]
    diagnostics: list[DiagnosticEntry]
    findings: list[FindingEntry]
    limits: Limits


def _describe_parameter(parameter: Parameter) -> ParameterEntry:
    return ParameterEntry(
        allowed=parameter.values.rule, default=parameter.default, choices=parameter.values.choices
    )


def _describe_learner(learner: Learner) -> LearnerEntry:
    return LearnerEntry(
        estimator=learner.estimator,
        scores=None if learner.scores == "none" else learner.scores,
        params={name: _describe_parameter(parameter) for name, parameter in learner.params.items()},
        takes_weights=learner.takes_weights,
        auto={name: list(values) for name, values in learner.space(learner.defaults).items()},
        preprocess=dict(learner.preprocess),
    )


def _describe_kind(kind: str, title: str, by_task: dict[TaskKind, LearnerEntry]) -> ModelEntry:
    first = next(iter(by_task.values()))
    return ModelEntry(
        kind=kind, title=title, tunable=bool(first.auto), tasks=list(by_task), by_task=by_task, **dict(first)
    )


def _list_models() -> Iterator[ModelEntry]:
    for kind in list_kinds():
        learners = learners_by_task(kind)
        if (first := next(iter(learners.values()))).is_installed:
            by_task = {task: _describe_learner(learner) for task, learner in learners.items()}
            yield _describe_kind(kind, first.title or kind, by_task)
    given = LearnerEntry(estimator=None, scores=None, params={}, takes_weights=True, auto={}, preprocess={})
    for kind, title in ((EXTERNAL, "A column from another system"), (PREDICTIONS, "Uploaded predictions")):
        yield _describe_kind(kind, title, dict.fromkeys(TASK_KINDS, given))


@router.get("/catalog")
async def get_catalog(services: AppServices) -> Catalog:
    return Catalog(
        models=list(_list_models()),
        broken_plugins=PLUGINS.broken,
        preprocess={
            step.name: StepEntry(**dict(_describe_parameter(step.parameter)), tasks=list(step.tasks))
            for step in PREPROCESSORS
            if step.parameter
        },
        diagnostics=[
            DiagnosticEntry(name=name, description=diagnostic.description, tasks=list(TASK_KINDS))
            for name, diagnostic in DIAGNOSTICS.items()
        ],
        splits=[
            SplitEntry(
                kind=kind,
                description=rule.__doc__ or "",
                defaults={
                    name: None if field.is_required() else field.default
                    for name, field in rule.model_fields.items()
                    if name != "kind"
                },
            )
            for kind, rule in RULES.items()
        ],
        metrics=[
            MetricEntry(
                name=name,
                direction=metric.direction,
                needs=metric.needs,
                tasks=[metric.task],
                two_classes_only=metric.two_classes_only,
            )
            for name, metric in METRICS.items()
        ],
        findings=[FindingEntry(code=code, description=check.meaning) for code, check in CHECKS.items()],
        limits=Limits(**services.settings.model_dump(include=set(Limits.model_fields))),
    )
