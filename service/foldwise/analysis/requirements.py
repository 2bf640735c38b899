"""Holds a model's scores, or its differences from another model's, against the spec's `require`."""

from collections.abc import Mapping
from typing import Any

from foldwise.analysis.between_experiments import match_boards
from foldwise.analysis.judging import Judgement, ReadRows
from foldwise.analysis.pairing import pair_entries
from foldwise.refusal import Refusal, quote
from foldwise.results.held_out_rows import open_finished
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.spec.comparisons import Doubt

Line = Mapping[str, Any]  # Of the resolved spec's `require`.
Observation = tuple[float | None, str | None]  # The number that is bounded, or the reason why there is none.

_NO_INTERVAL = "The test rows are too few for an interval."


def check_requirement(
    line: Line, entry: Entry, judgement: Judgement | None, read_rows: ReadRows
) -> dict[str, Any]:
    """Give the outcome of one line of `require`. A score that is not there does not pass."""
    observed, reason = _observe(line, entry, judgement, read_rows)
    low, high, rival = line["min"], line["max"], line.get("against", {})
    # So that ten folds of 0.7 meet a minimum of 0.7.
    slack = judgement.evidence.rounding(line["metric"]) if judgement else 0.0
    passed = (
        observed is not None
        and (low is None or observed >= low - slack)
        and (high is None or observed <= high + slack)
    )
    return {name: line[name] for name in ("metric", "on", "min", "max")} | {
        "against": rival.get("model"),
        "against_experiment": rival.get("experiment"),
        "observed": observed,
        "passed": passed,
        "reason": reason,
    }


def _observe(line: Line, entry: Entry, judgement: Judgement | None, read_rows: ReadRows) -> Observation:
    if judgement is None or not entry.has_succeeded:
        return None, "The model failed; the summary has the cause."
    score = entry.test[line["metric"]]
    if score["value"] is None:
        return None, score["reason"]
    if "against" in line:
        return _observe_against(line, entry, read_rows)
    if line["on"] == "value":
        return score["value"], None
    if (interval := judgement.intervals[entry].get(line["metric"])) is None:
        return None, _NO_INTERVAL
    return interval[0] if line["on"] == "low" else interval[1], None


def _observe_against(line: Line, entry: Entry, read_rows: ReadRows) -> Observation:
    if (earlier_id := line["against"]["experiment"]) is None:
        return _observe_difference(line, entry, entry.board, read_rows)
    try:
        with open_finished(entry.experiment.connection, earlier_id) as earlier:
            return _observe_difference(
                line, entry, match_boards([entry.board], earlier)[entry.board], read_rows
            )
    except Refusal as refusal:
        # Planning found it comparable, so it has since been deleted or resumed.
        was_deleted = refusal.status == 404
        return None, f"The experiment {quote(earlier_id)} was deleted." if was_deleted else refusal.detail


def _observe_difference(line: Line, entry: Entry, rivals: Leaderboard, read_rows: ReadRows) -> Observation:
    name = line["against"]["model"]
    if (rival := next((other for other in rivals.finished if other.name == name), None)) is None:
        return None, f"{quote(name)} failed; the summary has the cause."
    pairing = pair_entries([entry], [rival], line["metric"], read_rows)
    if reason := pairing.reasons[1]:
        return None, f"{quote(name)} has no score. {reason}"
    [pair] = pairing.comparisons.pack()
    if line["on"] == "value":
        return float(pair["difference"]), None
    return (None, _NO_INTERVAL) if pair["doubt"] == Doubt.UNTESTABLE else (float(pair[line["on"]]), None)
