"""Ranks the models over all datasets, once for each split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.analysis.judging import Judgement
from foldwise.statistics.comparisons import is_error_size
from foldwise.statistics.rankings import Standings, critical_difference, rank_models


@dataclass(frozen=True)
class SplitRanking:
    """One split's leaderboards on several datasets."""

    judgements: Sequence[Judgement]
    names: Sequence[
        str
    ]  # The models that have a score on each, in the order of the spec. Never the baseline.

    @property
    def split(self) -> str:
        return self.judgements[0].board.split

    @property
    def metric(self) -> str:
        return self.judgements[0].board.metric

    @cached_property
    def standings(self) -> Standings | None:
        """The ranks and their tests, unless there is only one model."""
        if len(self.names) < 2:
            return None
        by_dataset = map(_list_merits, self.judgements)
        return rank_models(np.array([[merits[name] for name in self.names] for merits in by_dataset]))

    @property
    def leader(self) -> str:
        return self.names[int(self.standings.mean_ranks.argmin()) if self.standings else 0]

    def leader_beats(self, rival: str) -> bool:
        """Tell whether the tests tell the leader from a model."""
        if self.standings is None or rival not in self.names:
            return False
        return not self.standings.tied[self.names.index(self.leader), self.names.index(rival)]

    def list_items(self) -> Iterator[dict[str, Any]]:
        """Yield its items of the table `rankings`."""
        if (standings := self.standings) is None:
            return
        for index, (name, tied) in enumerate(zip(self.names, standings.tied, strict=True)):
            yield {
                "dataset": None,
                "split": self.split,
                "model": name,
                "metric": self.metric,
                "datasets": standings.datasets,
                "mean_rank": float(standings.mean_ranks[index]),
                "friedman_p": standings.friedman_p,
                "critical_difference": critical_difference(len(self.names), standings.datasets),
                "tied_with": [self.names[other] for other in np.flatnonzero(tied).tolist() if other != index],
            }


def _list_merits(judgement: Judgement) -> dict[str, float]:
    """Give each model's merit on a scale on which differences compare between datasets, whatever their units."""
    board = judgement.board
    merits = np.array(list(board.merits.values()))
    if is_error_size(board.metric):
        merits = -np.log(np.maximum(-merits / judgement.evidence.rounding(board.metric), 1))
    return {entry.name: merit for entry, merit in zip(board.merits, merits.tolist(), strict=True)}


def rank_over_datasets(judgements: Sequence[Judgement]) -> list[SplitRanking]:
    """Give a ranking for each split that has several datasets, and a model with a score on all of them."""
    by_split: dict[str, list[Judgement]] = {}
    for judgement in judgements:
        by_split.setdefault(judgement.board.split, []).append(judgement)
    rankings = []
    for own in by_split.values():
        everywhere = set.intersection(
            *({entry.name for entry in judgement.board.models} for judgement in own)
        )
        if len(own) > 1 and everywhere:
            names = [entry.name for entry in own[0].board.entries if entry.name in everywhere]
            rankings.append(SplitRanking(own, names))
    return rankings
