from collections.abc import Iterator

from foldwise.catalog.learners import LEARNERS
from foldwise.findings.check import Check, Notice
from foldwise.findings.patches import Patch
from foldwise.findings.remedies import change_settings
from foldwise.findings.stages import ScoredLearner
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
            fix=_allow_more_iterations(stage),
        )


def _allow_more_iterations(stage: ScoredLearner) -> Patch | None:
    config = stage.entry.config
    if (most := config.settings.get("max_iter")) is None:
        return None
    default = LEARNERS[config.task][config.kind].params["max_iter"].default
    if default is None:
        return None
    # A default of -1 means no limit.
    return change_settings(
        stage.written, "params", max_iter=default if default < 0 else 10 * max(most, default)
    )


CHECK = Check(
    code="not_converged",
    meaning="A learner stopped before it converged.",
    gravity=80,
    stages={ScoredLearner: find},
)
