from collections.abc import Iterator

import numpy as np

from foldwise.catalog.learners import LEARNERS
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import (
    ScoredLearner,
)
from foldwise.findings.wording import join_names
from foldwise.refusal import quote

# With fewer test rows than this, never predicting a class may be chance.
_FEWEST_TO_IGNORE = 3


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, config, tested = stage.entry, stage.entry.config, stage.judgement.tested
    never = np.flatnonzero((entry.counts.predicted[0] == 0) & (tested > 0))
    if not len(never):
        return
    ignored = {entry.board.task.classes[code]: int(tested[code]) for code in never}
    rows = sum(ignored.values())
    could_weigh = "class_weight" in LEARNERS[config.kind].params and not config.settings.get("class_weight")
    remedy = 'Set class_weight to "balanced"' if could_weigh else "Try another model"
    yield Notice(
        "warning" if rows >= _FEWEST_TO_IGNORE else "info",
        f"{quote(entry.name)} never predicts {join_names(list(ignored))} ({rows:,} of the test rows). "
        f"{remedy}, add such rows, or merge classes with `labels`.",
        {"classes": ignored},
    )


CHECK = Check(
    code="class_never_predicted",
    meaning="A model ignores a class.",
    gravity=110,
    stages={ScoredLearner: find},
)
