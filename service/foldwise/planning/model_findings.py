"""The findings that need no fit, and concern how the models are set up for a dataset."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from foldwise.catalog.learners import EXTERNAL
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.external import External
from foldwise.planning.datasets import DatasetPlan
from foldwise.planning.models import ModelPlan
from foldwise.refusal import listing, quote
from foldwise.spec.findings import Finding

_VERY_DIFFERENT = 10
_MANY_COLUMNS = 100


def model_findings(dataset: DatasetPlan, models: Sequence[ModelPlan]) -> Iterator[Finding]:
    yield from external_model(dataset, models)
    yield from unequal_tuning(dataset, models)
    by_distance = [model for model in models if _measures_distances(model)]
    yield from unscaled_distances(dataset, by_distance)
    yield from many_dimensions(dataset, by_distance)


def _values(model: ModelPlan, setting: str) -> list[Any]:
    return model.config.tune.get(setting) or [model.config.settings.get(setting)]


def _measures_distances(model: ModelPlan) -> bool:
    learner = model.config.learner
    return learner is not None and any(
        learner.by_distance(model.config.settings | tuned) for tuned in model.tuned_values
    )


def external_model(dataset: DatasetPlan, models: Sequence[ModelPlan]) -> Iterator[Finding]:
    for model in models:
        if model.config.kind == EXTERNAL:
            external = External.from_config(model.config)
            yield Finding(
                dataset=dataset.name,
                model=model.name,
                code="external_model",
                severity="warning",
                message=f"We cannot know what {quote(model.name)} was trained on, and if it saw these rows its scores "
                f"are too good. Make sure that {quote(external.column)} was written before their outcome was known.",
                evidence={"column": external.column},
            )


def unequal_tuning(dataset: DatasetPlan, models: Sequence[ModelPlan]) -> Iterator[Finding]:
    tuned = [model.name for model in models if model.config.tune]
    untuned = [model.name for model in models if not model.config.tune and model.config.reads_features]
    if tuned and untuned:
        yield Finding(
            dataset=dataset.name,
            code="unequal_tuning",
            severity="info",
            message=f"Some models are tuned ({listing(tuned)}) and some are not ({listing(untuned)}), so a lead may "
            "come from the tuning. To compare kinds of model, give each a `tune`.",
            evidence={"tuned": tuned, "untuned": untuned},
        )


def unscaled_distances(dataset: DatasetPlan, models: Sequence[ModelPlan]) -> Iterator[Finding]:
    unscaled = [model for model in models if _values(model, "preprocess.scale") == ["none"]]
    spans = _spans(dataset) if unscaled else {}
    if not spans:
        return
    widest, usual = (
        max(spans, key=spans.__getitem__),
        float(np.quantile(list(spans.values()), 0.5, method="lower")),
    )
    if spans[widest] < _VERY_DIFFERENT * usual:
        return
    for model in unscaled:
        yield Finding(
            dataset=dataset.name,
            model=model.name,
            code="unscaled_distances",
            severity="warning",
            message=f"{quote(model.name)} measures distances on unscaled columns, where {quote(widest)} spans "
            f"{spans[widest]:,.6g} and the median column {usual:,.3g}, so the widest columns decide alone. "
            'Set `scale` to "standard".',
            evidence={"column": widest, "span": spans[widest], "median_span": usual},
        )


def _spans(dataset: DatasetPlan) -> dict[str, float]:
    """Of the features that vary. A category becomes columns of 0 and 1."""
    roles, source = dataset.rows.data.roles, dataset.rows.source
    return {
        it.name: 1.0 for it in columns_with(roles, source, Role.CATEGORY, Role.ZERO_ONE) if it.distinct > 1
    } | {
        it.name: min(float(it.max) - float(it.min), float(np.finfo(float).max))
        for it in columns_with(roles, source, Role.NUMBER)
        if isinstance(it.min, int | float) and isinstance(it.max, int | float) and it.max > it.min
    }


def many_dimensions(dataset: DatasetPlan, models: Sequence[ModelPlan]) -> Iterator[Finding]:
    roles, rows = dataset.rows.data.roles, len(dataset.rows)
    # A category adds one term to a distance, however many columns encode it.
    width = len(roles) - roles.count(Role.UNUSED)
    for model in models:
        kept = [it for step in ("select", "pca") for it in _values(model, f"preprocess.{step}") if it]
        columns = min([width, *kept])
        # Rows make up for columns, but slowly.
        if columns > max(_MANY_COLUMNS, rows**0.5):
            yield Finding(
                dataset=dataset.name,
                model=model.name,
                code="many_dimensions",
                severity="warning" if columns > rows else "info",
                message=f"{quote(model.name)} measures distances over {columns:,} columns with {rows:,} rows, where "
                "all rows lie about equally far apart. Try `select` or `pca`, or a linear model.",
                evidence={"columns": columns, "rows": rows},
            )
