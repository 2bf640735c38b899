"""The size against which a change of a score is judged, so that no finding depends on the target's unit."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldwise.analysis.judging import Judgement
    from foldwise.results.leaderboard import Entry


def measure_scale(judgement: "Judgement", entry: "Entry") -> float:
    """Give about the distance from no skill to a perfect score, or from the entry's own score if that is farther."""
    measure, score = entry.board.measure, entry.score["value"]
    if measure.high is not None:
        return 1.0 if measure.low is not None else max(1.0, measure.high - score)
    return max(score, judgement.scale if measure.task == "regression" else 1.0)
