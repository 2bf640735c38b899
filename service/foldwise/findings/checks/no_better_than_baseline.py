from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.finding import Severity
from foldwise.findings.stages import ScoredModel
from foldwise.findings.wording import format_score
from foldwise.refusal import quote


def find(stage: ScoredModel) -> Iterator[Notice]:
    judgement, entry, board = stage.judgement, stage.entry, stage.entry.board
    baseline = board.baseline
    if baseline is None or (verdict := judgement.verdict(entry, baseline)) == "better":
        return
    score, floor = entry.score["value"], baseline.score["value"]
    leads = board.sign * (score - floor) > 0 and verdict == "unclear"
    none_does = entry is board.models[0] and all(
        judgement.verdict(model, baseline) != "better" for model in board.models
    )
    severity: Severity = "critical" if none_does else "warning"
    if not leads:
        advice = "Try other features, models or parameters before you use it."
    elif not judgement.stands_clear(entry, baseline) and judgement.has_overall_skill(entry):
        severity = "warning"
        advice = (
            f"Its labels agree with the classes far more than guesses would, but the smallest classes leave "
            f"{board.metric} too uncertain. Add rows of those classes, or merge them with `labels`."
        )
    elif not judgement.beats_chance(entry):
        guess = "A mere constant" if board.measure.task == "regression" else "Guessing at random"
        advice = f"{guess} could give such a lead. Test on more rows, or try other features."
    elif format_score(score, board.metric) == format_score(floor, board.metric):
        advice = "It has learnt next to nothing from the features. Try other ones, or another kind of model."
    elif judgement.stands_clear(entry, baseline):
        severity = "info"
        advice = "Their intervals lie apart, so the lead is likely real. To test it, use more rows or fewer models."
    elif board.measure.task == "regression" and _lies_beyond(judgement.interval(entry), floor, board.sign):
        severity = "warning"
        advice = (
            "Its whole interval is better than the baseline's score, so the lead is likely real. A few large errors "
            "can leave a difference this uncertain. To test it, use more rows."
        )
    else:
        advice = (
            "Its lead may be real, but these rows cannot show it. Test on more rows, or compare fewer models."
        )
    scores = f"{board.metric} {format_score(score, board.metric)} against {format_score(floor, board.metric)}"
    claim = f"{quote(entry.name)} is not shown to beat the baseline, with {scores}."
    if severity == "critical" and len(board.models) > 1:
        claim = f"No model is shown to beat the baseline. The best, {quote(entry.name)}, has {scores}."
    yield Notice(
        severity,
        f"{claim} {advice}",
        {"metric": board.metric, "value": score, "baseline": floor, "verdict": verdict},
    )


def _lies_beyond(interval: tuple[float, float] | None, score: float, sign: int) -> bool:
    return interval is not None and all(sign * (end - score) > 0 for end in interval)


CHECK = Check(
    code="no_better_than_baseline",
    meaning="A model is not shown to beat the baseline.",
    gravity=210,
    stages={ScoredModel: find},
)
