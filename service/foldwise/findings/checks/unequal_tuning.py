from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedModels
from foldwise.refusal import listing


def find(stage: PlannedModels) -> Iterator[Notice]:
    tuned = [model.name for model in stage.models if model.config.tune]
    untuned = [model.name for model in stage.models if not model.config.tune and model.config.reads_features]
    if tuned and untuned:
        yield Notice(
            "info",
            f"Some models are tuned ({listing(tuned)}) and some are not ({listing(untuned)}), so a lead may "
            "come from the tuning. To compare kinds of model, give each a `tune`.",
            {"tuned": tuned, "untuned": untuned},
        )


CHECK = Check(
    code="unequal_tuning",
    meaning="Tuned and untuned models are compared.",
    gravity=20,
    stages={PlannedModels: find},
    order=20,
)
