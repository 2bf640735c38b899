"""Ranks models over several datasets, as Demšar (2006) and Benavoli, Corani and Mangili (2016) advise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special, stats

from foldwise.analysis import inference
from foldwise.arrays import Floats
from foldwise.results.leaderboard import Leaderboard


@dataclass(frozen=True)
class Friedman:
    mean_ranks: Floats
    chi_square: float
    f: float  # Iman and Davenport's.
    p: float


def rank_models(boards: Sequence[Leaderboard]) -> list[dict[str, Any]]:
    """The boards of one split. Only a model with a score on every dataset can be ranked."""
    by_dataset = [{entry.name: merit for entry, merit in board.merits.items()} for board in boards]
    if (
        len(boards) < 2
        or len(names := [it for it in by_dataset[0] if all(it in own for own in by_dataset)]) < 2
    ):
        return []
    scores = np.array([[own[name] for name in names] for own in by_dataset])
    test = friedman(stats.rankdata(-scores, axis=1))
    tied = _tied(scores) if test.p < inference.ALPHA else ~np.eye(len(names), dtype=bool)
    return [
        {
            "dataset": None,
            "split": boards[0].split,
            "model": name,
            "metric": boards[0].metric,
            "datasets": len(boards),
            "mean_rank": float(test.mean_ranks[place]),
            "friedman_p": test.p,
            "critical_difference": critical_difference(len(names), len(boards)),
            "tied_with": [names[other] for other in np.flatnonzero(tied[place])],
        }
        for place, name in enumerate(names)
    ]


def friedman(ranks: Floats) -> Friedman:
    """Datasets × models, with no correction for ties."""
    datasets, models = ranks.shape
    means = ranks.mean(axis=0)
    chi_square = 12 * datasets / (models * (models + 1)) * float(((means - (models + 1) / 2) ** 2).sum())
    rest = datasets * (models - 1) - chi_square
    f = (datasets - 1) * chi_square / rest if rest > 1e-9 else math.inf
    # Where all datasets agree F is infinite, but such agreement has this chance.
    least = math.exp((1 - datasets) * math.lgamma(models + 1))
    p = float(special.fdtrc(models - 1, (models - 1) * (datasets - 1), f))
    return Friedman(means, chi_square, f, max(p, least))


@cache
def critical_difference(models: int, datasets: int) -> float:
    """Nemenyi's."""
    q = stats.studentized_range.ppf(1 - inference.ALPHA, models, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(models * (models + 1) / (6 * datasets)))


def _tied(scores: Floats) -> np.ndarray:
    models = scores.shape[1]
    p_values = [wilcoxon_p((scores[:, [it]] - scores[:, it + 1 :]).T.round(12)) for it in range(models - 1)]
    tied = np.zeros((models, models), dtype=bool)
    tied[np.triu_indices(models, 1)] = inference.holm(np.concatenate(p_values)) >= inference.ALPHA
    return tied | tied.T


def wilcoxon_p(differences: Floats) -> Floats:
    """Two-sided and exact, for each line. Zeros are dropped; a sum of tied ranks is rounded up."""
    counts = np.count_nonzero(differences, axis=1)
    ranks = stats.rankdata(np.abs(differences), axis=1) - (differences.shape[1] - counts)[:, None]
    smaller = np.minimum(*(ranks.sum(axis=1, where=side) for side in (differences > 0, differences < 0)))
    tails = [_rank_sum_tail(count)[math.ceil(it)] for count, it in zip(counts.tolist(), smaller, strict=True)]
    return np.minimum(2 * np.array(tails), 1)


@cache
def _rank_sum_tail(count: int) -> Floats:
    """The chance of each sum or less, when each of the ranks 1 to `count` is in it at the toss of a coin."""
    chances = np.ones(1)
    for rank in range(1, count + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return chances.cumsum()
