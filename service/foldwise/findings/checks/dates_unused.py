from collections.abc import Iterator

from foldwise.catalog.roles import Role
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedModels
from foldwise.refusal import quote


def find(stage: PlannedModels) -> Iterator[Notice]:
    dataset = stage.dataset
    if Role.DATE in dataset.rows.data.roles or not any(
        model.config.reads_features and "parts" in model.list_values("preprocess.dates")
        for model in stage.models
    ):
        return
    for name, column in dataset.rows.source.columns.items():
        if column.type == "date" and name not in (*dataset.spec.exclude, *(dataset.spec.features or [])):
            yield Notice(
                "warning",
                f'"dates": "parts" does nothing, since no date is a feature. '
                f"To use {quote(name)}, name it in `features`.",
                {"column": name},
                fix=stage.spec.named("datasets", dataset.name).at("features").append(name),
            )
            return


CHECK = Check(
    code="dates_unused",
    meaning="A model is set to take dates apart, and no date is a feature.",
    gravity=185,
    stages={PlannedModels: find},
)
