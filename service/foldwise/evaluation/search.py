"""A search decides which candidates are tried on which inner folds, and which one wins.

It asks in rounds, and each round is a pure function of the stored trials of the earlier ones. So any worker can
take any step, also after a crash.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from foldwise.catalog.metrics import METRICS
from foldwise.evaluation.scores import first_best
from foldwise.spec.base import StrictModel
from foldwise.spec.splits import AnyRule

Bundle = list[int]  # The positions of candidates that share work, and so are tried in one step.
# Gives each candidate's score on the trials so far, or None if it has none.
ScoreSoFar = Callable[[], Sequence[float | None]]

_MOST_ROUNDS = 10


@dataclass(frozen=True)
class TrialRequest:
    """One step of a search: the candidates to try on one inner fold."""

    fold: int  # The position of an inner fold.
    bundle: Bundle


@dataclass(frozen=True)
class Trial:
    """What came of one request, as the table `trials` holds it."""

    scores: dict[str, Any]
    packed: bytes | None = None


class Search(StrictModel, ABC):
    kind: str
    split: AnyRule  # Divides each training part into inner folds.
    metric: str

    @abstractmethod
    def round_sizes(self, folds: int, bundles: Sequence[Bundle]) -> list[int]:
        """The most requests that each round can have."""

    @abstractmethod
    def count_fits(self, folds: int, candidates: int) -> int: ...

    @abstractmethod
    def ask(
        self, trials: Sequence[Trial], folds: int, bundles: Sequence[Bundle], scores: ScoreSoFar
    ) -> list[TrialRequest]:
        """The requests of the round that follows `trials`, or none once the search is over."""

    def choose(self, scores: Sequence[float | None]) -> int | None:
        """The position of the winner, from the score of each candidate that was tried on all inner folds."""
        return first_best(scores, self.metric)


class GridSearch(Search):
    """Tries every candidate on every inner fold, in one round."""

    kind: Literal["grid"] = "grid"

    def round_sizes(self, folds: int, bundles: Sequence[Bundle]) -> list[int]:
        return [folds * len(bundles)]

    def count_fits(self, folds: int, candidates: int) -> int:
        return folds * candidates

    def ask(
        self, trials: Sequence[Trial], folds: int, bundles: Sequence[Bundle], scores: ScoreSoFar
    ) -> list[TrialRequest]:
        return [] if trials else [TrialRequest(fold, bundle) for fold in range(folds) for bundle in bundles]


class HalvingSearch(Search):
    """Tries the candidates on one inner fold after another, and keeps the best third after each. Two always stay.

    Beyond ten inner folds, a round takes every tenth of them.
    """

    kind: Literal["halving"] = "halving"

    def round_sizes(self, folds: int, bundles: Sequence[Bundle]) -> list[int]:
        rounds, candidates = _divide_folds(folds), sum(map(len, bundles))
        return [
            len(rounds[0]) * min(len(bundles), _count_kept(candidates, done)) for done in range(len(rounds))
        ]

    def count_fits(self, folds: int, candidates: int) -> int:
        return sum(len(own) * _count_kept(candidates, done) for done, own in enumerate(_divide_folds(folds)))

    def ask(
        self, trials: Sequence[Trial], folds: int, bundles: Sequence[Bundle], scores: ScoreSoFar
    ) -> list[TrialRequest]:
        rounds, tried = _divide_folds(folds), {trial.scores.get("fold") for trial in trials}
        done = sum(own[0] in tried for own in rounds)
        if done == len(rounds):
            return []
        if done:
            latest = rounds[done - 1][0]
            running = {
                candidate
                for trial in trials
                if trial.scores.get("fold") == latest
                for candidate in trial.scores["candidates"]
            }
            kept = set(self._rank(running, scores())[: _count_kept(sum(map(len, bundles)), done)])
            bundles = [own for bundle in bundles if (own := [member for member in bundle if member in kept])]
        return [TrialRequest(fold, bundle) for fold in rounds[done] for bundle in bundles]

    def _rank(self, candidates: set[int], scores: Sequence[float | None]) -> list[int]:
        """The candidates, the best first. Equal ones keep the grid's order."""
        sign = METRICS[self.metric].sign
        losses = [math.inf if score is None else -sign * score for score in scores]
        return sorted(candidates, key=lambda candidate: (losses[candidate], candidate))


def _divide_folds(folds: int) -> list[range]:
    """The inner folds of each round of halving."""
    rounds = min(folds, _MOST_ROUNDS)
    return [range(first, folds, rounds) for first in range(rounds)]


def _count_kept(candidates: int, rounds_done: int) -> int:
    return max(min(candidates, 2), math.ceil(candidates / 3**rounds_done))


SEARCHES: dict[str, type[GridSearch | HalvingSearch]] = {"grid": GridSearch, "halving": HalvingSearch}
AnySearch = Annotated[GridSearch | HalvingSearch, Field(discriminator="kind")]
