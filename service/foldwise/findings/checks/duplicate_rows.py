import math
from collections.abc import Iterator

from foldwise.catalog.roles import Role
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import FoldFeatures
from foldwise.findings.wording import percent
from foldwise.refusal import quote

_NOTABLE_SHARE = 0.02
_GRAVE_SHARE = 0.05
_MOVE_ROWS = ("holdout", "kfold", "leave_one_out", "auto")
_COPIES = {"copies": True}


def find(stage: FoldFeatures) -> Iterator[Notice]:
    survey = stage.survey
    is_said = any(
        finding.code == "dependent_rows"
        and finding.dataset == stage.dataset
        and finding.split == stage.split
        and finding.evidence["group"] == _COPIES
        for finding in stage.earlier
    )
    if is_said or not survey.has_duplicates:
        return
    seen, tested = survey.count_tested_duplicates(stage.load_folds())
    share = seen / tested
    if share < _NOTABLE_SHARE:
        return
    # Where columns have few values between them, different cases are bound to look alike.
    variety = sum(math.log(max(column.distinct, 1)) for column in survey.columns)
    by_chance = variety < 2 * math.log(len(survey.rows)) and Role.TEXT not in survey.rows.data.roles
    dataset, fix = stage.spec.named("datasets", stage.dataset), None
    if by_chance:
        advice = (
            "The features allow so few combinations that different cases may look alike. "
            "If these are copies, remove them."
        )
    elif dataset["group"] or stage.spec.named("splits", stage.split)["kind"] not in _MOVE_ROWS:
        advice = "A model can score by recalling them. Remove the copies."
    else:
        advice = f'A model can score by recalling them. Remove the copies, or set "group": {quote(_COPIES)}.'
        fix = dataset.set(group=_COPIES)
    yield Notice(
        "warning" if share >= _GRAVE_SHARE and not by_chance else "info",
        f"{percent(share)} of the test rows also stand in the training part, with the same features and "
        f"target. {advice}",
        {"share": share, "rows": seen, "of": tested},
        fix=fix,
    )


CHECK = Check(
    code="duplicate_rows",
    meaning="Test rows also stand in the training part.",
    gravity=180,
    stages={FoldFeatures: find},
)
