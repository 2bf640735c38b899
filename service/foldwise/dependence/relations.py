"""Looks for all the ways in which a dataset's rows are related."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.catalog.roles import Role
from foldwise.dependence.dependence import Dependence
from foldwise.dependence.groups import Grouping, list_groupings
from foldwise.dependence.interpolation import measure_interpolation
from foldwise.dependence.order import Timeline, list_timelines
from foldwise.dependence.points import read_points
from foldwise.evaluation.data.columns import matrix_roles
from foldwise.evaluation.data.rows import Rows

_FEWEST_ROWS = 40
_MOST_HELD_COLUMNS = 30
_MOST_HELD_VALUES = 2**23


@dataclass(frozen=True)
class Relations:
    rows: Rows
    dependences: Sequence[Dependence]  # The main one first. The others are measured with its rows kept apart.
    interpolated: dict[int, float]  # By class, the share of rows that lie between two others.


def measure_relations(rows: Rows) -> Relations:
    """Measure what the dataset's own `group` leaves. One with `order_by` has said how its rows depend."""
    can_tell = len(rows) >= _FEWEST_ROWS and matrix_roles(rows.data.roles)
    held = _hold_varied_features(rows)
    dependences = _find_dependences(held) if can_tell and rows.data.order_by is None else []
    return Relations(rows, dependences, measure_interpolation(held))


def _hold_varied_features(rows: Rows) -> Rows:
    """Give the rows with their most varied features in memory, since each measurement reads those."""
    source, features = rows.source, rows.columns_with(Role.NUMBER, Role.CATEGORY)
    most = min(_MOST_HELD_COLUMNS, _MOST_HELD_VALUES // source.description.rows)
    held = sorted(features, key=lambda column: -column.distinct)[:most]
    return replace(rows, source=source.with_columns(list(zip(held, source.read_each(held), strict=True))))


def _find_dependences(rows: Rows) -> list[Dependence]:
    columns = [column for column in rows.source.description.columns if column.name != rows.data.target]
    groupings = list(list_groupings(rows, columns))
    labels = [each.codes for each in groupings if each.group.column]
    suspects: list[Grouping | Timeline] = [*groupings, *list_timelines(rows, columns, labels)]
    if not suspects:
        return []
    points = read_points(rows, np.concatenate([suspect.sample for suspect in suspects]))
    own = [] if rows.groups is None else [rows.groups.codes]

    def judge(suspect: Grouping | Timeline, *kept_apart: Dependence) -> Dependence | None:
        return suspect.judge(rows, points, [*own, *(each.sets for each in kept_apart)])

    found = {each: suspect for suspect in suspects if (each := judge(suspect))}
    if not found:
        return []
    finest_first = sorted(found, key=lambda each: -each.set_count)
    # A patient's rows share a country too. So a grouping counts only if the finer ones do not explain it.
    certain: list[Dependence] = []
    for each in finest_first:
        rest = judge(found[each], *certain) if each.is_certain and certain else each
        if rest and rest.is_certain:
            certain.append(each)
    main = max(certain or found, key=lambda each: each.skill.loss)
    dependences = [main]
    for each in finest_first:
        if each is not main and (rest := judge(found[each], *dependences)):
            dependences.append(rest)
    return dependences
