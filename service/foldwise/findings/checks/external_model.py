from collections.abc import Iterator

from foldwise.catalog.learners import EXTERNAL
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


CHECK = Check(
    code="external_model",
    meaning="It cannot be known what an external model was trained on.",
    gravity=170,
    stages={PlannedModels: find},
    order=10,
)
