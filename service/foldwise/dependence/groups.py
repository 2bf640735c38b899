"""Finds groups of rows, such as a patient's, that recognise each other by the other features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Codes
from foldwise.catalog.roles import Role
from foldwise.dependence.copies import find_unexplained_copies
from foldwise.dependence.dependence import Dependence
from foldwise.dependence.points import SAMPLED_ROWS, Matrix, Points, measure_distances
from foldwise.dependence.skill import FEWEST_RECOGNISED, measure_skill
from foldwise.evaluation.data.fingerprints import number_repeated_texts
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING, Coded
from foldwise.evaluation.likeness import NumberLikeness, compare_targets, measure_chance_gap
from foldwise.ingest.description import Column
from foldwise.spec.experiment import Group

_SCREENED_ROWS = 120
_FEWEST_GROUPS = 8
_MOST_COLUMNS = 40
_SEPARATORS = "_-./ :"
# Of the rows: the most that one group may have, and the least that must have a mate in their group.
_LARGEST_GROUP = 0.25
_FEWEST_WITH_MATES = 0.2
_TIMES_CHANCE = 4
_NEAR_IN_VALUE = 0.6  # Of the distance that chance gives.
_UNEVEN = 10  # The commonest value's rows, over the lower quartile of all values' rows.
_LOSS_BY_COPIES = 0.05
_FEWEST_REPEATED = 0.025  # Of the rows, those that repeat an earlier text.
# If the targets within a group are this much more alike than by chance, the target belongs to the group.
_PURE = 0.8


@dataclass(frozen=True)
class Grouping:
    """A way to put the rows in many small groups."""

    group: Group
    codes: Codes  # For each row. A row with a gap is a group of its own.
    is_numeric: bool
    sample: Codes  # Whole groups, so that rows meet their mates. Shuffled.

    def judge(self, rows: Rows, points: Points, barred: Sequence[Codes]) -> Dependence | None:
        """Give the dependence within the groups, if their rows recognise each other and that adds skill."""
        groups, target = self.codes[self.sample], compare_targets(rows.y[self.sample])
        axes = points.take(self.sample, without=self.group.column)
        recognised = 1.0 if self.group.text else self._measure_recognition(axes, barred)
        if not recognised:
            return None
        distances = measure_distances(axes, len(groups), [codes[self.sample] for codes in barred])
        if self.group.text:
            # A model that reads the words knows a text again, whatever the other features say.
            distances[(groups[:, None] == groups) & np.isfinite(distances)] = -1
        skill = measure_skill(distances, groups[:, None] == groups, target, groups)
        if self.group.copies:
            is_clear = skill.is_clearly_lower(_LOSS_BY_COPIES)
            return Dependence(self.codes, recognised, skill, True, self.group) if is_clear else None
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        is_pure = target.measure_mean_gap(groups) <= (1 - _PURE) * measure_chance_gap(target)
        # A column that spells the target anew is a leak, and no group.
        if isinstance(target, NumberLikeness):
            is_no_group = _follows_target(inverse, target, distances.argmin(axis=1)) or self._is_measurement(
                distances
            )
        else:
            is_no_group = is_pure and len(first) <= 2 * len(rows.classes)
        if is_no_group or not skill.seems_lower():
            return None
        # A product is recognised by its price too. Columns that never vary within a group are proof only
        # if its target does not vary either.
        varying = axes[(axes != axes[:, first[inverse]]).any(axis=1)]
        is_proven = is_pure or bool(self._measure_recognition(varying, barred))
        return Dependence(self.codes, recognised, skill, is_proven and skill.is_clearly_lower(), self.group)

    def _is_measurement(self, distances: Matrix) -> bool:
        """Tell whether the numbers are amounts: some far commoner than others, and near where the rows are near.

        Subjects that were numbered site by site are near too, but have about equally many rows.
        """
        sizes, values = np.bincount(self.codes), self.codes[self.sample]
        if not self.is_numeric or sizes.max() < _UNEVEN * np.quantile(sizes[sizes > 0], 0.25):
            return False
        nearest = np.where(values[:, None] == values, np.inf, distances).argmin(axis=1)
        column = NumberLikeness(values.astype(np.float64))
        return column.measure_gaps(slice(None), nearest).mean() < _NEAR_IN_VALUE * measure_chance_gap(column)

    def _measure_recognition(self, axes: Matrix, barred: Sequence[Codes]) -> float:
        """Give the share of rows with mates whose nearest neighbour is one, or 0 if that share proves nothing."""
        _, groups, sizes = np.unique(self.codes[self.sample], return_inverse=True, return_counts=True)
        mates = sizes[groups] - 1
        order, asked = (
            np.argsort(mates == 0, kind="stable"),
            min(_SCREENED_ROWS, int(np.count_nonzero(mates))),
        )
        if not (asked and len(axes)):
            return 0.0
        distances = measure_distances(axes[:, order], asked, [codes[self.sample[order]] for codes in barred])
        steps = np.abs(groups[order][distances.argmin(axis=1)] - groups[order][:asked])
        recognised, chance = float((steps == 0).mean()), mates[order][:asked].mean() / (len(groups) - 1)
        # A measurement's neighbours have the next value about as often as the same one. A label's do not.
        if self.is_numeric:
            chance = max(chance, (steps == 1).mean())
        return recognised if recognised >= max(FEWEST_RECOGNISED, _TIMES_CHANCE * chance) else 0.0


def list_groupings(rows: Rows, columns: Sequence[Column]) -> Iterator[Grouping]:
    """Yield the columns, the prefixes of identifiers and the exact copies that may be groups."""
    possible = [column for column in columns if _may_name_groups(column)]
    # A table with more such columns is one of counts, and its groups would be named at either end.
    if len(possible) > _MOST_COLUMNS:
        possible = possible[: _MOST_COLUMNS // 2] + possible[-_MOST_COLUMNS // 2 :]
    for column, cells in zip(possible, rows.source.read_each(possible), strict=True):
        for group, coded in _read_groups(column, cells.take(rows.positions)):
            codes = np.where(coded.codes == MISSING, len(coded.values) + np.arange(len(rows)), coded.codes)
            sizes = np.bincount(codes)
            is_even = len(coded.values) >= _FEWEST_GROUPS and sizes.max() <= _LARGEST_GROUP * len(rows)
            if is_even and sizes[sizes > 1].sum() >= _FEWEST_WITH_MATES * len(rows):
                yield Grouping(group, codes, column.type == "number", _sample_groups(codes))
    copies = find_unexplained_copies(rows)
    if copies is not None:
        yield Grouping(Group(copies=True), copies, False, _sample_groups(copies))
    # Texts count only where they join more rows than whole copies do.
    fewest_sets = len(rows) if copies is None else copies.max() + 1
    for column in rows.columns_with(Role.TEXT):
        if column.distinct + column.missing < rows.source.description.rows:
            codes, first = number_repeated_texts(rows.column(column.name))
            if fewest_sets - len(first) >= _FEWEST_REPEATED * len(rows):
                yield Grouping(Group(copies=True, text=column.name), codes, False, _sample_groups(codes))


def _may_name_groups(column: Column) -> bool:
    is_label = column.type == "category" or (isinstance(column.min, int) and not column.identifier)
    # Prose is examined as a text that repeats, and stays a feature. Splitting it would take much memory.
    return is_label and column.distinct >= _FEWEST_GROUPS and not column.is_prose


def _read_groups(column: Column, cells: pa.ChunkedArray) -> Iterator[tuple[Group, Coded]]:
    if not column.identifier:
        yield Group(column=column.name), Coded.of(cells)
        return
    texts = cells.cast(pa.string())
    for separator in _SEPARATORS:
        if pc.all(pc.match_substring(texts[:50], separator)).as_py():
            starts = pc.list_element(pc.split_pattern(texts, separator, max_splits=1, reverse=True), 0)
            yield Group(column=column.name, before_last=separator), Coded.of(starts)


def _sample_groups(codes: Codes) -> Codes:
    random = np.random.default_rng(0)
    if len(codes) <= SAMPLED_ROWS:
        return random.permutation(len(codes))
    sizes = np.bincount(codes)
    # Large groups are thinned, so that the sample has many.
    kept = np.minimum(sizes, max(10, SAMPLED_ROWS // int(np.count_nonzero(sizes))))
    order = random.permutation(len(sizes))
    chosen = order[: np.searchsorted(kept[order].cumsum(), SAMPLED_ROWS) + 1]
    shares = np.zeros(len(sizes), dtype=np.float32)
    shares[chosen] = kept[chosen] / np.maximum(sizes[chosen], 1)
    return random.permutation(np.flatnonzero(random.random(len(codes), dtype=np.float32) < shares[codes]))


def _follows_target(groups: Codes, target: NumberLikeness, nearest: Codes) -> bool:
    """Tell whether the groups are ranges or values of the target, which features that predict it will recognise."""
    means = np.bincount(groups, target.values) / np.bincount(groups)
    by_mean = means.argsort(kind="stable").argsort()[groups]
    order = np.lexsort((by_mean, target.values))
    steps = np.diff(by_mean[order])
    if (steps < 0).any():
        return False
    # Bands meet, where subjects with a steady target leave room between them.
    widths = np.diff(target.numbers[order])
    if widths[steps == 0].sum() > widths[steps > 0].sum():
        return True
    apart = np.abs(by_mean[nearest] - by_mean)
    return bool((apart == 0).mean() < _TIMES_CHANCE * (apart == 1).mean())
