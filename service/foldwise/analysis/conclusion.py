"""Three to five sentences that say what the results support, and no more."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foldwise.analysis.judging import Judgement
from foldwise.findings.finding import Finding
from foldwise.findings.registry import by_gravity
from foldwise.findings.winners import find_winners
from foldwise.findings.wording import format_gap, format_score, join_names, percent
from foldwise.refusal import quote
from foldwise.results.leaderboard import Entry, Leaderboard

Ranking = Mapping[str, Any]

# Up to the first full stop outside quoted text.
_FIRST_SENTENCE = re.compile(r'(?:"(?:\\.|[^"\\])*"|.)*?\.(?= |$)', re.DOTALL)


def conclude(
    judgements: Sequence[Judgement],
    rankings: Sequence[Ranking],
    findings: Sequence[Finding],
    unmet: Sequence[str] = (),
    blocking: Sequence[str] = (),
) -> str:
    """Write the conclusion.

    `unmet` names the models that miss a requirement, and `blocking` the findings that fail the gate.
    """
    scored = [judgement for judgement in judgements if judgement.board.models]
    main = choose_main(judgements, findings)
    if main is None:
        return (
            "No model has a score, so there is nothing to compare. The summary gives the cause for each. "
            + _describe_gravest(findings, None, None)
        )
    ranked = [row for row in rankings if row["split"] == main.board.split]
    baselines = {
        entry.name for judgement in scored for entry in judgement.board.finished if entry.link.is_baseline
    }
    if any(row["model"] not in baselines for row in ranked):
        best, sentences = _describe_rankings(scored, rankings, main.board.split, baselines)
    else:
        best = main.board.models[0].name
        of_dataset = [judgement for judgement in scored if judgement.board.dataset == main.board.dataset]
        sentences = [
            _describe_best(main),
            *_compare_with_baseline(main),
            _compare_with_others(main),
            *_describe_splits(of_dataset),
        ]
    last = _describe_gravest(findings, main.board.split, best)
    if unmet:
        last = f"A requirement on {join_names(unmet)} is not met, and {_lower_first(last)}"
    elif blocking:
        last += (
            f" The requirements are met, but it does not pass while `accept` lacks {join_names(blocking)}."
        )
    return " ".join([*sentences, last])


def choose_main(judgements: Sequence[Judgement], findings: Sequence[Finding]) -> Judgement | None:
    """Choose the leaderboard to quote: its split respects time, tests the most rows, and has folds to compare by."""
    ignore_time = {finding.split for finding in findings if finding.code == "time_order_ignored"}

    def preference(judgement: Judgement) -> tuple[bool, int, bool]:
        return (
            judgement.board.split not in ignore_time,
            round(judgement.design.rows),
            judgement.design.kind == "folds",
        )

    return max(
        (judgement for judgement in judgements if judgement.board.models), key=preference, default=None
    )


def _describe_best(judgement: Judgement) -> str:
    board = judgement.board
    entry, *others = board.models
    is_tied = len(board.leaders) > 1
    end = "highest" if board.sign > 0 else "lowest"
    claim = f"{'shares' if is_tied else 'has'} the {end} {board.metric}," if others else f"has {board.metric}"
    interval = judgement.interval(entry)
    within = f" (95% interval {format_score(interval[0])} to {format_score(interval[1])})" if interval else ""
    return (
        f"On {quote(board.dataset)} under {quote(board.split)}, {quote(entry.name)} {claim} "
        f"{_format_amount(entry)}{within}{_describe_cases(entry)}."
    )


def _format_amount(entry: Entry) -> str:
    return format_score(entry.score["value"]) + (" a row" if entry.board.measure.needs_costs else "")


def _describe_cases(entry: Entry) -> str:
    """Say how many positive rows a model finds, and with how many false alarms."""
    board, positive, counts = entry.board, entry.board.task.positive, entry.counts
    if positive is None or not counts.actual[0, positive]:
        return ""
    label, found = quote(board.task.classes[positive]), counts.hits[0, positive]
    if not found:
        return f"; it finds none of {label}"
    alarms = (counts.predicted[0, positive] - found) / found
    if not alarms:
        cost = "no false alarm"
    elif alarms < 0.1:
        cost = f"one false alarm for every {1 / alarms:,.0f} found"
    else:
        cost = f"{alarms:,.1f} false alarms for each one found"
    return f"; it finds {percent(found / counts.actual[0, positive])} of {label}, with {cost}"


def _compare_with_baseline(judgement: Judgement) -> Iterator[str]:
    board = judgement.board
    if board.baseline is None:
        return
    best, floor = board.models[0], board.baseline.score["value"]
    margin = board.sign * (best.score["value"] - floor)
    if judgement.verdict(best, board.baseline) == "better":
        yield f"It beats the baseline's {format_score(floor)} by {format_gap(margin)}."
    elif judgement.stands_clear(best, board.baseline):
        yield (
            f"It leads the baseline's {format_score(floor)} by {format_gap(margin)}, and their intervals lie "
            "apart, but there are too few folds or too many models for the test to confirm it."
        )
    elif margin > 0:
        yield f"It is not shown to beat the baseline's {format_score(floor)}, though it leads by {format_gap(margin)}."
    else:
        yield f"It does not beat the baseline's {format_score(floor)}."


def _compare_with_others(judgement: Judgement) -> str:
    board = judgement.board
    best, *others = board.models
    beaten = [other.name for other in others if judgement.verdict(best, other) == "better"]
    tied = [other.name for other in others if judgement.verdict(best, other) != "better"]
    aside = ""
    if others and board.measure.needs_costs:
        costs = [f"{quote(other.name)} costs {_format_amount(other)}" for other in others[:3]]
        aside = f": {', '.join(costs)}" if others[1:] else f", which costs {_format_amount(others[0])}"
    return _describe_standing(beaten, tied, _unscored(board), aside=aside)


def _unscored(board: Leaderboard) -> list[str]:
    """List the models that have no score, those that failed first."""
    return [
        entry.name for entry in sorted(board.entries, key=lambda entry: entry.has_succeeded) if not entry.rank
    ]


def _describe_standing(
    beaten: Sequence[str], tied: Sequence[str], unscored: Sequence[str], where: str = "", aside: str = ""
) -> str:
    if tied:
        claim = f"It cannot be told from {join_names(tied)}" + (
            f", though it is better than {join_names(beaten)}" if beaten else ""
        )
    else:
        claim = f"It is better than {join_names(beaten)}" if beaten else "There is no other model to compare"
    absent = (
        f"; {join_names(unscored)} {'have' if unscored[1:] else 'has'} no score{where}" if unscored else ""
    )
    return f"{claim}{aside}{absent}."


def _describe_splits(of_dataset: Sequence[Judgement]) -> Iterator[str]:
    if len(of_dataset) < 2 or len(of_dataset[0].board.models) < 2:
        return
    winners = find_winners(of_dataset)
    noise = "by more than noise" if winners.is_real else "though only within noise"
    yield _describe_agreement(winners.splits_by_model, f", {noise}")


def _describe_agreement(splits_by_model: Mapping[str, Sequence[str]], how: str = "") -> str:
    if len(splits_by_model) == 1:
        [(model, splits)] = splits_by_model.items()
        return f"The split does not change the winner: {quote(model)} comes first under {join_names(splits)}."
    leads = "; ".join(
        f"{quote(model)} leads under {join_names(splits)}" for model, splits in splits_by_model.items()
    )
    return f"The split changes the winner{how}: {leads}."


def _describe_rankings(
    judgements: Sequence[Judgement], rankings: Sequence[Ranking], split: str, baselines: set[str]
) -> tuple[str, list[str]]:
    models = sorted(
        (row for row in rankings if row["model"] not in baselines), key=lambda row: row["mean_rank"]
    )
    best, *others = (row for row in models if row["split"] == split)
    name = best["model"]
    verb = "shares" if others and others[0]["mean_rank"] == best["mean_rank"] else "has"
    own = [
        (judgement, entry)
        for judgement in judgements
        if judgement.board.split == split
        for entry in judgement.board.entries
        if entry.name == name
    ]
    scores = [entry.score["value"] for _, entry in own]
    sentences = [
        f"Over {best['datasets']} datasets under {quote(split)}, {quote(name)} {verb} the best mean rank, "
        f"{best['mean_rank']:.2f}, with {best['metric']} from {format_score(min(scores))} "
        f"to {format_score(max(scores))}."
    ]
    if baselines:
        wins = sum(
            judgement.verdict(entry, floor) == "better"
            for judgement, entry in own
            if (floor := judgement.board.baseline)
        )
        sentences.append(f"It is shown to beat the baseline on {wins or 'none'} of them.")
    rivals = [row["model"] for row in others]
    tied = [rival for rival in rivals if rival in best["tied_with"]]
    unscored = list(dict.fromkeys(model for judgement, _ in own for model in _unscored(judgement.board)))
    beaten = [rival for rival in rivals if rival not in tied]
    sentences.append(_describe_standing(beaten, tied, unscored, " on some dataset"))
    leaders = {row["split"]: row["model"] for row in reversed(models)}
    if len(leaders) > 1 and others:
        splits = list(dict.fromkeys(row["split"] for row in rankings if row["split"] in leaders))
        splits_by_model: dict[str, list[str]] = {}
        for led in splits:
            splits_by_model.setdefault(leaders[led], []).append(led)
        sentences.append(_describe_agreement(splits_by_model))
    return name, sentences


def _describe_gravest(findings: Sequence[Finding], split: str | None, best: str | None) -> str:
    """Name the gravest finding. Of equally severe ones, that is one which bears on the quoted score."""
    grave = [finding for finding in findings if finding.severity != "info"]
    if not grave:
        return "No finding raises an alarm."
    worst = min(
        grave,
        key=lambda finding: (
            finding.severity != "critical",
            finding.model not in (None, best),
            finding.split not in (None, split),
            by_gravity(finding),
        ),
    )
    first = _FIRST_SENTENCE.match(worst.message)
    sentence = first[0] if first else worst.message
    where = f" on {quote(worst.dataset)}" if len({finding.dataset for finding in findings}) > 1 else ""
    if split and worst.split not in (None, split):
        where += f" under {quote(worst.split)}"
    return f"The gravest finding is {worst.code}{where}: {_lower_first(sentence)}"


def _lower_first(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
