"""The conclusion's sentences on the best model: its score, its rivals, the baseline and the other splits."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from foldwise.analysis.judging import Judgement, Lead
from foldwise.analysis.over_datasets import SplitRanking
from foldwise.evaluation.scores import average_score
from foldwise.findings.winners import find_winners
from foldwise.findings.wording import format_amount, format_gap, format_score, join_names, percent
from foldwise.refusal import quote
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.spec.comparisons import Doubt
from foldwise.statistics.rankings import count_datasets_needed

_CLAIMS = {
    "better": "is better than",
    "equivalent": "is equivalent to",
    "unclear": "cannot be told from",
}


def describe_leader(main: Judgement, judgements: Sequence[Judgement]) -> Iterator[str]:
    """Yield the sentences on the best model of one leaderboard."""
    board = main.board
    best, *rivals = board.models
    yield _describe_score(main)
    if rivals:
        yield _compare_with_runner_up(main)
        yield from _describe_verdicts({rival.name: main.verdict(best, rival) for rival in rivals[1:]})
    yield from _compare_with_baseline(main)
    yield from _describe_cases(best) if board.task.classes else _describe_misses(best)
    yield from _describe_unscored(_list_unscored(board))
    of_dataset = [own for own in judgements if own.board.dataset == board.dataset and own.board.models]
    if len(of_dataset) > 1 and rivals:
        winners = find_winners(of_dataset)
        yield _describe_agreement(winners.splits_by_model, winners.is_real)


def _describe_score(judgement: Judgement) -> str:
    board = judgement.board
    best, baseline = board.models[0], board.baseline
    name, is_alone = quote(best.name), len(board.models) == 1
    if baseline and baseline.rank == 1:
        claim = (
            f"no model has a {'higher' if board.sign > 0 else 'lower'} {board.metric} than the baseline's "
            f"{_format_value(baseline)}; {name if is_alone else f'the best, {name},'} has"
        )
    elif is_alone:
        claim = f"{name} has {board.metric}"
    else:
        verb = "shares" if len(board.leaders) > 1 else "has"
        claim = f"{name} {verb} the {'highest' if board.sign > 0 else 'lowest'} {board.metric},"
    interval = judgement.bound_leader()
    remark = (
        "" if interval == judgement.interval(best) else ", allowing for its having been picked as the best"
    )
    return (
        f"On {quote(board.dataset)} under {quote(board.split)}, {claim} "
        f"{_format_value(best)}{_format_interval(interval, board.metric, remark)}."
    )


def _format_value(entry: Entry) -> str:
    return format_score(entry.score["value"], entry.board.metric) + (
        " a row" if entry.board.measure.needs_costs else ""
    )


def _format_interval(interval: tuple[float, float] | None, metric: str, remark: str = "") -> str:
    if interval is None:
        return ""
    return f" (95% interval {' to '.join(format_score(end, metric) for end in interval)}{remark})"


def _describe_misses(entry: Entry) -> Iterator[str]:
    """Say how far off a regressor is in the target's own units, beside the baseline."""
    board, target = entry.board, quote(entry.job.data.target)
    if (miss := _find_mean_miss(entry)) is None:
        return
    sentence = f"It misses {target} by {format_amount(miss)} on {'weighted ' * board.task.is_weighted}average"
    if board.baseline and (usual := _find_mean_miss(board.baseline)) is not None:
        answer = board.task.describe_baseline(board.baseline.config.settings)
        sentence += f", where the baseline ({answer}) misses it by {format_amount(usual)}"
    yield f"{sentence}."


def _find_mean_miss(entry: Entry) -> float | None:
    """Give the summary's mae, or the pooled one if the spec leaves that metric out."""
    if (stored := entry.value("mae")) is not None:
        return stored
    scorer = entry.board.task.scorer(["mae"])
    return average_score([scorer.score_records(records) for records in entry.held_out()], "mae")


def _describe_cases(entry: Entry) -> Iterator[str]:
    """Say how many positive rows a model finds, unless its metric takes no notice of the threshold."""
    board, positive = entry.board, entry.board.task.positive
    if board.measure.needs != "counts" or positive is None or not entry.counts.actual[0, positive]:
        return
    counts = entry.counts
    label, found = quote(board.task.classes[positive]), counts.hits[0, positive]
    if not found:
        yield f"It finds none of {label}."
        return
    alarms = (counts.predicted[0, positive] - found) / found
    if not alarms:
        cost = "no false alarm"
    elif alarms < 0.1:
        cost = f"one false alarm for every {1 / alarms:,.0f} found"
    else:
        cost = f"{alarms:,.1f} false alarms for each one found"
    subject = "By weight, it" if board.task.is_weighted else "It"
    yield f"{subject} finds {percent(found / counts.actual[0, positive])} of {label}, with {cost}."


def _compare_with_baseline(judgement: Judgement) -> Iterator[str]:
    best, baseline = judgement.board.models[0], judgement.board.baseline
    if baseline is None or baseline.rank == 1:
        return
    lead = judgement.lead(best, baseline)
    margin = f"the baseline's {_format_value(baseline)} by {format_gap(lead.size, judgement.board.metric)}"
    if lead.verdict == "better":
        yield f"It beats {margin}."
    elif (
        lead.verdict == "unclear"
        and not judgement.stands_clear(best, baseline)
        and judgement.has_overall_skill(best)
    ):
        yield f"It leads {margin} and plainly learns, but the smallest classes have too few rows to confirm that lead."
    elif not judgement.beats_chance(best) and lead.interval:
        yield f"It leads {margin}, but is not shown to do better than guessing."
    elif lead.verdict == "unclear" and judgement.stands_clear(best, baseline):
        # The interval that the conclusion quotes is wider, and may reach the baseline's.
        remark = (
            "" if judgement.bound_leader() == judgement.interval(best) else " before allowing for the pick"
        )
        yield (
            f"It leads {margin}, and their intervals lie apart{remark}, but there are too few rows or too many "
            "models for the test to confirm it."
        )
    else:
        yield f"It leads {margin}, which {_explain(lead)}."


def _compare_with_runner_up(judgement: Judgement) -> str:
    best, rival = judgement.board.models[:2]
    lead = judgement.lead(best, rival)
    interval = _format_interval(lead.interval, judgement.board.metric)
    if rival.rank == best.rank:
        return f"It ties with {quote(rival.name)}: their difference is 0{interval}."
    size = f"{format_gap(lead.size, judgement.board.metric)}{interval}"
    runner_up = f"the runner-up, {quote(rival.name)} at {_format_value(rival)}"
    if lead.verdict == "better":
        return f"It is better than {runner_up}, by {size}."
    return f"It leads {runner_up}, by {size}, which {_explain(lead)}."


def _explain(lead: Lead) -> str:
    """Say why a lead is no win."""
    if lead.verdict == "equivalent":
        return "is too little to matter"
    if lead.interval is None:
        return "cannot be tested on one row or group"
    if lead.doubt == Doubt.BOTH_GUESS:
        return "means little, since neither is shown to do better than guessing"
    return "could be chance" + " among so many pairs of models" * (lead.interval[0] > 0)


def _describe_verdicts(verdicts: Mapping[str, str]) -> Iterator[str]:
    """Say how the leader stands to each of some rivals."""
    claims = [
        f"{claim} {join_names(rivals)}"
        for verdict, claim in _CLAIMS.items()
        if (rivals := [rival for rival, own in verdicts.items() if own == verdict])
    ]
    if claims:
        yield f"It {', and '.join(claims)}."


def _list_unscored(board: Leaderboard) -> list[str]:
    """List the models that have no score, those that failed first."""
    return [
        entry.name for entry in sorted(board.entries, key=lambda entry: entry.has_succeeded) if not entry.rank
    ]


def _describe_unscored(names: Sequence[str], where: str = "") -> Iterator[str]:
    if names:
        yield f"{join_names(names)} {'have' if names[1:] else 'has'} no score{where}."


def _describe_agreement(splits_by_model: Mapping[str, Sequence[str]], is_real: bool) -> str:
    if len(splits_by_model) == 1:
        [(model, splits)] = splits_by_model.items()
        return f"The split does not change the winner: {quote(model)} comes first under {join_names(splits)}."
    leads = "; ".join(
        f"{quote(model)} leads under {join_names(splits)}" for model, splits in splits_by_model.items()
    )
    how = "by more than noise" if is_real else "though only within noise"
    return f"The split changes the winner, {how}: {leads}."


def describe_leader_over_datasets(main: SplitRanking, rankings: Sequence[SplitRanking]) -> Iterator[str]:
    """Yield the sentences on the model that ranks best over several datasets."""
    leader, judgements = main.leader, main.judgements
    entries = [next(entry for entry in own.board.models if entry.name == leader) for own in judgements]
    claims = list(_describe_range(entries))
    if main.standings:
        first, second = np.sort(main.standings.mean_ranks)[:2]
        verb = "shares" if first == second else "has"
        claims.insert(0, f"{verb} the best mean rank of the {len(main.names)} models, {first:.2f}")
    claim = ", and ".join(claims) or f"is the only model with {main.metric} on each"
    yield f"Over {len(judgements)} datasets under {quote(main.split)}, {quote(leader)} {claim}."
    yield from _compare_over_datasets(main)
    leads = [
        own.lead(entry, own.board.baseline)
        for own, entry in zip(judgements, entries, strict=True)
        if own.board.baseline
    ]
    if leads:
        wins, losses = sum(lead.verdict == "better" for lead in leads), sum(lead.size <= 0 for lead in leads)
        behind = f", and the baseline scores at least as well on {losses}" if losses else ""
        share = "all" if wins == len(judgements) else wins or "none"
        yield f"{quote(leader)} is shown to beat the baseline on {share} of the datasets{behind}."
    unscored = dict.fromkeys(name for own in judgements for name in _list_unscored(own.board))
    yield from _describe_unscored(list(unscored), " on some dataset")
    if len(rankings) > 1 and main.standings:
        splits_by_model: dict[str, list[str]] = {}
        for ranking in rankings:
            splits_by_model.setdefault(ranking.leader, []).append(ranking.split)
        is_real = any(own.leader_beats(winner) for own in rankings for winner in splits_by_model)
        yield _describe_agreement(splits_by_model, is_real)


def _describe_range(entries: Sequence[Entry]) -> Iterator[str]:
    """Say how a model's scores range over datasets. Errors in different units are given as shares of the baselines'."""
    board, scores = entries[0].board, np.array([entry.score["value"] for entry in entries])
    if not board.measure.in_target_units:
        yield f"has {board.metric} from {format_score(scores.min())} to {format_score(scores.max())}"
        return
    baselines = [entry.board.baseline.score["value"] if entry.board.baseline else 0 for entry in entries]
    if all(baselines):
        shares = scores / baselines
        yield f"has {board.metric} from {percent(shares.min())} to {percent(shares.max())} of the baseline's"


def _compare_over_datasets(ranking: SplitRanking) -> Iterator[str]:
    if (standings := ranking.standings) is None:
        return
    names, (_, *rivals) = ranking.names, np.argsort(standings.mean_ranks, kind="stable").tolist()
    yield f"Its nearest rival is {quote(names[rivals[0]])}, with a mean rank of {standings.mean_ranks[rivals[0]]:.2f}."
    if standings.datasets < (needed := count_datasets_needed(len(names))):
        yield (
            f"There are too few datasets to tell whether any model is better in general: {len(names)} models take "
            f"at least {needed}. The comparisons give the verdicts on each dataset."
        )
    else:
        yield from _describe_verdicts(
            {names[rival]: "better" if ranking.leader_beats(names[rival]) else "unclear" for rival in rivals}
        )
