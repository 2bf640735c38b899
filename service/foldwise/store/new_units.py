"""Makes the units of each kind of work, as rows for the table `units`."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from sqlalchemy import Connection, func, insert, select

from foldwise.store.database import AnyRow
from foldwise.store.tables import cells, trials, units
from foldwise.store.work import NO_CELL, UnitKind

NewUnit = dict[str, Any]


def add(connection: Connection, experiment: int, new: list[NewUnit]) -> None:
    unclaimed = {"experiment": experiment, "attempt": 0, "crashes": 0, "careful_until": 0}
    if new:
        connection.execute(insert(units), [unclaimed | unit for unit in new])


def for_experiment(kind: UnitKind) -> list[NewUnit]:
    """The unit of a step that concerns no one cell: planning, or the analysis."""
    return [_unit(kind, [NO_CELL], 1, range(1))]


def for_leaderboard(connection: Connection, queued: Sequence[AnyRow]) -> list[NewUnit]:
    """The first units of the queued cells of one dataset and split. A tier's cells without a search share one."""
    folds, untuned = queued[0].folds, []
    new = for_summaries([cell.number for cell in queued if cell.folds_done == folds])
    unfitted = (cell for cell in queued if cell.folds_done < folds)
    for cell in sorted(unfitted, key=lambda cell: (cell.tier, cell.family)):
        if cell.search_rounds:
            new += for_search(connection, cell.number, cell.search_rounds, range(folds), is_start=True)
        else:
            untuned.append(cell)
    for tier, of_tier in groupby(untuned, key=lambda cell: cell.tier):
        numbers = [cell.number for cell in of_tier]
        new.append(_unit(UnitKind.FIT, numbers, len(numbers), range(folds * len(numbers)), tier))
    return new


def for_summaries(fitted: list[int]) -> list[NewUnit]:
    return [_unit(UnitKind.SUMMARISE, fitted, len(fitted), range(len(fitted)))] if fitted else []


def for_diagnostic(cell: int, steps: int) -> list[NewUnit]:
    return [_unit(UnitKind.DIAGNOSE, [cell], 1, range(steps))]


def for_search(
    connection: Connection, cell: int, rounds: list[int], folds: Sequence[int], is_start: bool
) -> list[NewUnit]:
    """For each of these outer folds, the next round of its search, or its refit once the last round is stored.

    A round that has begun already has its unit, unless the experiment is only now starting or resuming.
    """
    stored = (
        select(trials.c.position, func.count())
        .where(trials.c.cell == cell, trials.c.position.between(folds[0], folds[-1]))
        .group_by(trials.c.position)
    )
    tried, bounds = dict(connection.execute(stored).all()), [0, *accumulate(rounds)]
    width, searches, refits = bounds[-1], list[range](), list[range]()
    for fold in folds:
        done = tried.get(fold, 0)
        if done == width:
            _extend(refits, range(fold, fold + 1))
        elif is_start or done in bounds:
            current = bisect_right(bounds, done)
            _extend(searches, range(fold * width + bounds[current - 1], fold * width + bounds[current]))
    tier = connection.execute(select(cells.c.tier).where(cells.c.number == cell)).scalar_one()
    return [
        _unit(kind, [cell], steps_per_fold, steps, tier)
        for kind, steps_per_fold, ranges in ((UnitKind.SEARCH, width, searches), (UnitKind.REFIT, 1, refits))
        for steps in ranges
    ]


def _extend(ranges: list[range], more: range) -> None:
    """Add a range, and join it to the last one if they touch."""
    if ranges and ranges[-1].stop == more.start:
        more = range(ranges.pop().start, more.stop)
    ranges.append(more)


def _unit(kind: UnitKind, numbers: list[int], width: int, steps: range, tier: int = 0) -> NewUnit:
    """A unit of these steps, which run `width` to a fold."""
    extent = {"width": width, "start": steps.start, "stop": steps.stop}
    priority = tier * len(UnitKind) + list(UnitKind).index(kind)
    return {"kind": kind, "priority": priority, "cells": numbers, **extent}
