"""Holds a model's scores against the spec's `require`."""

from collections.abc import Mapping
from typing import Any

from foldwise.analysis.judging import Judgement
from foldwise.results.leaderboard import Entry


def check_requirement(line: Mapping[str, Any], entry: Entry, judgement: Judgement | None) -> dict[str, Any]:
    """Give the outcome of one line of `require`. A score that is not there does not pass."""
    observed, reason = _observe(line, entry, judgement)
    low, high = line["min"], line["max"]
    # Rounded, so that ten folds of 0.7 meet a minimum of 0.7.
    passed = (
        observed is not None
        and (low is None or round(observed - low, 12) >= 0)
        and (high is None or round(high - observed, 12) >= 0)
    )
    return {name: line[name] for name in ("metric", "on", "min", "max")} | {
        "observed": observed,
        "passed": passed,
        "reason": reason,
    }


def _observe(
    line: Mapping[str, Any], entry: Entry, judgement: Judgement | None
) -> tuple[float | None, str | None]:
    if judgement is None or not entry.has_succeeded:
        return None, "The model failed; the summary has the cause."
    score = entry.test[line["metric"]]
    if line["on"] == "value" or score["value"] is None:
        return score["value"], score["reason"]
    if (interval := judgement.intervals[entry].get(line["metric"])) is None:
        return None, "The test rows are too few for an interval."
    return interval[0] if line["on"] == "low" else interval[1], None
