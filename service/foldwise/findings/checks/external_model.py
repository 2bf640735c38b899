from collections.abc import Iterator

from foldwise.catalog.learners import EXTERNAL, PREDICTIONS
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedModels
from foldwise.refusal import quote


def find(stage: PlannedModels) -> Iterator[Notice]:
    for model in stage.models:
        if model.config.kind == EXTERNAL:
            [column] = model.config.settings.values()
            yield Notice(
                "warning",
                f"We cannot know what {quote(model.name)} was trained on, and if it saw these rows its scores "
                f"are too good. Make sure that {quote(column)} was written before their outcome was known.",
                {"column": column},
                model.name,
            )
        elif model.config.kind == PREDICTIONS and model.table:
            yield Notice(
                "info",
                f"{quote(model.name)} was fitted outside the service, which sees only its predictions. Its scores are "
                "honest if each fold's model, with all its preprocessing and tuning, "
                "saw that fold's training rows alone.",
                {},
                model.name,
            )


CHECK = Check(
    code="external_model",
    meaning="It cannot be known what an external model, or one behind uploaded predictions, was trained on.",
    gravity=170,
    stages={PlannedModels: find},
    order=10,
)
