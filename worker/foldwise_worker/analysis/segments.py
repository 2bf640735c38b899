"""Scores a model on each value of a column, and finds the values on which it is clearly worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from foldwise.arrays import Codes, Records
from foldwise.catalog.metrics import ONE_ROW
from foldwise.evaluation.scores import average_score
from foldwise.evaluation.tasks.task import Scorer
from foldwise.refusal import quote
from foldwise.spec.findings import Finding
from foldwise_worker.analysis.board import Board, Entry
from foldwise_worker.analysis.wording import figure

_LARGE_GAP = 0.05
_FEWEST_ROWS = 30
_DRAWS = 100
_MOST_DRAWN_ROWS = 1000
# Over all values of a column. Strict, because the spread is estimated from few draws.
_FALSE_ALARMS = 0.001


@dataclass(frozen=True)
class Segmenting:
    column: str
    values: Sequence[str | None]
    of_row: Codes  # The place in `values`, by a record's `row`.


def score_segments(
    segmenting: Segmenting, scorer: Scorer, repeats: Sequence[Records], metrics: Sequence[str]
) -> list[dict[str, Any]]:
    """A value's held-out rows are scored together in each repeat, and the repeats are averaged."""
    parts: dict[int, list[Records]] = {}
    for records in repeats:
        codes = segmenting.of_row[records["row"]]
        for code in np.unique(codes).tolist():
            parts.setdefault(code, []).append(records[codes == code])
    items = []
    for code, own in sorted(parts.items()):
        scores = [scorer.score_records(records) for records in own]
        test = {name: average_score(scores, name) for name in metrics}
        items.append(
            {
                "column": segmenting.column,
                "value": segmenting.values[code],
                "rows": int(
                    np.count_nonzero(np.bincount(np.concatenate([records["row"] for records in own])))
                ),
                "test": test,
                "undefined": {
                    name: scores[0].undefined.get(name, ONE_ROW) for name, it in test.items() if it is None
                },
            }
        )
    return items


def weak_segment(
    board: Board, entry: Entry, segmenting: Segmenting, items: Sequence[dict[str, Any]], records: Records
) -> Iterator[Finding]:
    """Of one column's `items`. A value is weak if it falls far below what random test rows of its classes score.

    Of its classes, since a segment can be dear, or low in precision, by its mix of classes alone.
    """
    overall, metric = entry.value(board.metric), board.metric
    if overall is None or entry.is_baseline:
        return
    least = _LARGE_GAP * (1.0 if board.measure.high else overall)
    behind = [
        it
        for it in items
        if it["rows"] >= _FEWEST_ROWS
        and it["test"][metric] is not None
        and board.sign * (overall - it["test"][metric]) >= least
    ]
    sure = -special.ndtri(_FALSE_ALARMS / len(items))
    codes = segmenting.of_row[records["row"]]
    actual = {it["value"]: records["actual"][codes == segmenting.values.index(it["value"])] for it in behind}
    # With repeated holdouts, a value may have no row in the first repeat.
    weak = [
        it
        for it in behind
        if len(actual[it["value"]]) and _shortfall(board, it, actual[it["value"]], records) > sure
    ]
    if not weak:
        return
    worst = min(weak, key=lambda it: board.sign * it["test"][metric])
    more = f" {len(weak) - 1:,} more of its values are weak too." if len(weak) > 1 else ""
    yield Finding(
        dataset=board.dataset,
        split=board.split,
        model=entry.name,
        code="weak_segment",
        severity="warning",
        message=f"{quote(entry.name)} is clearly worse where {quote(worst['column'])} is {quote(worst['value'])}: its "
        f"{metric} is {figure(worst['test'][metric])} on those {worst['rows']:,} rows, and {figure(overall)} on all."
        f"{more} Read the table of segments before you use it there.",
        evidence={
            "column": worst["column"],
            "metric": metric,
            "overall": overall,
            "segments": [
                {"value": it["value"], "rows": it["rows"], "score": it["test"][metric]} for it in weak
            ],
        },
    )


def _shortfall(board: Board, item: dict[str, Any], actual: Codes, records: Records) -> float:
    """In standard errors."""
    scorer = board.task.scorer([board.metric])
    random, size = np.random.default_rng(board.seed), min(item["rows"], _MOST_DRAWN_ROWS)
    by_class, counts = records["actual"].argsort(kind="stable"), np.bincount(records["actual"])
    classes = np.sort(actual)[np.linspace(0, len(actual) - 1, size).round().astype(np.intp)]
    starts = (counts.cumsum() - counts)[classes]
    drawn = (records[by_class[starts + random.integers(counts[classes])]] for _ in range(_DRAWS))
    scored = scorer.finish([scorer.tally(it["actual"], it["predicted"], it["scores"]) for it in drawn])
    values = [it.values[board.metric] for it in scored if board.metric in it.values]
    if len(values) < _DRAWS / 2:
        return 0.0
    # A good score has far more room to fall than to rise, so the spread is taken on the worse side alone.
    falls = np.maximum(board.sign * (np.median(values) - np.array(values)), 0)
    error = np.sqrt(2 * np.mean(falls**2) * size / item["rows"] * board.design.clustering)
    # Where errors are rare, one more of them is no evidence, however many standard errors it makes.
    deciding = item["rows"] if board.measure.per_row else len(actual) - np.bincount(actual, minlength=1).max()
    one_row = board.scale / max(deciding, 1)
    return float(board.sign * (np.mean(values) - item["test"][board.metric]) / max(error, one_row))
