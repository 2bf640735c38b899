import math
from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import (
    FoldFeatures,
)
from foldwise.findings.wording import percent

_NOTABLE_SHARE = 0.02
_GRAVE_SHARE = 0.05


def find(stage: FoldFeatures) -> Iterator[Notice]:
    survey = stage.survey
    if not survey.has_duplicates:
        return
    seen, tested = survey.count_tested_duplicates(stage.load_folds())
    share = seen / tested
    if share < _NOTABLE_SHARE:
        return
    # Where columns have few values between them, different cases are bound to look alike.
    variety = sum(math.log(max(column.distinct, 1)) for column in survey.columns)
    by_chance = variety < 2 * math.log(len(survey.rows))
    advice = (
        "The features allow so few combinations that different cases may look alike. If these are copies, remove them."
        if by_chance
        else "A model can score by recalling them. Remove the copies, or keep them together with `group`."
    )
    yield Notice(
        "warning" if share >= _GRAVE_SHARE and not by_chance else "info",
        f"{percent(share)} of the test rows also stand in the training part, with the same features and "
        f"class. {advice}",
        {"share": share, "rows": seen, "of": tested},
    )


CHECK = Check(
    code="duplicate_rows",
    meaning="Test rows also stand in the training part.",
    gravity=180,
    stages={FoldFeatures: find},
)
