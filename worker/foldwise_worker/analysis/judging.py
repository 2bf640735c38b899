"""A board with its intervals and comparisons: what findings and the conclusion are read from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Codes
from foldwise.spec.comparisons import BETTER, UNCLEAR, VERDICTS, WORSE
from foldwise_worker.analysis.board import Board
from foldwise_worker.analysis.bootstrap import bootstrap
from foldwise_worker.analysis.comparisons import Comparisons, compare
from foldwise_worker.analysis.intervals import Intervals, intervals_of


@dataclass(frozen=True)
class Judged:
    board: Board
    intervals: list[Intervals]  # Of each entry.
    comparisons: Comparisons

    def verdict(self, place: int, other: int) -> str:
        return VERDICTS[self._verdicts[place, other]]

    def stands_clear(self, place: int, other: int) -> bool:
        """Its whole interval is better than the other's, which a test on few folds or many pairs may not show."""
        own, others = (self.intervals[it].get(self.board.metric) for it in (place, other))
        if own is None or others is None:
            return False
        return own[0] > others[1] if self.board.sign > 0 else own[1] < others[0]

    @cached_property
    def _verdicts(self) -> Codes:
        pairs, size = self.comparisons.pairs, len(self.board.entries)
        verdicts, own = np.full((size, size), UNCLEAR, dtype=np.int8), pairs["verdict"]
        verdicts[pairs["model"], pairs["other"]] = own
        verdicts[pairs["other"], pairs["model"]] = np.where(
            own == BETTER, WORSE, np.where(own == WORSE, BETTER, own)
        )
        return verdicts


def judge_board(board: Board) -> Judged:
    draws = None if board.design.kind == "folds" else bootstrap(board)
    return Judged(board, intervals_of(board, draws), compare(board, draws))
