"""Holds a model's scores, or its differences from another model's, against the spec's `require`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from foldwise.analysis.between_experiments import match_boards
from foldwise.analysis.judging import Judgement, ReadRows
from foldwise.analysis.pairing import pair_entries, predict_alike
from foldwise.catalog.metrics import METRICS
from foldwise.findings.wording import format_score
from foldwise.refusal import Refusal, quote
from foldwise.results.held_out_rows import open_finished
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.spec.comparisons import Doubt

Line = Mapping[str, Any]  # Of the resolved spec's `require`.


@dataclass(frozen=True)
class Observation:
    """Of a score, or of a difference."""

    numbers: Mapping[str, float] = field(default_factory=dict)  # Those of value, low and high that it has.
    reason: str | None = None  # Why it has none, or a remark on them.


def check_requirement(
    line: Line, entry: Entry, judgement: Judgement | None, read_rows: ReadRows
) -> dict[str, Any]:
    """Give the outcome of one line of `require`. A score that is not there does not pass."""
    found, rival = _observe(line, entry, judgement, read_rows), line.get("against", {})
    value, observed, reason = found.numbers.get("value"), found.numbers.get(line["on"]), found.reason
    # So that ten folds of 0.7 meet a minimum of 0.7.
    slack = judgement.evidence.rounding(line["metric"]) if judgement else 0.0
    passed = observed is not None and _is_within(line, observed, slack)
    if value is not None and observed is None:
        reason = "The test rows are too few for an interval."
    elif not passed and rival and _is_worse(line, found):
        low, high = (format_score(found.numbers[end], line["metric"]) for end in ("low", "high"))
        reason = f"The model is worse: the 95% interval of the difference is {low} to {high}."
    elif value is not None and not passed and _is_within(line, value, slack):
        reason = (
            f"The {'difference' if rival else 'score'} itself, {format_score(value, line['metric'])}, would pass, "
            "but its interval is too wide to show that. Test on more rows, or loosen the bound."
        )
    return {name: line[name] for name in ("metric", "on", "min", "max")} | {
        "against": rival.get("model"),
        "against_experiment": rival.get("experiment"),
        "observed": observed,
        "passed": passed,
        "reason": reason,
    }


def _is_worse(line: Line, difference: Observation) -> bool:
    """Whether all of a difference's interval lies on the worse side of 0."""
    sign = METRICS[line["metric"]].sign
    return all(sign * difference.numbers.get(end, 0) < 0 for end in ("low", "high"))


def _is_within(line: Line, number: float, slack: float) -> bool:
    low, high = line["min"], line["max"]
    return (low is None or number >= low - slack) and (high is None or number <= high + slack)


def _observe(line: Line, entry: Entry, judgement: Judgement | None, read_rows: ReadRows) -> Observation:
    if judgement is None or not entry.has_succeeded:
        return Observation(reason="The model failed; the summary has the cause.")
    score = entry.test[line["metric"]]
    if score["value"] is None:
        return Observation(reason=score["reason"])
    if "against" in line:
        return _observe_against(line, entry, read_rows)
    interval = judgement.intervals[entry].get(line["metric"])
    return Observation(
        {"value": score["value"]} | ({"low": interval[0], "high": interval[1]} if interval else {})
    )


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
        return Observation(
            reason=f"The experiment {quote(earlier_id)} was deleted." if was_deleted else refusal.detail
        )


def _observe_difference(line: Line, entry: Entry, rivals: Leaderboard, read_rows: ReadRows) -> Observation:
    name = line["against"]["model"]
    if (rival := next((other for other in rivals.finished if other.name == name), None)) is None:
        return Observation(reason=f"{quote(name)} failed; the summary has the cause.")
    pairing = pair_entries([entry], [rival], line["metric"], read_rows)
    if reason := pairing.reasons[1]:
        return Observation(reason=f"{quote(name)} has no score. {reason}")
    # The floor of the variance would otherwise fail a model that has not changed.
    if predict_alike(entry, rival, line["metric"]):
        return Observation(
            dict.fromkeys(("value", "low", "high"), 0.0), "The two predict alike on every held-out row."
        )
    [pair] = pairing.comparisons.pack()
    ends = () if pair["doubt"] == Doubt.UNTESTABLE else ("low", "high")
    return Observation({"value": float(pair["difference"])} | {end: float(pair[end]) for end in ends})
