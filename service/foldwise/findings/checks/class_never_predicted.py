from collections.abc import Iterator

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import change_settings
from foldwise.findings.stages import ScoredLearner
from foldwise.findings.wording import join_names
from foldwise.refusal import quote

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
    is_weighted = config.settings.get("class_weight")
    fix = None if is_weighted else change_settings(stage.written, "params", class_weight="balanced")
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


CHECK = Check(
    code="class_never_predicted",
    meaning="A model ignores a class.",
    gravity=110,
    stages={ScoredLearner: find},
    tasks=("classification",),
    has_safe_fix=True,
)
