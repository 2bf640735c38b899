"""The size against which a change of a score is judged, so that no finding depends on the target's unit."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import weights_in

if TYPE_CHECKING:
    from foldwise.results.leaderboard import Entry


def measure_scale(entry: "Entry") -> float:
    """Give about the distance from no skill to a perfect score, or from the entry's own score if that is farther."""
    measure, score = entry.board.measure, entry.score["value"]
    if measure.high is not None:
        return 1.0 if measure.low is not None else max(1.0, measure.high - score)
    return max(score, _measure_constant_error(entry) if measure.task == "regression" else 1.0)


def _measure_constant_error(entry: "Entry") -> float:
    if baseline := entry.board.baseline:
        return baseline.score["value"]
    measure, records = entry.board.measure, entry.held_out()[0]
    actual = records["actual"]
    constant = np.median(actual) if measure.best_constant == "median" else actual.mean()
    return measure.compute(actual, np.full(len(actual), constant), weights_in(records))
