"""Ranks models over several datasets, as Demšar (2006) and Benavoli, Corani and Mangili (2016) advise."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from foldwise.arrays import Floats
from foldwise.statistics.significance import ALPHA, holm

# By the number of models: up to how many datasets Friedman's test is exact.
EXACT_UP_TO = {2: 100, 3: 30, 4: 12, 5: 6, 6: 3, 7: 2}
# Numbers that are closer than this share of the largest score differ by rounding alone.
_NOISE = 1e-11


@dataclass(frozen=True)
class Standings:
    datasets: int
    mean_ranks: Floats  # 1 is the best.
    friedman_p: float
    exact: bool  # Else `friedman_p` is by Iman and Davenport's F.
    p_adjusted: Floats  # Models × models: Wilcoxon's, by Holm.

    @property
    def tied(self) -> NDArray[np.bool_]:
        """Models × models: those that the tests cannot tell apart. A model is tied with itself."""
        return (self.p_adjusted >= ALPHA) | (self.friedman_p >= ALPHA)


def count_datasets_needed(models: int) -> int:
    """Count the datasets below which no pair can be told apart, even if all datasets agree."""
    return math.floor(math.log2(math.comb(models, 2) / ALPHA)) + 2


def find_cliques(tied: NDArray[np.bool_]) -> list[range]:
    """Find each longest run of two or more models that are all tied. `tied` has them in the order of their ranks."""
    cliques, end = [], 0
    for start in range(len(tied)):
        before = end = max(end, start + 1)
        while end < len(tied) and tied[end, start:end].all():
            end += 1
        if end > before:
            cliques.append(range(start, end))
    return cliques


def rank_models(merits: Floats) -> Standings:
    """Rank and test the columns of datasets × models: two or more of each, no baseline, and higher is better."""
    datasets, models = merits.shape
    noise = _NOISE * np.abs(merits).max()
    ranks, exact = _rank(-merits, noise), datasets <= EXACT_UP_TO.get(models, 0)
    first, second = np.triu_indices(models, 1)
    adjusted = np.ones((models, models))
    adjusted[first, second] = holm(wilcoxon_p((merits[:, first] - merits[:, second]).T, noise))
    p = exact_friedman_p(ranks) if exact else approximate_friedman_p(ranks)
    return Standings(datasets, ranks.mean(axis=0), p, exact, np.minimum(adjusted, adjusted.T))


def _rank(lines: Floats, noise: float) -> Floats:
    """Rank each line, from 1 for the lowest. Numbers within `noise` share their mean rank."""
    order = np.argsort(lines, axis=1)
    steps = (np.diff(np.take_along_axis(lines, order, 1), prepend=-np.inf) > noise).cumsum(axis=1)
    return stats.rankdata(np.take_along_axis(steps, order.argsort(axis=1), 1), axis=1)


def exact_friedman_p(ranks: Floats) -> float:
    """The chance of rank sums as uneven as these, if each dataset dealt its ranks to the models at random."""
    doubled, models = np.rint(2 * ranks).astype(np.int64), ranks.shape[1]
    sums, chances = np.zeros((1, models), dtype=np.int64), np.ones(1)
    digits = (2 * ranks.size + 1) ** np.arange(models)
    for line in doubled.tolist():
        deals = np.array(sorted(set(permutations(line))))
        # Which model has which sum does not matter, so sorted sums are merged.
        dealt = np.sort((sums[:, None] + deals).reshape(-1, models))
        _, kept, merged = np.unique(dealt @ digits, return_index=True, return_inverse=True)
        sums, chances = dealt[kept], np.bincount(merged, chances.repeat(len(deals))) / len(deals)
    return min(float(chances[(sums**2).sum(axis=1) >= (doubled.sum(axis=0) ** 2).sum()].sum()), 1.0)


def approximate_friedman_p(ranks: Floats) -> float:
    """Friedman's p-value by Iman and Davenport's F, with no correction for ties."""
    datasets, models = ranks.shape
    chi_square = 12 * datasets / (models + 1) * float(ranks.mean(axis=0).var())
    rest = datasets * (models - 1) - chi_square
    f = (datasets - 1) * chi_square / rest if rest > 1e-9 else math.inf
    # Where all datasets agree F is infinite, but such agreement has this chance.
    least = math.exp((1 - datasets) * math.lgamma(models + 1))
    return max(float(special.fdtrc(models - 1, (models - 1) * (datasets - 1), f)), least)


def wilcoxon_p(differences: Floats, noise: float = _NOISE) -> Floats:
    """Wilcoxon's p-value for each line: two-sided, and exact with ties. Zeros are dropped."""
    zero = np.abs(differences) <= noise
    ranks = _rank(np.abs(differences) * ~zero, noise) - zero.sum(axis=1, keepdims=True)
    doubled = np.rint(2 * ranks * ~zero).astype(np.intp)
    smaller = np.minimum((doubled * (differences > 0)).sum(axis=1), (doubled * (differences < 0)).sum(axis=1))
    lines = zip(np.sort(doubled).tolist(), smaller.tolist(), strict=True)
    return np.minimum([2 * _sum_tails(tuple(line))[total] for line, total in lines], 1)


@lru_cache(256)
def _sum_tails(ranks: tuple[int, ...]) -> Floats:
    """The chance of each sum or less, up to half of all, if each rank is in it at the toss of a coin."""
    chances = np.eye(1, sum(ranks) // 2 + 1)[0]
    for rank in filter(None, ranks):
        chances[rank:] += chances[:-rank]
        chances /= 2
    return chances.cumsum()


@cache
def critical_difference(models: int, datasets: int) -> float:
    """Nemenyi's critical difference, for papers that ask for it. Nothing is decided by it."""
    q = stats.studentized_range.ppf(1 - ALPHA, models, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(models * (models + 1) / (6 * datasets)))
