from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedDataset
from foldwise.refusal import quote


def find(stage: PlannedDataset) -> Iterator[Notice]:
    for column in stage.dataset.left_out:
        reason = column.left_out_because
        is_date = column.type == "date" and not column.identifier
        by_parts = ', or set `preprocess.dates` to "parts" for the whole spec' if is_date else ""
        yield Notice(
            "info",
            f"{quote(column.name)} was left out, because {reason}. To use it, name it in `features`{by_parts}.",
            {"column": column.name, "reason": reason},
        )


CHECK = Check(
    code="identifier_column",
    meaning="A column was left out, because it is an identifier or holds dates.",
    gravity=10,
    stages={PlannedDataset: find},
    order=30,
)
