from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import FoldFeatures
from foldwise.findings.wording import percent
from foldwise.refusal import quote

_NOTABLE_SHARE = 0.2
_FEWEST_PAIRS = 6


def find(stage: FoldFeatures) -> Iterator[Notice]:
    rows = stage.survey.rows
    # Among single cases, equal features would at times have an equal class too.
    if rows.weights is None or not stage.survey.columns or stage.survey.has_duplicates:
        return
    if len(rows) - (stage.survey.feature_codes.max() + 1) < _FEWEST_PAIRS:
        return
    seen, tested = stage.survey.count_tested_lookalikes(stage.load_folds())
    if seen >= _NOTABLE_SHARE * tested:
        yield Notice(
            "critical",
            f"The rows seem to be counts of cases, so the scores are too low: {percent(seen / tested)} of the test "
            "rows have their features in the training part, and always with another class. "
            f"Repeat each row as often as {quote(rows.data.weight)} says, upload that, and leave `weight` out.",
            {"share": seen / tested},
        )


CHECK = Check(
    code="counted_rows",
    meaning="Each row counts all cases of one class with the same features, so a split holds them out together.",
    gravity=232,
    stages={FoldFeatures: find},
    tasks=("classification",),
)
