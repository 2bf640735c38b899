from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.own_features import keeps
from foldwise.findings.remedies import change_settings
from foldwise.findings.stages import PlannedModels
from foldwise.refusal import quote

_MANY_COLUMNS = 100
_FEW_COLUMNS = 50


def find(stage: PlannedModels) -> Iterator[Notice]:
    rows = len(stage.dataset.rows)
    for model in (model for model in stage.models if model.measures_distances):
        written = stage.spec.named("models", model.sweep or model.name)
        # A category adds one term to a distance, however many columns encode it.
        width = sum(keeps(written, name) for name in stage.dataset.spec.features or [])
        kept = [*model.list_values("preprocess.select"), *model.list_values("preprocess.pca")]
        columns = min([width, *filter(None, kept)])
        # Rows make up for columns, but slowly.
        if columns > max(_MANY_COLUMNS, rows**0.5):
            # There cannot be more components than selected columns.
            step = "pca" if any(model.list_values("preprocess.pca")) else "select"
            yield Notice(
                "warning" if columns > rows else "info",
                f"{quote(model.name)} measures distances over {columns:,} columns with {rows:,} rows, where "
                "all rows lie about equally far apart. Try `select` or `pca`, or a linear model.",
                {"columns": columns, "rows": rows},
                model.name,
                change_settings(written, "preprocess", **{step: _FEW_COLUMNS}),
            )


CHECK = Check(
    code="many_dimensions",
    meaning="A distance-based model meets very many columns.",
    gravity=60,
    stages={PlannedModels: find},
)
