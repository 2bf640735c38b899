from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from foldwise.catalog.roles import Role
from foldwise.findings.check import Check, Notice
from foldwise.findings.own_features import keeps
from foldwise.findings.remedies import change_settings
from foldwise.findings.stages import PlannedModels
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.evaluation.data.rows import Rows

_VERY_DIFFERENT = 10


def find(stage: PlannedModels) -> Iterator[Notice]:
    unscaled = [
        model
        for model in stage.models
        if model.measures_distances and model.list_values("preprocess.scale") == ["none"]
    ]
    all_spans = _measure_spans(stage.dataset.rows) if unscaled else {}
    for model in unscaled:
        written = stage.spec.named("models", model.sweep or model.name)
        spans = {name: span for name, span in all_spans.items() if keeps(written, name)}
        if not spans:
            continue
        widest = max(spans, key=spans.__getitem__)
        usual = float(np.quantile(list(spans.values()), 0.5, method="lower"))
        if spans[widest] < _VERY_DIFFERENT * usual:
            continue
        yield Notice(
            "warning",
            f"{quote(model.name)} measures distances on unscaled columns, where {quote(widest)} spans "
            f"{spans[widest]:,.6g} and the median column {usual:,.3g}, so the widest columns decide alone. "
            'Set `scale` to "standard".',
            {"column": widest, "span": spans[widest], "median_span": usual},
            model.name,
            change_settings(written, "preprocess", scale="standard"),
        )


def _measure_spans(rows: "Rows") -> dict[str, float]:
    """Give the range of each feature that varies. A category becomes columns of 0 and 1."""
    return {
        column.name: 1.0 for column in rows.columns_with(Role.CATEGORY, Role.ZERO_ONE) if column.distinct > 1
    } | {
        column.name: min(float(column.max) - float(column.min), float(np.finfo(float).max))
        for column in rows.columns_with(Role.NUMBER)
        if isinstance(column.min, int | float)
        and isinstance(column.max, int | float)
        and column.max > column.min
    }


CHECK = Check(
    code="unscaled_distances",
    meaning="A distance-based model meets columns of very different scale.",
    gravity=70,
    stages={PlannedModels: find},
    has_safe_fix=True,
)
