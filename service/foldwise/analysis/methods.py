"""The paragraphs on how intervals and verdicts were made. They are stored, so that they outlast the method."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from foldwise.analysis.judging import Judgement
from foldwise.analysis.over_datasets import SplitRanking
from foldwise.findings.wording import join_names, lower_first
from foldwise.statistics.methods import describe_rankings, describe_verdicts

Place = tuple[str, str]  # A dataset and a split.


def describe_methods(judgements: Sequence[Judgement], rankings: Sequence[SplitRanking]) -> list[str]:
    verdicts = {
        (own.board.dataset, own.board.split): describe_verdicts(
            own.evidence.scoring, own.evidence.layout, own.board.metric
        )
        for own in judgements
        if own.board.ranked
    }
    ranks = {
        ("", own.split): describe_rankings(own.standings, own.metric) for own in rankings if own.standings
    }
    return [" ".join(_merge(by_place)) for by_place in (verdicts, ranks) if by_place]


def _merge(by_place: Mapping[Place, Sequence[str]]) -> Iterator[str]:
    """Yield each sentence once, and say where it holds unless that is everywhere."""
    order: list[str] = []
    places: dict[str, list[Place]] = {}
    for place, sentences in by_place.items():
        # A new sentence goes before the one that follows it here.
        position = len(order)
        for sentence in reversed(sentences):
            if sentence in places:
                position = order.index(sentence)
            else:
                order.insert(position, sentence)
            places.setdefault(sentence, []).append(place)
    for sentence in order:
        where = _name_places(places[sentence], list(by_place))
        yield f"{where[0].upper()}{where[1:]}, {lower_first(sentence)}" if where else sentence


def _name_places(some: Sequence[Place], every: Sequence[Place]) -> str:
    if len(some) == len(every):
        return ""
    datasets, splits = (list(dict.fromkeys(names)) for names in zip(*some, strict=True))
    if sum(split in splits for _, split in every) == len(some):
        return f"under {join_names(splits, len(splits))}"
    if sum(dataset in datasets for dataset, _ in every) == len(some):
        return f"on {join_names(datasets, len(datasets))}"
    return " and ".join(
        f"on {join_names([dataset])} under {join_names([split for _, split in own], len(splits))}"
        for dataset, own in groupby(some, lambda place: place[0])
    )
