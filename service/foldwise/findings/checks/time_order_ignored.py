from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import split_in_time
from foldwise.findings.stages import PlannedSplit
from foldwise.refusal import quote


def find(stage: PlannedSplit) -> Iterator[Notice]:
    split, column = stage.split, stage.split.dataset.spec.order_by
    if column is not None and split.rule.kind not in ("time_series", "predefined", "test_set"):
        yield Notice(
            "warning",
            f"{quote(split.name)} ignores the order of {quote(column)}, so models train on the future of "
            "the rows that they are tested on. Use time_series.",
            {"column": column},
            fix=split_in_time(stage.spec, split.dataset.name, split.name),
        )


CHECK = Check(
    code="time_order_ignored",
    meaning="The dataset has a time order, and a split shuffles it.",
    gravity=190,
    stages={PlannedSplit: find},
)
