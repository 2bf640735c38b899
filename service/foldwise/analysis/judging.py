"""A leaderboard with its intervals and comparisons: what findings and the conclusion are read from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Codes
from foldwise.evaluation.tasks import AnyTask
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.spec.comparisons import BETTER, VERDICTS, WORSE, Doubt
from foldwise.statistics.comparisons import Comparisons, compare_pairs, find_negligible, is_error_size
from foldwise.statistics.design import Design
from foldwise.statistics.errors import beats_chance, has_overall_skill
from foldwise.statistics.evidence import Evidence, HeldOutModel, gather
from foldwise.statistics.influence import Scoring, read_weights
from foldwise.statistics.intervals import bound_scores

if TYPE_CHECKING:
    from foldwise.evaluation.data.rows import Rows

# Low, high and the method's name, by metric.
Bounds = dict[str, tuple[float, float, str]]
# Gives the rows on which an entry was fitted and tested.
ReadRows = Callable[[Entry], "Rows"]


@dataclass(frozen=True)
class Lead:
    """By how much one model is better than another, whichever way the metric runs."""

    size: float
    interval: tuple[float, float] | None
    verdict: str
    doubt: Doubt


@dataclass(frozen=True)
class Judgement:
    """The evidence and the comparisons know an entry by its index among the finished."""

    board: Leaderboard
    design: Design
    evidence: Evidence
    comparisons: Comparisons

    @cached_property
    def intervals(self) -> dict[Entry, Bounds]:
        found: dict[Entry, Bounds] = {entry: {} for entry in self.board.finished}
        for metric in self.board.metrics:
            ends = bound_scores(self.evidence, metric)
            for bounds, low, high in zip(found.values(), ends.low.tolist(), ends.high.tolist(), strict=True):
                if low <= high:
                    bounds[metric] = low, high, ends.method
        return found

    def interval(self, entry: Entry) -> tuple[float, float] | None:
        """Give the 95% interval of an entry's score, if it has one."""
        found = self.intervals[entry].get(self.board.metric)
        return found[:2] if found else None

    def bound_leader(self) -> tuple[float, float] | None:
        """Give the best model's interval, which allows for its having been picked as the best."""
        leader, baseline = self.board.models[0], self.board.baseline
        if self.interval(leader) is None:
            return None
        index = self._indices[leader]
        contenders = self.comparisons.count_contenders(index, self._indices[baseline] if baseline else None)
        ends = bound_scores(self.evidence, self.board.metric, contenders)
        return float(ends.low[index]), float(ends.high[index])

    def verdict(self, entry: Entry, other: Entry) -> str:
        return "equivalent" if entry is other else self.lead(entry, other).verdict

    def lead(self, entry: Entry, other: Entry) -> Lead:
        """Give the comparison of two entries that have a score, from the side of the first."""
        first, second = self._indices[entry], self._indices[other]
        pair, columns = self._pairs[first, second], self.comparisons.columns
        sign, verdict = self.board.sign, int(columns["verdict"][pair])
        if first > second:
            sign, verdict = -sign, {BETTER: WORSE, WORSE: BETTER}.get(verdict, verdict)
        size, *ends = (sign * float(columns[name][pair]) for name in ("difference", "low", "high"))
        doubt = Doubt(columns["doubt"][pair])
        return Lead(
            size, None if doubt == Doubt.UNTESTABLE else (min(ends), max(ends)), VERDICTS[verdict], doubt
        )

    def stands_clear(self, entry: Entry, other: Entry) -> bool:
        """Tell whether its whole interval is better, which a test that is adjusted for many pairs may not show."""
        own, others = self.interval(entry), self.interval(other)
        if own is None or others is None:
            return False
        return own[0] > others[1] if self.board.sign > 0 else own[1] < others[0]

    def beats_chance(self, entry: Entry) -> bool:
        return bool(self._beat_chance[self._indices[entry]])

    def has_overall_skill(self, entry: Entry) -> bool:
        """Tell whether it plainly learns a target of many classes, which a tiny class can hide in the metric."""
        return bool(has_overall_skill(self.evidence)[self._indices[entry]])

    @property
    def negligible(self) -> float:
        """The largest difference from the best score that is of no practical interest."""
        best = np.array([self.board.ranked[0].score["value"]])
        return float(find_negligible(self.evidence, self.board.metric, best)[0])

    @cached_property
    def scale(self) -> float:
        """The size of the metric's unit: the best constant's error in a regression, the dearest cost, or else 1."""
        if not is_error_size(self.board.metric):
            return self.evidence.scoring.scale(self.board.metric)
        records, measure = self.board.finished[0].held_out()[0], self.board.measure
        actual, weights = records["actual"], read_weights(records)
        if measure.best_constant == "mean":
            constant = np.average(actual, weights=weights)
        else:
            constant = np.quantile(actual, 0.5, method="inverted_cdf", weights=weights)
        return float(measure.compute(actual, np.full(len(actual), constant), weights))

    @property
    def tested(self) -> Codes:
        """The distinct tested rows of each class. A regression has one count."""
        tested = self.evidence.layout.tested
        return np.pad(tested, (0, max(self.evidence.scoring.classes - len(tested), 0)))

    @cached_property
    def _beat_chance(self) -> NDArray[np.bool_]:
        return beats_chance(self.evidence, self.board.metric)

    @cached_property
    def _indices(self) -> dict[Entry, int]:
        return {entry: index for index, entry in enumerate(self.board.finished)}

    @cached_property
    def _pairs(self) -> Codes:
        """Entries × entries: where their comparison is in the columns."""
        model, other = self.comparisons.columns["model"], self.comparisons.columns["other"]
        pairs = np.full((len(self._indices),) * 2, len(model), dtype=np.int32)
        pairs[model, other] = pairs[other, model] = np.arange(len(model))
        return pairs


def judge(board: Leaderboard, design: Design) -> Judgement:
    """Work out the intervals and comparisons of a leaderboard on which some model has finished."""
    models = [
        HeldOutModel({metric: entry.value(metric) for metric in board.metrics}, entry.held_out)
        for entry in board.finished
    ]
    evidence = gather(models, make_scoring(board.task), design, [board.metric])
    by_fold = np.array([entry.by_fold for entry in board.finished]) if design.folds > 1 else None
    return Judgement(board, design, evidence, compare_pairs(evidence, board.metric, by_fold))


def make_scoring(task: AnyTask) -> Scoring:
    return Scoring(len(task.classes), task.positive, task.cost_matrix())


def read_design(board: Leaderboard, read_rows: ReadRows) -> Design:
    """Give a leaderboard's design. Its table is read only for its groups or its time order."""
    first = board.finished[0]
    totals, job, groups, times = first.fold_totals, first.job, None, None
    is_in_time = job.split.kind == "time_series"
    if job.data.group or is_in_time:
        rows = read_rows(first)
        groups = None if rows.groups is None else rows.index_by_number(rows.groups.codes)
        times = rows.index_by_number(rows.moments) if is_in_time else None
    return Design(
        totals.folds, int(totals.tested) / int(totals.trained), job.basis == "pooled", groups, times
    )
