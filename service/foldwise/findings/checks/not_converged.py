from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import (
    ScoredLearner,
)
from foldwise.refusal import quote


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, fits = stage.entry, stage.judgement.design.folds
    if unconverged := entry.fold_totals.unconverged:
        is_unscaled = entry.config.settings.get("preprocess.scale") == "none"
        yield Notice(
            "warning",
            f"{quote(entry.name)} stopped before it converged in {unconverged:,} of {fits:,} fits, "
            f"so its score may be too low. Raise max_iter{', or scale the columns' if is_unscaled else ''}.",
            {"fits": unconverged, "of": fits},
        )


CHECK = Check(
    code="not_converged",
    meaning="A learner stopped before it converged.",
    gravity=80,
    stages={ScoredLearner: find},
)
