from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import rank, weights_in
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import ScoredSegments
from foldwise.findings.weights import count_effective_rows
from foldwise.findings.wording import format_score
from foldwise.refusal import quote

_LARGE_GAP = 0.05
_FEWEST_ROWS = 30
_DRAWS = 100
_MOST_DRAWN_ROWS = 1000
_BANDS = 5  # Of the predictions, within each of which errors are compared.
# Over all values of a column. Strict, because the spread is estimated from few draws.
_FALSE_ALARMS = 0.001


def find(stage: ScoredSegments) -> Iterator[Notice]:
    """Look for the values that score far below the other test rows, and beyond chance."""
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
        f"is {format_score(worst['score'], metric)} on those {worst['rows']:,} rows, and "
        f"{format_score(overall, metric)} on all."
        f"{more} Read the table of segments before you use it there.",
        {"column": column, "metric": metric, "overall": overall, "segments": weak},
    )


def _measure_shortfall(stage: ScoredSegments, segment: dict[str, Any]) -> float:
    """Give the standard errors by which a segment falls below other rows."""
    column = stage.column
    is_inside = column.codes[stage.records["row"]] == column.values.index(segment["value"])
    # With repeated holdouts, a value may have no row in the first repeat.
    if not is_inside.any():
        return 0.0
    if stage.entry.board.measure.task == "regression":
        return _compare_errors(stage, is_inside)
    return _compare_with_draws(stage, segment, is_inside)


def _compare_errors(stage: ScoredSegments, is_inside: NDArray[np.bool_]) -> float:
    """Rank each error among those of like predictions, since large values have large errors in any segment.

    Ranks keep one outlier from condemning its segment.
    """
    records = stage.records
    predicted, errors = records["predicted"], stage.entry.board.task.rank_errors(records)
    bands, places = (rank(predicted) * _BANDS // len(records)).astype(np.intp), np.empty(len(records))
    for band in np.unique(bands):
        own = bands == band
        places[own] = (rank(errors[own]) + 0.5) / own.sum() - 0.5
    weights = weights_in(records[is_inside])
    rows = is_inside.sum() if weights is None else count_effective_rows(weights)
    variance = places.var() / rows * (1 - is_inside.mean()) * stage.judgement.evidence.layout.clustering
    return float(np.average(places[is_inside], weights=weights) / np.sqrt(variance)) if variance else 0.0


def _compare_with_draws(
    stage: ScoredSegments, segment: dict[str, Any], is_inside: NDArray[np.bool_]
) -> float:
    """Score random test rows of the same classes, since a segment can be dear or imprecise by its mix alone."""
    board, records, rows = stage.entry.board, stage.records, segment["rows"]
    actual, weights = records["actual"][is_inside], weights_in(records[is_inside])
    scorer = board.task.scorer([board.metric])
    random, size = np.random.default_rng(board.experiment.spec["seed"]), min(rows, _MOST_DRAWN_ROWS)
    by_class, counts = records["actual"].argsort(kind="stable"), np.bincount(records["actual"])
    matched = actual.argsort(kind="stable")[np.linspace(0, len(actual) - 1, size).round().astype(np.intp)]
    classes, weights = actual[matched], None if weights is None else weights[matched]
    starts = (counts.cumsum() - counts)[classes]
    draws = (records[by_class[starts + random.integers(counts[classes])]] for _ in range(_DRAWS))
    scored = scorer.finish(
        [scorer.tally(draw["actual"], draw["predicted"], draw["scores"], weights) for draw in draws]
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
    one_row *= 1 if weights is None else size / count_effective_rows(weights)
    return float(board.sign * (np.mean(values) - segment["test"][board.metric]) / max(error, one_row))


CHECK = Check(
    code="weak_segment",
    meaning="A model is clearly worse for one value of a segment column.",
    gravity=160,
    stages={ScoredSegments: find},
)
