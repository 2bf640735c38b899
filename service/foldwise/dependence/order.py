"""Finds an order: a date whose neighbouring rows recognise each other by the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Codes
from foldwise.dependence.dependence import Dependence
from foldwise.dependence.points import SAMPLED_ROWS, Points, measure_distances
from foldwise.dependence.skill import FEWEST_RECOGNISED, measure_skill
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.likeness import compare_targets
from foldwise.ingest.description import Column

_STRETCHES = 20
_MOST_DATES = 5
_TIMES_CHANCE = 3


@dataclass(frozen=True)
class Timeline:
    column: str
    moments: Codes  # For each row, the rank of its date.
    stretches: Codes  # For each row, which twentieth of the time it lies in.
    sample: Codes  # An unbroken run of rows from each stretch, in the order of time.

    def judge(self, rows: Rows, points: Points, barred: Sequence[Codes]) -> Dependence | None:
        """Give the dependence between rows close in time, if they recognise each other and that adds skill."""
        # Shuffled, so that of equally near rows the earliest is not always taken.
        places = np.random.default_rng(0).permutation(len(self.sample)).astype(np.int16)
        sample = self.sample[places]
        axes, moments = points.take(sample, without=self.column), self.moments[sample]
        if not len(axes):
            return None
        is_close = np.abs(places[:, None] - places) <= len(sample) // _STRETCHES // 2
        is_close |= moments[:, None] == moments
        distances = measure_distances(axes, len(sample), [codes[sample] for codes in barred])
        recognised = float(is_close[np.arange(len(sample)), distances.argmin(axis=1)].mean())
        if recognised < max(FEWEST_RECOGNISED, _TIMES_CHANCE * is_close.mean()):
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


def list_timelines(rows: Rows, columns: Sequence[Column]) -> Iterator[Timeline]:
    dates = [column for column in columns if column.type == "date" and column.distinct >= _STRETCHES]
    for column in [date for date in dates if date.missing < rows.source.description.rows / 10][:_MOST_DATES]:
        moments = rows.column(column.name).codes
        # Rows of one date are shuffled, since a file's order within it is no time.
        order = np.random.default_rng(0).permutation(len(rows))
        order = order[np.argsort(moments[order], kind="stable")]
        runs = np.array_split(order, _STRETCHES)
        stretches = np.empty(len(rows), dtype=np.int64)
        stretches[order] = np.repeat(np.arange(_STRETCHES), [len(run) for run in runs])
        sample = np.concatenate([run[: SAMPLED_ROWS // _STRETCHES] for run in runs])
        yield Timeline(column.name, moments, stretches, sample)
