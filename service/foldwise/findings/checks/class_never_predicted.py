from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import change_settings, is_allowed
from foldwise.findings.stages import ScoredLearner
from foldwise.findings.wording import join_names
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.evaluation.job import ModelConfig

# With fewer test rows than this, never predicting a class may be chance.
_FEWEST_TO_IGNORE = 3


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, config, tested = stage.entry, stage.entry.config, stage.judgement.tested
    board = entry.board
    never = np.flatnonzero((entry.counts.predicted[0] == 0) & (tested > 0))
    if not len(never):
        return
    ignored = {board.task.classes[int(code)]: int(tested[code]) for code in never}
    rows = sum(ignored.values())
    fix = change_settings(stage.written, "params", class_weight="balanced") if _may_balance(config) else None
    remedy = 'Set class_weight to "balanced"' if fix else "Try another model"
    more = ", add such rows, or merge classes with `labels`"
    advice = f"{remedy}{more if len(board.task.classes) > 2 else ', or add such rows'}."
    judges_labels = board.measure.needs == "counts"
    if not judges_labels:
        advice = f"Its {board.metric} goes by scores, so this matters only if you use its labels. {advice}"
    yield Notice(
        "warning" if judges_labels and rows >= _FEWEST_TO_IGNORE else "info",
        f"{quote(entry.name)} never predicts {join_names(list(ignored))} ({rows:,} of the test rows). {advice}",
        {"classes": ignored},
        fix=fix,
    )


def _may_balance(config: "ModelConfig") -> bool:
    """Resampling has balanced the classes already, and calibration would undo the weights."""
    settings = config.settings
    if "class_weight" not in settings or any(
        map(settings.get, ("class_weight", "preprocess.resample", "calibrate"))
    ):
        return False
    return is_allowed(config.kind, "class_weight", "balanced")


CHECK = Check(
    code="class_never_predicted",
    meaning="A model ignores a class.",
    gravity=110,
    stages={ScoredLearner: find},
    tasks=("classification",),
    has_safe_fix=True,
)
