from collections.abc import Iterator

import numpy as np

from foldwise.catalog.metrics import is_share_of_rows
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedDataset
from foldwise.findings.wording import percent
from foldwise.refusal import quote

_IMBALANCED = 4


def find(stage: PlannedDataset) -> Iterator[Notice]:
    rows = stage.dataset.rows
    counts, labels = np.bincount(rows.strata, rows.weights, len(rows.classes)), rows.classes
    rarest, largest = int(counts.argmin()), int(counts.argmax())
    if counts[largest] < _IMBALANCED * counts[rarest]:
        return
    share, ratio = float(counts[largest] / counts.sum()), float(counts[largest] / counts[rarest])
    by_weight = "" if rows.weights is None else " by weight"
    most, least = (
        f"{counts[code]:,}" if rows.weights is None else percent(counts[code] / counts.sum())
        for code in (largest, rarest)
    )
    effect = (
        f"always answering {quote(labels[largest])} is right for {percent(share)} of rows{by_weight}"
        if share > 1 / 2
        else "accuracy hardly feels the small classes"
    )
    metric = stage.spec["metric"]
    advice = "Rank by f1_macro or balanced_accuracy" if is_share_of_rows(metric) else f"Go by {metric}"
    yield Notice(
        "info",
        f"{quote(labels[largest])} has {most} {'of the weight' if by_weight else 'rows'} and "
        f"{quote(labels[rarest])} only {least}, so {effect}. {advice}, and read the table of classes.",
        {"largest": labels[largest], "rarest": labels[rarest], "ratio": ratio, "share": share},
    )


CHECK = Check(
    code="class_imbalance",
    meaning="One class is much rarer than another.",
    gravity=40,
    stages={PlannedDataset: find},
    tasks=("classification",),
)
