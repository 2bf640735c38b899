from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import ScoredSegments
from foldwise.findings.wording import format_score
from foldwise.refusal import quote

_LARGE_GAP = 0.05
_FEWEST_ROWS = 30
_DRAWS = 100
_MOST_DRAWN_ROWS = 1000
# Over all values of a column. Strict, because the spread is estimated from few draws.
_FALSE_ALARMS = 0.001


def find(stage: ScoredSegments) -> Iterator[Notice]:
    """Look for the values that score far below random test rows of the same classes.

    The classes are matched, since a segment can be dear, or low in precision, by its mix of classes alone.
    """
    board, overall = stage.entry.board, stage.entry.score["value"]
    metric, least = board.metric, _LARGE_GAP * (1.0 if board.measure.high else overall)
    sure = -NormalDist().inv_cdf(_FALSE_ALARMS / len(stage.segments))
    weak = [
        {"value": segment["value"], "rows": segment["rows"], "score": score}
        for segment in stage.segments
        if segment["rows"] >= _FEWEST_ROWS
        and (score := segment["test"][metric]) is not None
        and board.sign * (overall - score) >= least
        and _measure_shortfall(stage, segment) > sure
    ]
    if not weak:
        return
    worst, column = min(weak, key=lambda segment: board.sign * segment["score"]), stage.column.name
    more = f" {len(weak) - 1:,} more of its values are weak too." if len(weak) > 1 else ""
    yield Notice(
        "warning",
        f"{quote(stage.entry.name)} is clearly worse where {quote(column)} is {quote(worst['value'])}: its {metric} "
        f"is {format_score(worst['score'])} on those {worst['rows']:,} rows, and {format_score(overall)} on all."
        f"{more} Read the table of segments before you use it there.",
        {"column": column, "metric": metric, "overall": overall, "segments": weak},
    )


def _measure_shortfall(stage: ScoredSegments, segment: dict[str, Any]) -> float:
    """Give the standard errors by which a segment falls below random rows."""
    board, records, column, rows = stage.entry.board, stage.records, stage.column, segment["rows"]
    actual = records["actual"][column.codes[records["row"]] == column.values.index(segment["value"])]
    # With repeated holdouts, a value may have no row in the first repeat.
    if not len(actual):
        return 0.0
    scorer = board.task.scorer([board.metric])
    random, size = np.random.default_rng(board.experiment.spec["seed"]), min(rows, _MOST_DRAWN_ROWS)
    by_class, counts = records["actual"].argsort(kind="stable"), np.bincount(records["actual"])
    classes = np.sort(actual)[np.linspace(0, len(actual) - 1, size).round().astype(np.intp)]
    starts = (counts.cumsum() - counts)[classes]
    draws = (records[by_class[starts + random.integers(counts[classes])]] for _ in range(_DRAWS))
    scored = scorer.finish(
        [scorer.tally(draw["actual"], draw["predicted"], draw["scores"]) for draw in draws]
    )
    values = [scores.values[board.metric] for scores in scored if board.metric in scores.values]
    if len(values) < _DRAWS / 2:
        return 0.0
    # A good score has far more room to fall than to rise, so the spread is taken on the worse side alone.
    falls = np.maximum(board.sign * (np.median(values) - np.array(values)), 0)
    error = np.sqrt(2 * np.mean(falls**2) * size / rows * stage.judgement.evidence.layout.clustering)
    # Where errors are rare, one more of them is no evidence, however many standard errors it makes.
    deciding = rows if board.measure.per_row else len(actual) - np.bincount(actual, minlength=1).max()
    one_row = stage.judgement.evidence.scoring.scale(board.metric) / max(deciding, 1)
    return float(board.sign * (np.mean(values) - segment["test"][board.metric]) / max(error, one_row))


CHECK = Check(
    code="weak_segment",
    meaning="A model is clearly worse for one value of a segment column.",
    gravity=160,
    stages={ScoredSegments: find},
)
