from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedModels
from foldwise.findings.wording import format_amount
from foldwise.refusal import quote

_FACTOR = 10


def find(stage: PlannedModels) -> Iterator[Notice]:
    rows = stage.dataset.rows
    if rows.weights is None or not any(model.config.reads_features for model in stage.models):
        return
    mean = float(rows.weights.mean())
    if not 1 / _FACTOR <= mean <= _FACTOR:
        effect = "hold models back from learning" if mean < 1 else "hardly act, and an SVM is slow"
        yield Notice(
            "warning",
            f"The weights in {quote(rows.data.weight)} average {format_amount(mean)}, and the learners' defaults "
            f"assume about 1, so their penalties {effect}. Unless each row stands for that many cases, divide the "
            "column by its mean, which changes no row's share of a score.",
            {"mean": mean},
        )


CHECK = Check(
    code="weight_scale",
    meaning="The weights are far from 1 on average, which changes the strength of every penalty.",
    gravity=165,
    stages={PlannedModels: find},
)
