from collections.abc import Iterator
from typing import TYPE_CHECKING

from foldwise.catalog.learners import LEARNERS
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import PlannedWork
from foldwise.findings.wording import percent
from foldwise.refusal import quote

if TYPE_CHECKING:
    from foldwise.planning.choices import LeftOutModel

_HOUR = 3600
_HOURS_OF_WORK = 2 * _HOUR
_FEWEST_SAMPLED = 1000


def find(stage: PlannedWork) -> Iterator[Notice]:
    yield from _explain_omissions(stage)
    yield from _warn_of_hours(stage)


def _explain_omissions(stage: PlannedWork) -> Iterator[Notice]:
    for model in stage.left_out:
        yield Notice(
            "info",
            f"The default model {quote(model.name)} was left out, because {_give_reason(model, stage)}",
            {"left_out": model.name, "seconds": model.seconds and round(model.seconds)},
        )


def _give_reason(model: "LeftOutModel", stage: PlannedWork) -> str:
    rows = stage.dataset.rows
    if rows.weights is not None and not LEARNERS[rows.data.task][model.name].takes_weights:
        return "it takes no weights. To run it, leave out the dataset's `weight`."
    if model.seconds is None:
        return f"its default settings do not fit: {model.obstacle} Name it in `models` to run it with other `params`."
    return (
        f"it would take roughly {_format_duration(model.seconds)} on one core. "
        "Name it in `models` to run it all the same, or on a `sample` of the rows."
    )


def _warn_of_hours(stage: PlannedWork) -> Iterator[Notice]:
    seconds = stage.estimate_seconds()
    total, slowest = sum(seconds.values()), max(seconds, key=seconds.__getitem__)
    if total < _HOURS_OF_WORK:
        return
    rows = _find_quick_sample(stage)
    sample = f"Use a `sample` of {rows:,} rows, or ask" if rows else "Ask"
    yield Notice(
        "warning",
        f"The fits are roughly {_format_duration(total)} of work for one core, and {quote(slowest)} takes "
        f"{percent(seconds[slowest] / total)} of that. {sample} for fewer models, candidates or folds.",
        {"seconds": round(total), "slowest": slowest, "sample_rows": rows},
        fix=stage.spec.named("datasets", stage.dataset.name).set(sample={"rows": rows}) if rows else None,
    )


def _find_quick_sample(stage: PlannedWork) -> int | None:
    """Halve the rows until the work takes under an hour. None if too few would be left."""
    total = len(stage.dataset.rows)
    rows = total // 2
    while rows >= _FEWEST_SAMPLED:
        if sum(stage.estimate_seconds(rows / total).values()) < _HOUR:
            return rows // _FEWEST_SAMPLED * _FEWEST_SAMPLED
        rows //= 2
    return None


def _format_duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < _HOURS_OF_WORK else f"{seconds / _HOUR:,.0f} hours"


CHECK = Check(
    code="slow_model",
    meaning="A default model was left out, or the spec asks for hours of work.",
    gravity=15,
    stages={PlannedWork: find},
)
