"""What a spec may name, and the limits on it."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foldwise.api.services import AppServices
from foldwise.catalog.learners import LEARNERS
from foldwise.catalog.metrics import METRICS
from foldwise.catalog.steps import PREPROCESS
from foldwise.catalog.values import Parameter
from foldwise.findings.registry import CHECKS
from foldwise.settings import Limits
from foldwise.spec.splits import RULES

router = APIRouter(prefix="/v1", tags=["service"])


class ParameterEntry(BaseModel):
    allowed: str = Field(examples=["a number above 0"])
    default: Any


class ModelEntry(BaseModel):
    kind: str = Field(examples=["svm"])
    estimator: str | None = Field(examples=["sklearn.svm.SVC"])
    scores: Literal["probability", "decision"] | None
    params: dict[str, ParameterEntry]


class SplitEntry(BaseModel):
    kind: str = Field(examples=["kfold"])
    description: str
    defaults: dict[str, Any]


class MetricEntry(BaseModel):
    name: str = Field(examples=["f1_macro"])
    direction: Literal["higher", "lower"] = Field(description="Which is better.")
    needs: Literal["counts", "ranking", "probabilities"]
    two_classes_only: bool


class FindingEntry(BaseModel):
    code: str = Field(examples=["rare_class"])
    description: str


class Catalog(BaseModel):
    models: list[ModelEntry]
    preprocess: dict[str, ParameterEntry]
    splits: list[SplitEntry]
    metrics: list[MetricEntry]
    findings: list[FindingEntry]
    limits: Limits


def _parameters(parameters: Mapping[str, Parameter]) -> dict[str, ParameterEntry]:
    return {
        name: ParameterEntry(allowed=parameter.values.rule, default=parameter.default)
        for name, parameter in parameters.items()
    }


@router.get("/catalog")
async def get_catalog(services: AppServices) -> Catalog:
    return Catalog(
        models=[
            ModelEntry(
                kind=kind,
                estimator=learner.estimator,
                scores=learner.scores,
                params=_parameters(learner.params),
            )
            for kind, learner in LEARNERS.items()
        ]
        + [ModelEntry(kind="external", estimator=None, scores=None, params={})],
        preprocess=_parameters(PREPROCESS),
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
                two_classes_only=metric.two_classes_only,
            )
            for name, metric in METRICS.items()
        ],
        findings=[FindingEntry(code=code, description=check.meaning) for code, check in CHECKS.items()],
        limits=Limits(**services.settings.model_dump(include=set(Limits.model_fields))),
    )
