"""Scores a model on each value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Codes, Records
from foldwise.catalog.metrics import ONE_ROW
from foldwise.evaluation.scores import average_score
from foldwise.evaluation.tasks.task import Scorer

if TYPE_CHECKING:
    from foldwise.evaluation.data.rows import Rows


@dataclass(frozen=True)
class SegmentColumn:
    name: str
    values: Sequence[str | None]  # The last stands for a missing value.
    codes: Codes  # The index in `values`, by a record's `row`.


def read_segment_column(rows: "Rows", name: str) -> SegmentColumn:
    column = rows.column(name)
    codes = rows.index_by_number(np.where(column.codes < 0, len(column.labels), column.codes))
    return SegmentColumn(name, [*column.labels, None], codes)


def score_segments(
    column: SegmentColumn, scorer: Scorer, repeats: Sequence[Records], metrics: Sequence[str]
) -> list[dict[str, Any]]:
    """Score each value's held-out rows together in each repeat, and average the repeats."""
    by_code: dict[int, list[Records]] = {}
    for records in repeats:
        codes = column.codes[records["row"]]
        for code in np.unique(codes).tolist():
            by_code.setdefault(code, []).append(records[codes == code])
    items = []
    for code, own in sorted(by_code.items()):
        scores = [scorer.score_records(records) for records in own]
        test = {name: average_score(scores, name) for name in metrics}
        rows = int(np.count_nonzero(np.bincount(np.concatenate([records["row"] for records in own]))))
        undefined = {name: scores[0].undefined.get(name, ONE_ROW) for name in metrics if test[name] is None}
        items.append(
            {
                "column": column.name,
                "value": column.values[code],
                "rows": rows,
                "test": test,
                "undefined": undefined,
            }
        )
    return items
