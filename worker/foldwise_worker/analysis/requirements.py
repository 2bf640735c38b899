"""Holds a board's scores against the spec's `require`."""

from collections.abc import Mapping
from typing import Any

from foldwise_worker.analysis.judging import Judged


def check_requirement(line: Mapping[str, Any], judged: Judged | None) -> dict[str, Any]:
    """What is not there does not pass."""
    observed, reason = _observed(line, judged)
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


def _observed(line: Mapping[str, Any], judged: Judged | None) -> tuple[float | None, str | None]:
    names = [entry.name for entry in judged.board.entries] if judged else []
    if judged is None or line["model"] not in names:
        return None, "The model failed; the summary has the cause."
    place = names.index(line["model"])
    score = judged.board.entries[place].test[line["metric"]]
    if line["on"] == "value" or score["value"] is None:
        return score["value"], score["reason"]
    if (interval := judged.intervals[place].get(line["metric"])) is None:
        return None, "The test rows are too few for an interval."
    return interval[0] if line["on"] == "low" else interval[1], None
