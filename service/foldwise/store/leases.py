"""Claiming units, and handing them back. Every write after a claim checks the attempt."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from foldwise.store import activity, advance, scheduler
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import cells, experiments, folds, pieces, trials, units, workers
from foldwise.store.work import NO_CELL, Lease, Results, Unit, UnitKind

MOST_CRASHES = 3
_CAREFUL_STEPS = 30
_MOST_STEPS = 20_000

_OTHERS = units.alias()
_FIRST_UNITS = (
    select((_OTHERS.c.stop - _OTHERS.c.start).label("steps"), _OTHERS.c.worker)
    .where(_OTHERS.c.kind != UnitKind.SUMMARISE)
    .limit(256)
).subquery()
_NEXT = (
    select(
        units,
        experiments.c.id,
        experiments.c.status,
        experiments.c.started_at,
        experiments.c.fit_timeout_seconds,
        select(func.sum(workers.c.slots)).scalar_subquery().label("slots"),
        select(workers.c.slots)
        .where(workers.c.id == bindparam("claimant"))
        .scalar_subquery()
        .label("own_slots"),
        select(func.sum(_FIRST_UNITS.c.steps)).scalar_subquery().label("steps_left"),
        select(func.sum(_FIRST_UNITS.c.steps))
        .where(_FIRST_UNITS.c.worker.is_(None))
        .scalar_subquery()
        .label("steps_queued"),
    )
    .select_from(units.join(experiments))
    .where(units.c.number == scheduler.NEXT_UNIT)
)
_WANTED = select(cells.c.number, cells.c.status).where(cells.c.number.in_(bindparam("cells", expanding=True)))
_FOLDS_DONE = select(folds.c.cell, folds.c.position).where(
    folds.c.cell.in_(bindparam("cells", expanding=True)),
    folds.c.position.between(bindparam("first"), bindparam("last")),
)
_THE_UNIT = units.c.number == bindparam("unit")
_HELD = select(units).where(_THE_UNIT, units.c.attempt == bindparam("attempt"), units.c.worker.is_not(None))
_CHANGE = update(units).where(_THE_UNIT)
_DROP = delete(units).where(_THE_UNIT)
_FREE = {"worker": None, "pid": None}


def claim(connection: Connection, worker: str, pid: int) -> Lease | None:
    """Takes the head of the next unit of the experiment whose turn it is."""
    while row := connection.execute(_NEXT, {"claimant": worker}).first():
        wanted = [cell for cell in connection.execute(_WANTED, {"cells": row.cells}) if cell.status in ACTIVE]
        if not wanted and row.cells != [NO_CELL]:
            connection.execute(_DROP, {"unit": row.number})
            continue
        # Not counted up: after a crash of the database undid a claim, the next would get the same number.
        unit = replace(Unit.from_row(row), attempt=secrets.randbits(31), stop=_end_of_share(row))
        _cut(connection, row, unit.stop, attempt=unit.attempt, worker=worker, pid=pid)
        _mark_running(connection, row, [cell.number for cell in wanted if cell.status == "queued"])
        numbers = {cell.number for cell in wanted} or {NO_CELL}
        done = _already_done(connection, unit)
        room = (row.own_slots or 1, _cores(row))
        return Lease(unit, numbers, done, row.fit_timeout_seconds, *room, row.id, row.status == "queued")
    return None


def _cores(row: AnyRow) -> int:
    """The last fits of all may use the idle cores. Half of those steps are taken to be quick, like the baseline's."""
    return max(1, min(row.own_slots or 1, 2 * (row.slots or 1) // int(row.steps_left or 1)))


def _end_of_share(row: AnyRow) -> int:
    """Shares shrink as the queue runs out, so that all workers finish together with few claims."""
    if row.start < row.careful_until:
        return row.start + 1
    share = max(int(row.steps_queued or 0), row.stop - row.start) // (2 * (row.slots or 1) - 1)
    stop = min(row.start + min(max(share, 1), _MOST_STEPS), row.stop)
    if stop == row.stop:
        return stop
    whole_folds = stop - stop % row.width
    return whole_folds if whole_folds > row.start else stop


def _cut(connection: Connection, row: AnyRow, stop: int, **changes: Any) -> None:
    """Ends a unit at `stop`, and queues what lay beyond."""
    connection.execute(_CHANGE, {"unit": row.number, "stop": stop, **changes})
    if stop < row.stop:
        same = ("experiment", "kind", "cells", "width", "stop", "priority", "careful_until")
        rest = {name: getattr(row, name) for name in same} | {"start": stop, "attempt": 0, "crashes": 0}
        connection.execute(insert(units), rest)


def _mark_running(connection: Connection, row: AnyRow, queued: list[int]) -> None:
    if queued:
        connection.execute(update(cells).where(cells.c.number.in_(queued)).values(status="running"))
    if row.status == "queued":
        started = {"status": "running", "started_at": row.started_at or datetime.now(UTC)}
        connection.execute(update(experiments).where(experiments.c.number == row.experiment), started)


def _already_done(connection: Connection, unit: Unit) -> set[tuple[int, int, int | None]]:
    """After a resume, units also cover results that are there."""
    if not unit.kind.fits_models:
        return set()
    if unit.kind == UnitKind.DIAGNOSE:
        made = connection.scalars(select(pieces.c.position).where(pieces.c.cell == unit.cells[0]))
        return {(unit.cells[0], position, None) for position in made}
    first, last = unit.folds
    found = connection.execute(_FOLDS_DONE, {"cells": unit.cells, "first": first, "last": last})
    done: set[tuple[int, int, int | None]] = {(cell, position, None) for cell, position in found}
    if unit.kind == UnitKind.SEARCH:
        tried = select(*trials.c["cell", "position", "step"]).where(
            trials.c.cell == unit.cells[0], trials.c.position.between(first, last)
        )
        done.update((cell, position, step) for cell, position, step in connection.execute(tried))
    return done


def _held(connection: Connection, number: int, attempt: int) -> AnyRow | None:
    return connection.execute(_HELD, {"unit": number, "attempt": attempt}).first()


def _covering(connection: Connection, unit: Unit, reached: int) -> AnyRow | None:
    """The held unit, if the steps up to `reached` are still its own and none of them is stored."""
    row = _held(connection, unit.number, unit.attempt)
    return row if row and row.start == unit.start and reached <= row.stop else None


def held(connection: Connection, number: int, attempt: int) -> Unit | None:
    row = _held(connection, number, attempt)
    return Unit.from_row(row) if row else None


def is_active(connection: Connection, cell: int) -> bool:
    found = connection.execute(_WANTED, {"cells": [cell]}).first()
    return cell == NO_CELL or (found is not None and found.status in ACTIVE)


def hand_back_from(connection: Connection, unit: Unit, step: int) -> None:
    """Frees the steps that wait behind a slow one."""
    if (row := _held(connection, unit.number, unit.attempt)) and step < row.stop:
        _cut(connection, row, step)


def store_before(connection: Connection, unit: Unit, step: int, results: Results) -> None:
    """Stores the results of the steps before a slow one, and keeps the lease."""
    if row := _covering(connection, unit, step):
        connection.execute(_CHANGE, {"unit": row.number, "start": step})
        advance.record(connection, unit, results)
        activity.count(connection, fits=results.fits.total())


def hand_in(connection: Connection, unit: Unit, reached: int, seconds: float, results: Results) -> bool:
    """Stores the results of the steps before `reached`, and queues the rest. A lost lease stores nothing."""
    row = _covering(connection, unit, reached)
    if row is None:
        return False
    if reached < row.stop:
        connection.execute(_CHANGE, {"unit": row.number, "start": reached, "crashes": 0, **_FREE})
    else:
        connection.execute(_DROP, {"unit": row.number})
    scheduler.charge(connection, row.experiment, seconds)
    advance.record(connection, unit, results)
    activity.count(connection, units=1, fits=results.fits.total())
    return True


def release(connection: Connection, worker: str, pid: int | None = None) -> None:
    """Queues again, with no blame, what a worker or one of its processes holds."""
    its = update(units).where(units.c.worker == worker)
    connection.execute(its if pid is None else its.where(units.c.pid == pid), _FREE)


def release_crashed(connection: Connection, unit: Unit, last_step: int) -> bool:
    """Steps of a unit whose process died are claimed singly, until one is clearly to blame: then false."""
    row = _held(connection, unit.number, unit.attempt)
    if row is None:
        return True
    crashes = row.crashes + 1 if row.stop - row.start == 1 else 0
    if crashes < MOST_CRASHES:
        careful_until = max(last_step + 1, row.start + max(row.width, _CAREFUL_STEPS))
        connection.execute(
            _CHANGE, {"unit": row.number, "crashes": crashes, "careful_until": careful_until, **_FREE}
        )
        activity.count(connection, retries=1)
        return True
    cause = (
        f"The worker process died {crashes} times while working on this model: it ran out of memory, or crashed "
        "in native code. Use fewer rows (`sample`) or a smaller model, or give the workers more memory."
    )
    hand_in(
        connection, unit, row.stop, 0.0, Results(failures={Unit.from_row(row).step(row.start).cell: cause})
    )
    return False
