"""A few sentences that say what the results support, and no more."""

import re
from collections.abc import Iterator, Sequence

from foldwise.analysis.judging import Judgement
from foldwise.analysis.leader import describe_leader, describe_leader_over_datasets
from foldwise.analysis.over_datasets import SplitRanking
from foldwise.findings.finding import Finding
from foldwise.findings.registry import by_gravity
from foldwise.findings.wording import join_names, lower_first
from foldwise.refusal import quote

# Up to the first full stop outside quoted text.
_FIRST_SENTENCE = re.compile(r'(?:"(?:\\.|[^"\\])*"|.)*?\.(?= |$)', re.DOTALL)


def conclude(
    judgements: Sequence[Judgement],
    rankings: Sequence[SplitRanking],
    findings: Sequence[Finding],
    unmet: Sequence[str] = (),
    blocking: Sequence[str] = (),
) -> str:
    """Write the conclusion: critical findings, the leader, the gravest warning, and the gate.

    `unmet` names the models that miss a requirement, and `blocking` the findings that fail the gate.
    """
    main = choose_main(judgements, findings)
    split, leader = main.board.split if main else None, None
    if main is None:
        scores = (
            []
            if judgements
            else [
                "No model has a score, so there is nothing to compare. The summary gives the cause for each."
            ]
        )
    elif ranking := next((ranking for ranking in rankings if ranking.split == split), None):
        leader, scores = ranking.leader, list(describe_leader_over_datasets(ranking, rankings))
    else:
        leader, scores = main.board.models[0].name, list(describe_leader(main, judgements))
    scores += _describe_undefined(judgements)
    names_dataset = len({judgement.board.dataset for judgement in judgements}) > 1
    ordered = sorted(findings, key=lambda finding: (finding.split not in (None, split), by_gravity(finding)))
    critical = list(_describe_critical(ordered, split, names_dataset))
    # With no score, "no alarm" would read as "all is well".
    is_silent = main is None and not any(finding.severity == "warning" for finding in findings)
    warning = [] if critical or is_silent else [_describe_warning(ordered, leader, split, names_dataset)]
    return " ".join([*critical, *scores, *warning, *_describe_gate(unmet, blocking)])


def choose_main(judgements: Sequence[Judgement], findings: Sequence[Finding]) -> Judgement | None:
    """Choose the leaderboard to quote: its split respects time, tests the most rows, and can tell models apart."""
    ignore_time = {finding.split for finding in findings if finding.code == "time_order_ignored"}

    def preference(judgement: Judgement) -> tuple[bool, int, bool]:
        return (
            judgement.board.split not in ignore_time,
            int(judgement.tested.sum()),
            judgement.evidence.layout.scheme in ("one_pass", "repeats"),
        )

    return max(
        (judgement for judgement in judgements if judgement.board.models), key=preference, default=None
    )


def _describe_undefined(judgements: Sequence[Judgement]) -> Iterator[str]:
    """Say why no model has a score on a leaderboard, and what to do. Only the first such one is named."""
    if (board := next((own.board for own in judgements if not own.board.models), None)) is None:
        return
    yield f"No model has a score by {board.metric} on {quote(board.dataset)} under {quote(board.split)}."
    if (entry := next((own for own in board.finished if not own.link.is_baseline), None)) is None:
        yield "The summary gives the cause for each."
        return
    yield entry.score["reason"]
    usual = board.task.default_metric
    if usual != board.metric and (usual not in board.metrics or entry.value(usual) is not None):
        yield f'Choose another, such as "metric": {quote(usual)}.'


def _describe_critical(findings: Sequence[Finding], split: str | None, names_dataset: bool) -> Iterator[str]:
    """Yield a sentence for each code, on its first critical finding."""
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.severity == "critical":
            by_code.setdefault(finding.code, []).append(finding)
    for first, *others in by_code.values():
        yield f"Critical finding {_cite(first, split, names_dataset)}"
        if elsewhere := list(dict.fromkeys(own.dataset for own in others if own.dataset != first.dataset)):
            yield f"It is raised on {join_names(elsewhere)} too."


def _describe_warning(
    findings: Sequence[Finding], leader: str | None, split: str | None, names_dataset: bool
) -> str:
    """Name the gravest warning that bears on the leader. One about another model changes no decision."""
    warnings = [finding for finding in findings if finding.severity == "warning"]
    if worst := next((finding for finding in warnings if finding.model in (None, leader)), None):
        return f"The gravest finding is {_cite(worst, split, names_dataset)}"
    return "The only warnings are about other models." if warnings else "No finding raises an alarm."


def _cite(finding: Finding, split: str | None, names_dataset: bool) -> str:
    """Give a finding's code, its place if that is not the quoted one, and its first sentence."""
    where = f" on {quote(finding.dataset)}" if names_dataset else ""
    if split and finding.split not in (None, split):
        where += f" under {quote(finding.split)}"
    first = _FIRST_SENTENCE.match(finding.message)
    return f"{finding.code}{where}: {lower_first(first[0] if first else finding.message)}"


def _describe_gate(unmet: Sequence[str], blocking: Sequence[str]) -> Iterator[str]:
    if unmet:
        yield f"A requirement on {join_names(unmet)} is not met."
    elif blocking:
        yield f"The requirements are met, but it does not pass while `accept` lacks {join_names(blocking)}."
