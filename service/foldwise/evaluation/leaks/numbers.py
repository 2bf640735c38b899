"""How well a column gives a number. Only the target's ranks are read, so its unit does not matter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Codes, Floats, rank
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.leaks.probe import FEWEST_ROWS, RESTATES, Flags, Lines, Skills, correlate_with_first
from foldwise.evaluation.likeness import NumberLikeness, measure_chance_gap

_SAMPLED_ROWS = 1000
_FEWEST_UNUSUAL = 10  # Rows without the target's commonest value.
_MONOTONE = 0.98  # A correlation of ranks.
_MOSTLY_NEW = 0.8  # With more values for each row, few test rows meet their category in training.
_FEWEST_FILLED = 50
_MANY_USUAL = 0.2  # A share of the sample.
_FEWEST_BANDS = 3
_FEWEST_ROWS_A_BAND = 5


@dataclass(frozen=True)
class NumberProbe:
    sample: Codes
    target: NumberLikeness  # Of the sample.
    groups: Codes  # Of the sample. Without a `group`, each row is its own.
    rows: int  # In use.

    def measure(self, lines: Lines) -> Skills:
        """Measure each column on all rows and, if it has gaps, on the rows where it is filled in."""
        skills, promising = self._measure_in_order(lines)
        for position in np.flatnonzero(promising).tolist():
            filled = ~np.isnan(lines.values[position])
            if np.count_nonzero(~self._is_usual[filled]) < max(
                _FEWEST_FILLED, np.count_nonzero(~self._is_usual) / 4
            ):
                continue
            target, only = NumberLikeness(self.target.numbers[filled]), slice(position, position + 1)
            if np.ptp(target.numbers):
                probe = NumberProbe(self.sample[filled], target, self.groups[filled], self.rows)
                line = Lines(lines.values[only, filled], lines.distinct[only], lines.are_categories[only])
                own, _ = probe._measure_in_order(line)
                skills.values[position] = max(skills.values[position], own.values[0])
                skills.restate[position] |= own.restate[0]
        return Skills(skills.values, skills.restate | self._mark_usual_rows(lines.values))

    @cached_property
    def _is_usual(self) -> Flags:
        """Which rows have the commonest target."""
        values, sizes = np.unique(self.target.numbers, return_counts=True)
        return np.asarray(self.target.numbers == values[sizes.argmax()])

    def _mark_usual_rows(self, values: Floats) -> Flags:
        """Tell which columns have one value in just the rows with the commonest target, such as a claim of 0."""
        usual = self._is_usual
        if usual.mean() < _MANY_USUAL or len(np.unique(self.groups[usual])) < FEWEST_ROWS:
            return np.zeros(len(values), dtype=bool)
        middle = np.sort(values[:, usual], axis=1)[:, [usual.sum() // 2]]
        is_wrong = _differ(values, middle) == usual
        return np.asarray(is_wrong[:, usual].mean(axis=1) + is_wrong[:, ~usual].mean(axis=1) <= 1 - RESTATES)

    def _measure_in_order(self, lines: Lines) -> tuple[Skills, Flags]:
        """Measure how much nearer than by chance the next row's target is, in a column's order (Chatterjee, 2021).

        The flags tell which columns have gaps, and do well between them.
        """
        order = np.argsort(lines.values, axis=1, kind="stable")
        ordered = np.take_along_axis(lines.values, order, axis=1)
        is_tied = ~_differ(ordered[:, 1:], ordered[:, :-1])
        gaps = self.target.measure_gaps(order[:, 1:], order[:, :-1])
        # A split keeps a group's rows together, so what they tell of each other is no leak.
        counts = self.groups[order[:, 1:]] != self.groups[order[:, :-1]]
        # The step from one category to the next is arbitrary.
        is_label = np.array(lines.are_categories) & (np.array(lines.distinct) <= _MOSTLY_NEW * self.rows)
        counts &= is_tied | ~is_label[:, None]
        pairs, chance = counts.sum(axis=1), measure_chance_gap(self.target)
        mean = (gaps * counts).sum(axis=1) / np.maximum(pairs, 1)
        # Even in the target's own order, the steps add up to its range.
        least = np.where(is_label, 0, np.ptp(self.target.values) / np.maximum(pairs, FEWEST_ROWS - 1))
        skills = np.where(pairs >= FEWEST_ROWS - 1, (chance - mean) / (chance - least), 0)
        restate = skills >= RESTATES
        for position in np.flatnonzero(restate & ~is_label):
            restate[position] = self._is_monotone(lines.values[position])
        filled = counts & ~np.isnan(ordered[:, 1:])
        promising = np.isnan(ordered[:, -1]) & ((gaps * filled).sum(axis=1) < chance * filled.sum(axis=1) / 3)
        return Skills(skills, restate | self._cut_into_bands(lines.values, is_tied)), promising

    def find_twins(self, lines: Lines) -> Flags:
        target, ranks = _centre(self.target.values), np.array([_centre(rank(line)) for line in lines.values])
        return correlate_with_first(ranks - np.outer(ranks @ target, target))

    def _is_monotone(self, line: Floats) -> bool:
        return bool(abs(_centre(rank(line)) @ _centre(self.target.values)) >= _MONOTONE)

    def _cut_into_bands(self, values: Floats, is_tied: Flags) -> Flags:
        """Tell which columns give each range of the target a value of its own, as a price band does."""
        by_target = values[:, np.argsort(self.target.values, kind="stable")]
        bands = 1 + (~is_tied).sum(axis=1)
        are_ranges = 1 + _differ(by_target[:, 1:], by_target[:, :-1]).sum(axis=1) == bands
        # The rows of one group, or with one target, could fall into a range by sharing it.
        cases = min(len(np.unique(self.groups)), len(np.unique(self.target.values)))
        are_ranges &= (bands >= _FEWEST_BANDS) & (bands * _FEWEST_ROWS_A_BAND <= cases)
        for position in np.flatnonzero(are_ranges):
            largest = np.unique(values[position], return_counts=True)[1].max()
            are_ranges[position] = len(self.sample) - largest >= FEWEST_ROWS
        return are_ranges


def sample_numbers(rows: Rows, random: np.random.Generator) -> NumberProbe | None:
    """Draw rows, of which half at most have the commonest target, as the zeros of a table of claims do."""
    values, sizes = np.unique(rows.y, return_counts=True)
    if len(rows) < FEWEST_ROWS or len(rows) - sizes.max() < _FEWEST_UNUSUAL:
        return None
    order = random.permutation(len(rows))
    is_usual = rows.y[order] == values[sizes.argmax()]
    unusual = np.flatnonzero(~is_usual)[:_SAMPLED_ROWS]
    in_proportion = len(unusual) * sizes.max() // (len(rows) - sizes.max())
    usual = np.flatnonzero(is_usual)[: min(in_proportion, len(unusual))]
    sample = random.permutation(order[np.concatenate((usual, unusual))])
    groups = sample if rows.groups is None else rows.groups.codes[sample]
    return NumberProbe(sample, NumberLikeness(rows.y[sample]), groups, len(rows))


def _differ(first: Floats, second: Floats) -> Flags:
    """A gap counts as a value."""
    return (first != second) & ~(np.isnan(first) & np.isnan(second))


def _centre(line: Floats) -> Floats:
    """Give the line with a mean of 0 and a length of 1."""
    line = line - line.mean()
    return line / (np.linalg.norm(line) or 1)
