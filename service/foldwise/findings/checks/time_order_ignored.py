from collections.abc import Iterator

from foldwise.catalog.roles import Role
from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import split_in_time
from foldwise.findings.stages import PlannedSplit
from foldwise.refusal import quote


def find(stage: PlannedSplit) -> Iterator[Notice]:
    split, dataset = stage.split, stage.split.dataset
    if split.rule.kind in ("time_series", "predefined", "test_set"):
        return
    if (column := dataset.spec.order_by) is not None:
        yield Notice(
            "warning",
            f"{quote(split.name)} ignores the order of {quote(column)}, so models train on the future of "
            "the rows that they are tested on. Use time_series.",
            {"column": column},
            fix=split_in_time(stage.spec, dataset.name, split.name),
        )
    elif dates := dataset.rows.columns_with(Role.DATE):
        column = dates[0].name
        ordering = stage.spec.named("datasets", dataset.name).set(order_by=column)
        yield Notice(
            "warning",
            f"The date {quote(column)} is a feature and {quote(split.name)} shuffles the rows, so a model can score by "
            f'recalling each test row\'s period. If it is to predict later rows, set "order_by": {quote(column)} '
            "and use time_series.",
            {"column": column},
            fix=ordering + split_in_time(stage.spec, dataset.name, split.name),
        )


CHECK = Check(
    code="time_order_ignored",
    meaning="The dataset has a time order or a date among its features, and a split shuffles the rows.",
    gravity=190,
    stages={PlannedSplit: find},
)
