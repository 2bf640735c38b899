"""Records results, and makes the units that they allow next.

Both happen in one transaction, so an experiment always has either a unit or a final status.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import accumulate, groupby
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from foldwise.catalog.diagnostics import DIAGNOSTICS
from foldwise.store import analyses, diagnostics, plans, scheduler
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import candidates, cells, experiments, links, metadata, trials, units
from foldwise.store.work import NO_CELL, Results, Unit, UnitKind

NewUnit = dict[str, Any]

_COUNT_UP = (
    update(cells)
    .where(cells.c.number == bindparam("cell"))
    .values(
        folds_done=cells.c.folds_done + bindparam("new_folds"),
        fits_done=cells.c.fits_done + bindparam("new_fits"),
    )
)
_PROGRESS = (
    update(experiments)
    .where(experiments.c.number == bindparam("experiment"))
    .values(fits_done=experiments.c.fits_done + bindparam("new_fits"))
)
_STATES = select(
    *cells.c["number", "status", "folds", "folds_done", "fits", "fits_done", "search_rounds"]
).where(cells.c.number.in_(bindparam("cells", expanding=True)))


def start(connection: Connection, experiment: int) -> None:
    """Makes units for all that the experiment's queued cells lack."""
    queued = connection.execute(
        select(
            links.c.dataset,
            links.c.split,
            *cells.c["number", "family", "folds", "folds_done", "search_rounds"],
        )
        .select_from(links.join(cells))
        .where(links.c.experiment == experiment, cells.c.status == "queued")
        .order_by(links.c.position)
    ).all()
    scheduler.add(connection, experiment)
    if queued:
        splits = groupby(queued, key=lambda cell: (cell.dataset, cell.split))
        new = [unit for _, of_split in splits for unit in _first_units(connection, list(of_split))]
        _add_units(connection, experiment, new)
    elif analyses.copy_from_twin(connection, experiment):
        _diagnose_or_finish(connection, experiment)
    else:
        _add_units(connection, experiment, [_analyse()])


def plan_again(connection: Connection, experiment: int) -> None:
    """Replace an experiment's units by one that plans it afresh, so that no two versions' numbers mix."""
    scheduler.remove(connection, experiment)
    scheduler.add(connection, experiment)
    _add_units(connection, experiment, [_unit(UnitKind.PLAN, [NO_CELL], 1, range(1))])


def _record_plan(connection: Connection, experiment: int, results: Results) -> None:
    if results.planned:
        analyses.remove(connection, experiment)
        plans.replace(connection, experiment, results.planned)
        scheduler.remove(connection, experiment)
        start(connection, experiment)
    elif results.failures:
        error = f"It could not be planned again after an upgrade. {results.failures[NO_CELL]}"
        unfinished = cells.c.number.in_(plans.select_cells(experiment)), cells.c.status.in_(ACTIVE)
        connection.execute(update(cells).where(*unfinished).values(status="failed", error=error))
        _end(connection, experiment, "failed", error)


def _first_units(connection: Connection, of_split: Sequence[AnyRow]) -> list[NewUnit]:
    folds, plain = of_split[0].folds, []
    new = _summarise([cell.number for cell in of_split if cell.folds_done == folds])
    for cell in sorted((it for it in of_split if it.folds_done < folds), key=lambda it: it.family):
        if cell.search_rounds:
            new += _search_units(connection, cell.number, cell.search_rounds, range(folds), is_start=True)
        else:
            plain.append(cell.number)
    return new + ([_unit(UnitKind.FIT, plain, len(plain), range(folds * len(plain)))] if plain else [])


def _summarise(ready: list[int]) -> list[NewUnit]:
    return [_unit(UnitKind.SUMMARISE, ready, len(ready), range(len(ready)))] if ready else []


def _analyse() -> NewUnit:
    return _unit(UnitKind.ANALYSE, [NO_CELL], 1, range(1))


def _unit(kind: UnitKind, members: list[int], width: int, steps: range) -> NewUnit:
    """A unit of these steps, which run `width` to a fold."""
    place = {"width": width, "start": steps.start, "stop": steps.stop}
    return {"kind": kind, "priority": list(UnitKind).index(kind), "cells": members, **place}


def _add_units(connection: Connection, experiment: int, new: list[NewUnit]) -> None:
    fresh = {"experiment": experiment, "attempt": 0, "crashes": 0, "careful_until": 0}
    if new:
        connection.execute(insert(units), [fresh | it for it in new])


def record(connection: Connection, unit: Unit, results: Results) -> None:
    """Takes the results of a unit whose lease has been checked and given up."""
    if unit.kind == UnitKind.PLAN:
        _record_plan(connection, unit.experiment, results)
        return
    if unit.kind == UnitKind.ANALYSE:
        _record_analysis(connection, unit.experiment, results)
        return
    states = {row.number: row for row in connection.execute(_STATES, {"cells": unit.cells})}
    wanted = {number for number, cell in states.items() if cell.status in ACTIVE}
    rows = {table: [row for row in made if row["cell"] in wanted] for table, made in results.rows.items()}
    if unit.kind == UnitKind.REFIT:
        _clear_searches(connection, rows.get("candidates", []))
    for table, made in rows.items():
        if made:
            connection.execute(insert(metadata.tables[table]), made)
    new_folds = Counter(row["cell"] for table in ("folds", "pieces") for row in rows.get(table, []))
    new_fits = {cell: fits for cell, fits in results.fits.items() if cell in wanted}
    failures = {cell: error for cell, error in results.failures.items() if cell in wanted}
    _count(connection, unit.experiment, new_folds, new_fits, {cell: states[cell] for cell in failures})
    _end_cells(connection, results.summaries, failures)

    going = wanted - failures.keys()
    ready = [
        cell
        for cell in new_folds
        if cell in going and states[cell].folds_done + new_folds[cell] == states[cell].folds
    ]
    if unit.kind == UnitKind.DIAGNOSE:
        _end_cells(connection, {cell: {} for cell in ready}, {})
        if (ready or failures) and not diagnostics.any_active(connection, unit.experiment):
            _finish(connection, unit.experiment)
        return
    new = _summarise(ready)
    if tried := [row["position"] for row in rows.get("trials", [])]:
        cell = states[unit.cells[0]]
        new += _search_units(connection, cell.number, cell.search_rounds, sorted(set(tried)), is_start=False)
    _add_units(connection, unit.experiment, new)
    if results.summaries or failures:
        _analyse_if_done(connection, unit.experiment)


def _clear_searches(connection: Connection, chosen: Sequence[Mapping[str, Any]]) -> None:
    """Candidates can be there already, from a refit that failed and was resumed."""
    for table in (trials, candidates):
        for cell, position in {(row["cell"], row["position"]) for row in chosen}:
            connection.execute(delete(table).where(table.c.cell == cell, table.c.position == position))


def _count(
    connection: Connection,
    experiment: int,
    folds: Counter[int],
    fits: dict[int, int],
    failed: dict[int, AnyRow],
) -> None:
    if fits:
        connection.execute(
            _COUNT_UP, [{"cell": c, "new_folds": folds[c], "new_fits": n} for c, n in fits.items()]
        )
    # A failed cell's remaining fits will never run, so progress counts them as done.
    settled = fits | {number: cell.fits - cell.fits_done for number, cell in failed.items()}
    if settled:
        connection.execute(_PROGRESS, {"experiment": experiment, "new_fits": sum(settled.values())})


def _end_cells(
    connection: Connection, summaries: dict[int, dict[str, Any]], failures: dict[int, str]
) -> None:
    ends = [
        {"cell": cell, "status": "succeeded", "summary": it, "error": None} for cell, it in summaries.items()
    ]
    ends += [
        {"cell": cell, "status": "failed", "summary": None, "error": it} for cell, it in failures.items()
    ]
    if ends:
        connection.execute(update(cells).where(cells.c.number == bindparam("cell")), ends)


def _search_units(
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
    tried, edges = dict(connection.execute(stored).all()), [0, *accumulate(rounds)]
    width, searches, refits = edges[-1], list[range](), list[range]()
    for fold in folds:
        done = tried.get(fold, 0)
        if done == width:
            _extend(refits, range(fold, fold + 1))
        elif is_start or done in edges:
            current = bisect_right(edges, done)
            _extend(searches, range(fold * width + edges[current - 1], fold * width + edges[current]))
    return [
        _unit(kind, [cell], steps_per_fold, steps)
        for kind, steps_per_fold, ranges in ((UnitKind.SEARCH, width, searches), (UnitKind.REFIT, 1, refits))
        for steps in ranges
    ]


def _extend(ranges: list[range], more: range) -> None:
    """Add a range, and join it to the last one if they touch."""
    if ranges and ranges[-1].stop == more.start:
        more = range(ranges.pop().start, more.stop)
    ranges.append(more)


def _analyse_if_done(connection: Connection, experiment: int) -> None:
    active = exists().where(
        links.c.experiment == experiment, links.c.cell == cells.c.number, cells.c.status.in_(ACTIVE)
    )
    if not connection.scalar(select(active)):
        connection.execute(delete(units).where(units.c.experiment == experiment))
        _add_units(connection, experiment, [_analyse()])


def _record_analysis(connection: Connection, experiment: int, results: Results) -> None:
    """With neither an analysis nor a failure, the unit was handed back and is queued again."""
    if results.analysis:
        analyses.save(connection, experiment, results.analysis)
        _diagnose_or_finish(connection, experiment)
    elif results.failures:
        waiting = [it.cell for it in diagnostics.list_all(connection, experiment) if it.status in ACTIVE]
        _end_cells(connection, {}, dict.fromkeys(waiting, "The analysis before it failed."))
        _finish(connection, experiment, results.failures.get(NO_CELL))


def _diagnose_or_finish(connection: Connection, experiment: int) -> None:
    """Diagnostics come last, so that stopping a slow one loses neither a score nor the conclusion."""
    new, failures = [], {}
    for it in diagnostics.list_all(connection, experiment):
        if it.status != "queued":
            continue
        if it.subject_status == "succeeded" or DIAGNOSTICS[it.kind].each == "dataset":
            new.append(_unit(UnitKind.DIAGNOSE, [it.cell], 1, range(it.folds)))
        else:
            failures[it.cell] = "Its model failed."
    _end_cells(connection, {}, failures)
    _add_units(connection, experiment, new)
    if not new:
        _finish(connection, experiment)


def _finish(connection: Connection, experiment: int, analysis_error: str | None = None) -> None:
    best = connection.execute(
        select(links.c.model, cells.c.status, cells.c.error)
        .select_from(links.join(cells))
        .where(links.c.experiment == experiment, ~links.c.is_baseline)
        .order_by(cells.c.status != "succeeded", links.c.position)
        .limit(1)
    ).one()
    error: str | None
    if best.error:
        error = f"Every model failed. The first, {best.model}: {best.error}"
    else:
        error = (
            analysis_error
            and f"The scores stand, but their analysis failed. Resume to try it again. {analysis_error}"
        )
    _end(connection, experiment, "failed" if error else best.status, error)


def _end(connection: Connection, experiment: int, status: str, error: str | None) -> None:
    scheduler.remove(connection, experiment)
    now = datetime.now(UTC)
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment)
        .values(
            status=status,
            error=error,
            fits_done=experiments.c.fits,
            started_at=func.coalesce(
                experiments.c.started_at, bindparam("now", now, experiments.c.started_at.type)
            ),
            finished_at=now,
        )
    )
