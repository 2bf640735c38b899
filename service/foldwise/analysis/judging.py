"""A leaderboard with its intervals and comparisons: what findings and the conclusion are read from."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from foldwise.analysis import chance
from foldwise.analysis.bootstrap import bootstrap
from foldwise.analysis.comparisons import NEGLIGIBLE, Comparisons, compare
from foldwise.analysis.design import Design, MethodInput
from foldwise.analysis.intervals import Intervals, intervals_of
from foldwise.arrays import Codes
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.spec.comparisons import BETTER, UNCLEAR, VERDICTS, WORSE


@dataclass(frozen=True)
class Judgement:
    board: Leaderboard
    design: Design
    intervals: dict[Entry, Intervals]  # Of each finished entry.
    comparisons: Comparisons  # With entries by their index among the finished.
    scale: float  # What one wrong row weighs.
    negligible: ClassVar[float] = NEGLIGIBLE

    def interval(self, entry: Entry) -> tuple[float, float] | None:
        """Give the 95% interval of an entry's score, if it has one."""
        found = self.intervals[entry].get(self.board.metric)
        return found[:2] if found else None

    def verdict(self, entry: Entry, other: Entry) -> str:
        return VERDICTS[self._verdicts[self._indices[entry], self._indices[other]]]

    def stands_clear(self, entry: Entry, other: Entry) -> bool:
        """Tell whether its whole interval is better, which a test on few folds or many pairs may not show."""
        own, others = self.interval(entry), self.interval(other)
        if own is None or others is None:
            return False
        return own[0] > others[1] if self.board.sign > 0 else own[1] < others[0]

    def beats_chance(self, entry: Entry) -> bool:
        return chance.beats_chance(self.design, entry, self.board.measure.needs)

    @cached_property
    def _indices(self) -> dict[Entry, int]:
        return {entry: index for index, entry in enumerate(self.board.finished)}

    @cached_property
    def _verdicts(self) -> Codes:
        pairs, size = self.comparisons.pairs, len(self.board.finished)
        verdicts, own = np.full((size, size), UNCLEAR, dtype=np.int8), pairs["verdict"]
        verdicts[pairs["model"], pairs["other"]] = own
        verdicts[pairs["other"], pairs["model"]] = np.where(
            own == BETTER, WORSE, np.where(own == WORSE, BETTER, own)
        )
        return verdicts


def judge(board: Leaderboard, design: Design) -> Judgement:
    """Work out the intervals and comparisons of a leaderboard on which some model has finished."""
    spec = board.experiment.spec
    required = [line["metric"] for line in spec["require"]]
    given = MethodInput(
        design, board.task, board.metrics, board.metric, spec["seed"], board.finished, required
    )
    draws = None if design.kind == "folds" else bootstrap(given)
    intervals = dict(zip(board.finished, intervals_of(given, draws), strict=True))
    return Judgement(board, design, intervals, compare(given, draws), given.scale)
