from collections.abc import Iterator

from foldwise.catalog.metrics import is_share_of_rows
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedDataset
from foldwise.findings.wording import percent
from foldwise.refusal import quote

_IMBALANCED = 4


def find(stage: PlannedDataset) -> Iterator[Notice]:
    counts, labels = stage.dataset.rows.class_counts, stage.dataset.rows.classes
    rarest, largest = int(counts.argmin()), int(counts.argmax())
    if counts[largest] < _IMBALANCED * counts[rarest]:
        return
    share, ratio = float(counts[largest] / counts.sum()), float(counts[largest] / counts[rarest])
    effect = (
        f"always answering {quote(labels[largest])} is right for {percent(share)} of rows"
        if share > 1 / 2
        else "accuracy hardly feels the small classes"
    )
    metric = stage.spec["metric"]
    advice = "Rank by f1_macro or balanced_accuracy" if is_share_of_rows(metric) else f"Go by {metric}"
    yield Notice(
        "info",
        f"{quote(labels[largest])} has {counts[largest]:,} rows and {quote(labels[rarest])} only "
        f"{counts[rarest]:,}, so {effect}. {advice}, and read the table of classes.",
        {"largest": labels[largest], "rarest": labels[rarest], "ratio": ratio, "share": share},
    )


CHECK = Check(
    code="class_imbalance",
    meaning="One class is much rarer than another.",
    gravity=40,
    stages={PlannedDataset: find},
    tasks=("classification",),
)
