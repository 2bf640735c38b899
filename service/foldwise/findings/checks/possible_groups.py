import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import set_group
from foldwise.findings.stages import RelatedRows
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.evaluation.data.rows import Rows
    from foldwise.ingest.description import Column

_SUBJECT_WORDS = {
    "id",
    "subject",
    "patient",
    "participant",
    "person",
    "speaker",
    "user",
    "customer",
    "session",
}
_FEWEST_GROUPS = 8


def find(stage: RelatedRows) -> Iterator[Notice]:
    dataset, rows = stage.spec.named("datasets", stage.dataset), stage.relations.rows
    if dataset["group"]:
        return
    # dependent_rows speaks of the groups that were measured, wherever a split parts them.
    measured = {each.group.column for each in stage.relations.dependences if each.group}
    for column in rows.source.description.columns:
        if column.name in (rows.data.target, *measured) or not (found := _guess_groups(column, rows)):
            continue
        group, count = found
        yield Notice(
            "warning",
            f"{quote(column.name)} seems to put the rows in {count:,} groups. If so, a model can score by "
            f'recognising the group. To test on unseen groups, add "group": {quote(group)}.',
            {"column": column.name, "groups": count, "group": group},
            fix=set_group(stage.spec, stage.dataset, {"column": group} if isinstance(group, str) else group),
        )


def _guess_groups(column: "Column", rows: "Rows") -> tuple[str | dict[str, str], int] | None:
    """Give the `group` that a spec would write for the column, and the number of groups."""
    total = rows.source.description.rows
    if _names_a_subject(column.name) and _FEWEST_GROUPS <= column.distinct <= total / 2:
        # A count of the word "patient" in documents is mostly 0.
        sizes = np.unique(rows.column(column.name).codes, return_counts=True)[1]
        return (column.name, column.distinct) if sizes.max() <= len(rows) / 2 else None
    if column.identifier and column.type == "category" and not column.is_prose:
        names = rows.column(column.name).values
        for separator in "_-":
            if all(separator in name for name in names[:20].to_pylist()):
                count = len({name.rsplit(separator, 1)[0] for name in names.to_pylist()})
                if _FEWEST_GROUPS <= count <= total / 2:
                    return {"column": column.name, "before_last": separator}, count
    return None


def _names_a_subject(name: str) -> bool:
    """Accept "patient", "PatientID" and "Speaker Number", but not "customer_age" or "region_id"."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    suffixes = {"id", "no", "number", "nbr", "name", "code"}
    return bool(words) and words[0] in _SUBJECT_WORDS and set(words[1:]) <= suffixes


CHECK = Check(
    code="possible_groups",
    meaning="Rows seem to come in groups, and the spec names none.",
    gravity=200,
    stages={RelatedRows: find},
    order=50,
)
