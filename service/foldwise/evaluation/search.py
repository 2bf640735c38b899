"""A search decides which candidates are tried on which inner folds, and which one wins.

It asks in rounds, and each round is a pure function of the stored trials of the earlier ones. So any worker can
take any step, also after a crash.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from foldwise.evaluation.scores import first_best
from foldwise.spec.base import StrictModel
from foldwise.spec.splits import AnyRule

Bundle = list[int]  # The positions of candidates that share work, and so are tried in one step.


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
    def ask(self, trials: Sequence[Trial], folds: int, bundles: Sequence[Bundle]) -> list[TrialRequest]:
        """The requests of the round that follows `trials`, or none once the search is over."""

    def choose(self, scores: Sequence[float | None]) -> int | None:
        """The position of the winner, from each candidate's score on the inner folds."""
        return first_best(scores, self.metric)


class GridSearch(Search):
    """Tries every candidate on every inner fold, in one round."""

    kind: Literal["grid"] = "grid"

    def round_sizes(self, folds: int, bundles: Sequence[Bundle]) -> list[int]:
        return [folds * len(bundles)]

    def count_fits(self, folds: int, candidates: int) -> int:
        return folds * candidates

    def ask(self, trials: Sequence[Trial], folds: int, bundles: Sequence[Bundle]) -> list[TrialRequest]:
        return [] if trials else [TrialRequest(fold, bundle) for fold in range(folds) for bundle in bundles]


AnySearch = GridSearch
