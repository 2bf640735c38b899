from collections.abc import Iterator

import numpy as np

from foldwise.catalog.metrics import METRICS, is_share_of_rows, recall
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import ScoredLearner
from foldwise.findings.wording import format_score, percent
from foldwise.refusal import quote

_GOOD_ACCURACY = 0.7
_LARGE_GAP = 0.15


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, board, counts = stage.entry, stage.entry.board, stage.entry.counts
    accuracy, balanced = (
        float(METRICS[name].compute(counts)[0]) for name in ("accuracy", "balanced_accuracy")
    )
    largest = int(counts.actual[0].argmax())
    share = float(counts.actual[0, largest] / counts.rows[0])
    # Guessing the largest class must explain most of the accuracy.
    if accuracy < _GOOD_ACCURACY or accuracy - balanced < _LARGE_GAP or share < _GOOD_ACCURACY * accuracy:
        return
    weakest, labels = int(recall(counts, np.inf)[0].argmin()), board.task.classes
    by_weight = " by weight" if board.task.is_weighted else ""
    ranks_by_accuracy = is_share_of_rows(board.metric)
    advice = (
        f"Rank the models by balanced_accuracy, in which it has {format_score(balanced)}."
        if ranks_by_accuracy
        else f"Quote its {board.metric}, {format_score(entry.score['value'])}, instead."
    )
    yield Notice(
        "warning" if ranks_by_accuracy else "info",
        f"The accuracy of {quote(entry.name)}, {format_score(accuracy)}, leans on {quote(labels[largest])}, "
        f"which is {percent(share)} of the test rows{by_weight}; it finds {percent(recall(counts)[0, weakest])} of "
        f"{quote(labels[weakest])}. {advice}",
        {
            "accuracy": accuracy,
            "balanced_accuracy": balanced,
            "largest_class": labels[largest],
            "share": share,
        },
        fix=stage.spec.set(metric="balanced_accuracy") if ranks_by_accuracy else None,
    )


CHECK = Check(
    code="accuracy_misleads",
    meaning="Accuracy looks good only because of the largest class.",
    gravity=120,
    stages={ScoredLearner: find},
    tasks=("classification",),
    has_safe_fix=True,
)
