"""Finds an order: a date whose neighbouring rows recognise each other by the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes
from foldwise.dependence.dependence import Dependence
from foldwise.dependence.panels import pick_series
from foldwise.dependence.points import SAMPLED_ROWS, Points, measure_distances
from foldwise.dependence.skill import FEWEST_RECOGNISED, measure_skill
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.likeness import compare_targets
from foldwise.ingest.description import Column

_STRETCHES = 20
_MOST_DATES = 5
_TIMES_CHANCE = 3
_FEWEST_PANEL_DATES = 8
_FEWEST_UNITS = 4


@dataclass(frozen=True)
class Runs:
    """An unbroken run of rows from each stretch of time."""

    rows: Codes  # In the order of time.
    reach: int  # Rows are close if they are at most this many dates apart, wherever they stand in a run.


@dataclass(frozen=True)
class Timeline:
    column: str
    moments: Codes  # For each row, the rank of its date.
    stretches: Codes  # For each row, which twentieth of the time it lies in.
    samples: Sequence[Runs]

    @property
    def sample(self) -> Codes:
        return np.concatenate([runs.rows for runs in self.samples])

    def judge(self, rows: Rows, points: Points, barred: Sequence[Codes]) -> Dependence | None:
        """Give the dependence between rows close in time, if they recognise each other and that adds skill."""
        found = filter(None, (self._judge_runs(runs, rows, points, barred) for runs in self.samples))
        return max(found, key=lambda each: (each.is_certain, each.skill.loss), default=None)

    def _judge_runs(
        self, runs: Runs, rows: Rows, points: Points, barred: Sequence[Codes]
    ) -> Dependence | None:
        # Shuffled, so that of equally near rows the earliest is not always taken.
        places = np.random.default_rng(0).permutation(len(runs.rows)).astype(np.int16)
        sample = runs.rows[places]
        axes, moments = points.take(sample, without=self.column), self.moments[sample]
        if not len(axes):
            return None
        is_close = np.abs(places[:, None] - places) <= len(sample) // _STRETCHES // 2
        is_close |= np.abs(moments[:, None] - moments) <= runs.reach
        distances = measure_distances(axes, len(sample), [codes[sample] for codes in barred])
        recognised = float(is_close[np.arange(len(sample)), distances.argmin(axis=1)].mean())
        if not _is_above_chance(recognised, float(is_close.mean())):
            return None
        skill = measure_skill(distances, is_close, compare_targets(rows.y[sample]), self.stretches[sample])
        if not skill.seems_lower():
            return None
        return Dependence(
            self.stretches,
            recognised,
            skill,
            skill.is_clearly_lower(),
            order_by=self.column,
            moments=self.moments,
        )


def _is_above_chance(recognised: float, chance: float) -> bool:
    # Among a few dates, chance alone gives a third, and three times that is out of reach.
    is_far_above = recognised >= _TIMES_CHANCE * chance or recognised - chance >= FEWEST_RECOGNISED
    return recognised >= FEWEST_RECOGNISED and is_far_above


def list_timelines(rows: Rows, columns: Sequence[Column], labels: Sequence[Codes]) -> Iterator[Timeline]:
    """Yield the dates that may be an order. `labels` are the columns that may name a panel's units."""
    dates = [column for column in columns if column.type == "date" and column.distinct >= _FEWEST_PANEL_DATES]
    # Dates of few values can only be a panel's, and must not take the others' places.
    dates.sort(key=lambda column: column.distinct < _STRETCHES)
    for column in [date for date in dates if date.missing < rows.source.description.rows / 10][:_MOST_DATES]:
        moments = rows.column(column.name).codes
        # Rows of one date are shuffled, since a file's order within it is no time.
        order = np.random.default_rng(0).permutation(len(rows))
        order = order[np.argsort(moments[order], kind="stable")]
        sizes = [len(stretch) for stretch in np.array_split(order, _STRETCHES)]
        stretches = np.empty(len(rows), dtype=np.int64)
        stretches[order] = np.repeat(np.arange(_STRETCHES), sizes)
        samples = [Runs(_take_runs(order), reach=0)] if column.distinct >= _STRETCHES else []
        # In a wide panel such a run lies within one date, where no row meets its unit's row of the day before.
        if _FEWEST_PANEL_DATES <= np.count_nonzero(np.diff(moments[order])) + 1 <= len(rows) / _FEWEST_UNITS:
            samples.append(Runs(_take_runs(pick_series(moments, labels)), reach=1))
        if samples:
            yield Timeline(column.name, moments, stretches, samples)


def _take_runs(order: Codes) -> Codes:
    return np.concatenate([run[: SAMPLED_ROWS // _STRETCHES] for run in np.array_split(order, _STRETCHES)])
