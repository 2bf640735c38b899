from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedDataset
from foldwise.refusal import quote


def find(stage: PlannedDataset) -> Iterator[Notice]:
    rows = stage.dataset.rows
    total = rows.source.description.rows
    impute = stage.spec.named("datasets", stage.dataset.name).set(missing="impute")
    for dropped, reason, remedy, fix in (
        (rows.without_target, f"they have no {quote(rows.data.target)}", "Fill it in to use them.", None),
        (rows.incomplete, "they lack a feature", 'To keep them, set `missing` to "impute".', impute),
        (rows.weightless, "their weight is 0", "Give them a weight to use them.", None),
    ):
        if dropped:
            yield Notice(
                "warning" if dropped > total / 10 else "info",
                f"{dropped:,} of {total:,} rows were left out, because {reason}. {remedy}",
                {"rows": dropped, "of": total, "reason": reason},
                fix=fix,
            )


CHECK = Check(
    code="rows_dropped",
    meaning="Rows were left out, because they have no target or a weight of 0, or `missing` is drop_rows.",
    gravity=90,
    stages={PlannedDataset: find},
    order=40,
)
