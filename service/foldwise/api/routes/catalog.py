"""What a spec may name, and the limits on it."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foldwise.api.services import AppServices
from foldwise.catalog.learner import Learner
from foldwise.catalog.learners import EXTERNAL, learners_by_task, list_kinds
from foldwise.catalog.metrics import METRICS, Needs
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


class LearnerEntry(BaseModel):
    estimator: str | None = Field(examples=["sklearn.svm.SVC"])
    scores: Literal["probability", "decision"] | None
    params: dict[str, ParameterEntry]
    takes_weights: bool


class ModelEntry(LearnerEntry):
    """A kind, as the first of its tasks has it."""

    kind: str = Field(examples=["svm"])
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


class Catalog(BaseModel):
    models: list[ModelEntry]
    preprocess: dict[str, StepEntry]
    splits: list[SplitEntry]
    metrics: list[MetricEntry]
    findings: list[FindingEntry]
    limits: Limits


def _parameters(parameters: Mapping[str, Parameter]) -> dict[str, ParameterEntry]:
    return {
        name: ParameterEntry(allowed=parameter.values.rule, default=parameter.default)
        for name, parameter in parameters.items()
    }


_FITTED_ELSEWHERE = LearnerEntry(estimator=None, scores=None, params={}, takes_weights=True)


def _describe_learner(learner: Learner) -> LearnerEntry:
    return LearnerEntry(
        estimator=learner.estimator,
        scores=None if learner.scores == "none" else learner.scores,
        params=_parameters(learner.params),
        takes_weights=learner.takes_weights,
    )


def _describe_kind(kind: str, by_task: dict[TaskKind, LearnerEntry]) -> ModelEntry:
    return ModelEntry(kind=kind, tasks=list(by_task), by_task=by_task, **dict(next(iter(by_task.values()))))


@router.get("/catalog")
async def get_catalog(services: AppServices) -> Catalog:
    return Catalog(
        models=[
            *(
                _describe_kind(
                    kind,
                    {task: _describe_learner(learner) for task, learner in learners_by_task(kind).items()},
                )
                for kind in list_kinds()
            ),
            _describe_kind(EXTERNAL, dict.fromkeys(TASK_KINDS, _FITTED_ELSEWHERE)),
        ],
        preprocess={
            step.name: StepEntry(
                allowed=step.parameter.values.rule, default=step.parameter.default, tasks=list(step.tasks)
            )
            for step in PREPROCESSORS
            if step.parameter
        },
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
