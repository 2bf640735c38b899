"""Scores models on redrawn test rows. All models share the draws, so their differences are paired.

A draw is a weight for each block of rows, so a model's counts in all draws are one matrix product. A block
is a row or a group. Past _MOST_BLOCKS they are dealt at random into that many, which keeps the variance of
their sums and bounds the work.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from foldwise.analysis.design import MethodInput
from foldwise.arrays import Codes, Floats, Records
from foldwise.catalog.metrics import METRICS, Counts, Metric, Ranking, is_share_of_rows, ratio
from foldwise.evaluation.tasks import Classification
from foldwise.results.leaderboard import Entry

DRAWS = 1000
_MOST_BLOCKS = 1000
_STEPS_OF_A_RANKING = 32

# The share of the rows that a draw takes, for an interval and for a comparison. Rows were predicted by models
# that another training part would change, so they are worth fewer than they number.
SHARES = {"holdout": (2 / 3, 2 / 3), "pooled": (1 / 3, 1 / 2)}


@dataclass(frozen=True)
class Draws:
    """One model's metrics in each draw; NaN where a draw leaves one undefined."""

    for_intervals: dict[str, Floats]
    for_comparisons: dict[str, Floats]
    right: NDArray[np.uint8]  # A bit for each held-out prediction.


@dataclass(frozen=True)
class Bootstrap:
    draws: list[Draws]  # Of each entry.
    units: int  # The distinct rows that were tested, or their groups.


def bootstrap(board: MethodInput) -> Bootstrap:
    wanted = [board.metric, *board.also_bootstrapped]
    first = board.entries[0].held_out()
    resampler = _Resampler(board, first)
    draws = [
        resampler.score(entry.held_out() if place else first, _defined(entry, wanted))
        for place, entry in enumerate(board.entries)
    ]
    return Bootstrap(draws, resampler.units)


def needs_bootstrap(board: MethodInput, metric: str) -> bool:
    """Wilson and McNemar serve for a share of independent rows."""
    return board.design.groups is not None or not is_share_of_rows(metric)


def _defined(entry: Entry, metrics: Sequence[str]) -> set[str]:
    return {name for name in metrics if entry.value(name) is not None}


class _Resampler:
    def __init__(self, board: MethodInput, repeats: Sequence[Records]) -> None:
        self._task = board.task
        random = np.random.default_rng(board.seed)
        rows, groups = np.concatenate([it["row"] for it in repeats]), board.design.groups
        distinct, units = np.unique(rows if groups is None else groups[rows], return_inverse=True)
        self.units = len(distinct)
        if self.units > _MOST_BLOCKS:
            units = (random.permutation(self.units) % _MOST_BLOCKS)[units]
        # All models were tested on the same rows in the same order.
        self._blocks = np.split(units, np.cumsum([len(it) for it in repeats[:-1]], dtype=np.intp))
        shares, blocks = dict.fromkeys(SHARES[board.design.kind]), min(self.units, _MOST_BLOCKS)
        self._weights = np.hstack([_weights(random, blocks, share) for share in shares])

    def score(self, repeats: Sequence[Records], metrics: set[str]) -> Draws:
        redrawn = [
            _Redrawn(records, blocks, self._weights, self._task)
            for records, blocks in zip(repeats, self._blocks, strict=True)
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = {name: _mean([it.score(METRICS[name]) for it in redrawn]) for name in metrics}
        return Draws(
            {name: line[:DRAWS] for name, line in means.items()},
            {name: line[-DRAWS:] for name, line in means.items()},
            np.packbits(np.concatenate([it["actual"] == it["predicted"] for it in repeats])),
        )


def _weights(random: np.random.Generator, blocks: int, share: float) -> NDArray[np.float32]:
    """Blocks × draws. Sums of small whole numbers are exact in 32 bits, and twice as quick."""
    drawn = random.integers(blocks, size=(max(round(blocks * share), 1), DRAWS), dtype=np.int32)
    drawn *= DRAWS
    drawn += np.arange(DRAWS, dtype=np.int32)
    return np.bincount(drawn.ravel(), minlength=blocks * DRAWS).reshape(blocks, DRAWS).astype(np.float32)


def _mean(lines: Sequence[Floats]) -> Floats:
    """Over the lines in which a draw is defined."""
    if len(lines) == 1:
        return lines[0]
    return ratio(np.nansum(lines, axis=0), (~np.isnan(lines)).sum(axis=0), np.nan)


@dataclass(frozen=True)
class _Redrawn:
    """One repeat of one model."""

    records: Records
    blocks: Codes
    weights: NDArray[np.float32]
    task: Classification

    def score(self, metric: Metric) -> Floats:
        by_need: dict[str, Callable[[Metric], Floats]] = {
            "counts": lambda it: it.compute(self._counts),
            "ranking": self._mean_over_classes,
            "probabilities": lambda it: self._mean_over_rows(
                it.compute(self.records["actual"], self.records["scores"])
            ),
        }
        return by_need[metric.needs](metric)

    def _tally(self, codes: Codes, size: int) -> Floats:
        """How many rows of each code every draw holds: size × draws."""
        blocks = len(self.weights)
        by_block = np.bincount(codes * blocks + self.blocks, minlength=size * blocks).reshape(size, blocks)
        return (by_block.astype(np.float32) @ self.weights).astype(np.float64)

    @cached_property
    def _counts(self) -> Counts:
        actual, predicted, size = self.records["actual"], self.records["predicted"], len(self.task.classes)
        by_actual = self._tally(actual + size * (actual != predicted), 2 * size)
        hits, missed = by_actual[:size], by_actual[size:]
        costs = self.task.cost_matrix()
        cost = None if costs is None else self._sum_over_rows(costs[actual, predicted])
        return Counts(hits.T, (hits + missed).T, self._tally(predicted, size).T, self.task.positive, cost)

    def _sum_over_rows(self, values: Floats | None) -> Floats:
        return np.bincount(self.blocks, values, len(self.weights)).astype(np.float64) @ self.weights

    def _mean_over_rows(self, values: Floats) -> Floats:
        return self._sum_over_rows(values) / self._sum_over_rows(None)

    def _mean_over_classes(self, metric: Metric) -> Floats:
        positive = self.task.positive
        ranked = np.unique(self.records["actual"]).tolist() if positive is None else [positive]
        return _mean([self._one_against_rest(metric, code) for code in ranked])

    def _one_against_rest(self, metric: Metric, code: int) -> Floats:
        """Scores are cut into steps, and the draws are shifted by what that does to the whole test part."""
        assert metric.of_many
        members, falling = self.records["actual"] == code, -self.records["scores"][:, code]
        if members.all() or not members.any():
            return np.full(self.weights.shape[1], np.nan)
        edges = np.unique(np.concatenate([_spaced(falling[members]), _spaced(falling[~members])]))
        size, fine = len(edges), np.unique(falling, return_inverse=True)[1]
        codes = edges.searchsorted(falling) + size * ~members
        exact, stepped = (
            metric.of_many(_ranking(np.bincount(it, minlength=2 * steps).astype(np.float64)))
            for it, steps in ((fine + len(fine) * ~members, len(fine)), (codes, size))
        )
        return metric.of_many(_ranking(self._tally(codes, 2 * size))) + (exact - stepped)


def _spaced(values: Floats) -> Floats:
    places = np.linspace(0, len(values) - 1, min(len(values), _STEPS_OF_A_RANKING)).round().astype(np.intp)
    return np.sort(values)[places]


def _ranking(by_step: Floats) -> Ranking:
    """From the members in each step, followed by the others in each."""
    steps = len(by_step) // 2
    return Ranking(by_step[:steps].cumsum(axis=0), by_step[steps:].cumsum(axis=0))
