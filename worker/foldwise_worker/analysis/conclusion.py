"""Three to five sentences that say what the results support, and no more."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foldwise.refusal import quote
from foldwise.spec.findings import Finding, gravity, percent
from foldwise_worker.analysis.board import Board, Entry
from foldwise_worker.analysis.judging import Judged
from foldwise_worker.analysis.split_findings import winners_of
from foldwise_worker.analysis.wording import figure, gap, named

Ranking = Mapping[str, Any]

# Up to the first full stop outside quoted text.
_FIRST_SENTENCE = re.compile(r'(?:"(?:\\.|[^"\\])*"|.)*?\.(?= |$)', re.DOTALL)


def conclude(
    boards: Sequence[Judged],
    rankings: Sequence[Ranking],
    findings: Sequence[Finding],
    unmet: Sequence[str] = (),
    blocking: Sequence[str] = (),
) -> str:
    """`unmet` names the models that miss a requirement, and `blocking` the findings that fail the gate."""
    scored, main = [it for it in boards if it.board.ranked], main_of(boards, findings)
    if main is None:
        return (
            "No model has a score, so there is nothing to compare. The summary gives the cause for each. "
            + _gravest(findings, None, None)
        )
    ranked = [it for it in rankings if it["split"] == main.board.split]
    baselines = {entry.name for it in scored for entry in it.board.entries if entry.is_baseline}
    if any(it["model"] not in baselines for it in ranked):
        best, sentences = _over_datasets(scored, rankings, main.board.split, baselines)
    else:
        best = main.board.entries[main.board.ranked[0]].name
        of_dataset = [it for it in scored if it.board.dataset == main.board.dataset]
        sentences = [_best(main), *_against_baseline(main), _against_others(main), *_splits(of_dataset)]
    last = _gravest(findings, main.board.split, best)
    if unmet:
        last = f"A requirement on {named(unmet)} is not met, and {_continuing(last)}"
    elif blocking:
        last += f" The requirements are met, but it does not pass while `accept` lacks {named(blocking)}."
    return " ".join([*sentences, last])


def main_of(boards: Sequence[Judged], findings: Sequence[Finding]) -> Judged | None:
    scored = (it for it in boards if it.board.ranked)
    return max(scored, key=lambda it: _weight(it.board, findings), default=None)


def _weight(board: Board, findings: Sequence[Finding]) -> tuple[bool, int, bool]:
    """The split to quote respects time, tests the most rows, and has folds to compare by."""
    peeks = any(it.code == "time_order_ignored" and it.split == board.split for it in findings)
    return not peeks, round(board.design.rows), board.design.kind == "folds"


def _best(judged: Judged) -> str:
    board = judged.board
    place, *others = board.ranked
    entry, score = board.entries[place], board.scores[place]
    level = len(board.leaders) > 1
    end = "highest" if board.sign > 0 else "lowest"
    claim = f"{'shares' if level else 'has'} the {end} {board.metric}," if others else f"has {board.metric}"
    interval = judged.intervals[place].get(board.metric)
    within = f" (95% interval {figure(interval[0])} to {figure(interval[1])})" if interval else ""
    return (
        f"On {quote(board.dataset)} under {quote(board.split)}, {quote(entry.name)} {claim} "
        f"{_amount(board, score)}{within}{_in_cases(board, entry)}."
    )


def _amount(board: Board, score: float) -> str:
    return f"{figure(score)} a row" if board.measure.needs_costs else figure(score)


def _in_cases(board: Board, entry: Entry) -> str:
    positive, counts = board.task.positive, entry.counts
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


def _against_baseline(judged: Judged) -> Iterator[str]:
    board = judged.board
    if board.baseline is None:
        return
    best, floor = board.ranked[0], board.scores[board.baseline]
    margin = board.sign * (board.scores[best] - floor)
    if judged.verdict(best, board.baseline) == "better":
        yield f"It beats the baseline's {figure(floor)} by {gap(margin)}."
    elif judged.stands_clear(best, board.baseline):
        yield (
            f"It leads the baseline's {figure(floor)} by {gap(margin)}, and their intervals lie apart, but there "
            "are too few folds or too many models for the test to confirm it."
        )
    elif margin > 0:
        yield f"It is not shown to beat the baseline's {figure(floor)}, though it leads by {gap(margin)}."
    else:
        yield f"It does not beat the baseline's {figure(floor)}."


def _against_others(judged: Judged) -> str:
    board = judged.board
    best, *others = board.ranked
    beaten = [board.entries[it].name for it in others if judged.verdict(best, it) == "better"]
    level = [board.entries[it].name for it in others if judged.verdict(best, it) != "better"]
    aside = ""
    if others and board.measure.needs_costs:
        costs = [
            f"{quote(board.entries[it].name)} costs {_amount(board, board.scores[it])}" for it in others[:3]
        ]
        aside = (
            f": {', '.join(costs)}"
            if others[1:]
            else f", which costs {_amount(board, board.scores[others[0]])}"
        )
    return _standing(beaten, level, _unscored(board), aside=aside)


def _unscored(board: Board) -> list[str]:
    return [*board.failed, *(it.name for place, it in enumerate(board.entries) if place not in board.scores)]


def _standing(
    beaten: Sequence[str], level: Sequence[str], unscored: Sequence[str], where: str = "", aside: str = ""
) -> str:
    if level:
        claim = f"It cannot be told from {named(level)}" + (
            f", though it is better than {named(beaten)}" if beaten else ""
        )
    else:
        claim = f"It is better than {named(beaten)}" if beaten else "There is no other model to compare"
    absent = f"; {named(unscored)} {'have' if unscored[1:] else 'has'} no score{where}" if unscored else ""
    return f"{claim}{aside}{absent}."


def _splits(of_dataset: Sequence[Judged]) -> Iterator[str]:
    if len(of_dataset) < 2 or len(of_dataset[0].board.ranked) < 2:
        return
    winners = winners_of(of_dataset)
    noise = "by more than noise" if winners.is_real else "though only within noise"
    yield _agreement(winners.splits_by_model, f", {noise}")


def _agreement(splits_by_model: Mapping[str, Sequence[str]], how: str = "") -> str:
    if len(splits_by_model) == 1:
        [(model, splits)] = splits_by_model.items()
        return f"The split does not change the winner: {quote(model)} comes first under {named(splits)}."
    leads = "; ".join(
        f"{quote(model)} leads under {named(splits)}" for model, splits in splits_by_model.items()
    )
    return f"The split changes the winner{how}: {leads}."


def _over_datasets(
    boards: Sequence[Judged], rankings: Sequence[Ranking], split: str, baselines: set[str]
) -> tuple[str, list[str]]:
    models = sorted((it for it in rankings if it["model"] not in baselines), key=lambda it: it["mean_rank"])
    best, *others = (it for it in models if it["split"] == split)
    name = best["model"]
    verb = "shares" if others and others[0]["mean_rank"] == best["mean_rank"] else "has"
    own = [(it, _place_of(it.board, name)) for it in boards if it.board.split == split]
    scores = [it.board.scores[place] for it, place in own]
    sentences = [
        f"Over {best['datasets']} datasets under {quote(split)}, {quote(name)} {verb} the best mean rank, "
        f"{best['mean_rank']:.2f}, with {best['metric']} from {figure(min(scores))} to {figure(max(scores))}."
    ]
    if baselines:
        wins = sum(it.verdict(place, floor) == "better" for it, place in own if (floor := it.board.baseline))
        sentences.append(f"It is shown to beat the baseline on {wins or 'none'} of them.")
    rivals = [it["model"] for it in others]
    level = [it for it in rivals if it in best["tied_with"]]
    unscored = list(dict.fromkeys(model for it, _ in own for model in _unscored(it.board)))
    sentences.append(_standing([it for it in rivals if it not in level], level, unscored, " on some dataset"))
    leaders = {it["split"]: it["model"] for it in reversed(models)}
    if len(leaders) > 1 and others:
        splits = list(dict.fromkeys(it["split"] for it in rankings if it["split"] in leaders))
        sentences.append(
            _agreement({leaders[at]: [it for it in splits if leaders[it] == leaders[at]] for at in splits})
        )
    return name, sentences


def _place_of(board: Board, name: str) -> int:
    return next(place for place, entry in enumerate(board.entries) if entry.name == name)


def _gravest(findings: Sequence[Finding], split: str | None, best: str | None) -> str:
    """Among equally severe findings, one that bears on the quoted score comes first."""
    grave = [it for it in findings if it.severity != "info"]
    if not grave:
        return "No finding raises an alarm."
    worst = min(
        grave,
        key=lambda it: (
            it.severity != "critical",
            it.model not in (None, best),
            it.split not in (None, split),
            gravity(it),
        ),
    )
    first = _FIRST_SENTENCE.match(worst.message)
    sentence = first[0] if first else worst.message
    where = f" on {quote(worst.dataset)}" if len({it.dataset for it in findings}) > 1 else ""
    if split and worst.split not in (None, split):
        where += f" under {quote(worst.split)}"
    return f"The gravest finding is {worst.code}{where}: {_continuing(sentence)}"


def _continuing(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
