"""Workers claim units and hand them in. Every write after a claim checks that the lease is still held."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from foldwise.store import activity, advance, mismatches, scheduler
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import cells, experiments, folds, pieces, trials, turns, units, workers
from foldwise.store.work import NO_CELL, Lease, Results, Unit, UnitKind

MOST_CRASHES = 3
_STEPS_CLAIMED_SINGLY = 30
_MOST_STEPS = 20_000

_OTHERS = units.alias()
_FIRST_UNITS = (
    select((_OTHERS.c.stop - _OTHERS.c.start).label("steps"), _OTHERS.c.worker)
    .where(_OTHERS.c.kind != UnitKind.SUMMARISE)
    .limit(256)
).subquery()
_CLAIMABLE = select(
    units,
    turns.c.needs,
    experiments.c.id,
    experiments.c.status,
    experiments.c.started_at,
    experiments.c.fit_timeout_seconds,
    select(func.sum(workers.c.slots)).scalar_subquery().label("slots"),
    select(workers.c.slots).where(workers.c.id == bindparam("claimant")).scalar_subquery().label("own_slots"),
    select(func.sum(_FIRST_UNITS.c.steps)).scalar_subquery().label("steps_left"),
    select(func.sum(_FIRST_UNITS.c.steps))
    .where(_FIRST_UNITS.c.worker.is_(None))
    .scalar_subquery()
    .label("steps_queued"),
).select_from(units.join(experiments).join(turns))
_NEXT = _CLAIMABLE.where(units.c.number == scheduler.NEXT_UNIT.correlate(None))
_NEXT_SMALL = _CLAIMABLE.where(units.c.number == scheduler.NEXT_SMALL_UNIT.correlate(None))
_STATES = select(cells.c.number, cells.c.status).where(cells.c.number.in_(bindparam("cells", expanding=True)))
_FOLDS_DONE = select(folds.c.cell, folds.c.position).where(
    folds.c.cell.in_(bindparam("cells", expanding=True)),
    folds.c.position.between(bindparam("first"), bindparam("last")),
)
_THE_UNIT = units.c.number == bindparam("unit")
_HELD = select(units).where(_THE_UNIT, units.c.attempt == bindparam("attempt"), units.c.worker.is_not(None))
_UPDATE = update(units).where(_THE_UNIT)
_DELETE = delete(units).where(_THE_UNIT)
_UNLEASED = {"worker": None, "pid": None}


def claim(connection: Connection, worker: str, pid: int, is_spare: bool = False) -> Lease | None:
    """Lease the first steps of the unit that the scheduler picks, or give None if no unit waits for this process."""
    while row := connection.execute(_NEXT_SMALL if is_spare else _NEXT, {"claimant": worker}).first():
        if mismatches.record_if_unmet(connection, worker, row.needs):
            continue
        wanted = [cell for cell in connection.execute(_STATES, {"cells": row.cells}) if cell.status in ACTIVE]
        if not wanted and row.cells != [NO_CELL]:
            connection.execute(_DELETE, {"unit": row.number})
            continue
        # A counter would not do: if a crash of the database undid a claim, the next would get the same attempt.
        unit = replace(Unit.from_row(row), attempt=secrets.randbits(31), stop=_end_of_lease(row))
        _split_unit(
            connection, row, unit.stop, attempt=unit.attempt, worker=worker, pid=pid, by_spare=is_spare
        )
        _mark_running(connection, row, [cell.number for cell in wanted if cell.status == "queued"])
        numbers = {cell.number for cell in wanted} or {NO_CELL}
        done = _already_done(connection, unit)
        capacity = (row.own_slots or 1, _cores_per_fit(row))
        return Lease(unit, numbers, done, row.fit_timeout_seconds, *capacity, row.id, row.status == "queued")
    return None


def _cores_per_fit(row: AnyRow) -> int:
    """The cores that one fit may use: more than one only when few steps are left.

    Half of those steps are taken to be quick, like the baseline's.
    """
    return max(1, min(row.own_slots or 1, 2 * (row.slots or 1) // int(row.steps_left or 1)))


def _end_of_lease(row: AnyRow) -> int:
    """The step at which a new lease stops.

    Leases shrink as the queue runs out, so that all workers finish together with few claims.
    """
    if row.start < row.careful_until:
        return row.start + 1
    share = max(int(row.steps_queued or 0), row.stop - row.start) // (2 * (row.slots or 1) - 1)
    stop = min(row.start + min(max(share, 1), _MOST_STEPS), row.stop)
    if stop == row.stop:
        return stop
    whole_folds = stop - stop % row.width
    return whole_folds if whole_folds > row.start else stop


def _split_unit(connection: Connection, row: AnyRow, stop: int, **changes: Any) -> None:
    """End a unit at `stop`, and queue its later steps as a new unit."""
    connection.execute(_UPDATE, {"unit": row.number, "stop": stop, **changes})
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
    """The unit's results that are stored already, as they may be after a resume. See `Lease.done`."""
    if not unit.kind.fits_models:
        return set()
    if unit.kind == UnitKind.DIAGNOSE:
        positions = connection.scalars(select(pieces.c.position).where(pieces.c.cell == unit.cells[0]))
        return {(unit.cells[0], position, None) for position in positions}
    first, last = unit.folds
    found = connection.execute(_FOLDS_DONE, {"cells": unit.cells, "first": first, "last": last})
    done: set[tuple[int, int, int | None]] = {(cell, position, None) for cell, position in found}
    if unit.kind == UnitKind.SEARCH:
        tried = select(*trials.c["cell", "position", "step"]).where(
            trials.c.cell == unit.cells[0], trials.c.position.between(first, last)
        )
        done.update((cell, position, step) for cell, position, step in connection.execute(tried))
    return done


def _find_held(connection: Connection, number: int, attempt: int) -> AnyRow | None:
    return connection.execute(_HELD, {"unit": number, "attempt": attempt}).first()


def _find_covering(connection: Connection, unit: Unit, reached: int) -> AnyRow | None:
    """The held unit, if the steps up to `reached` are still its own and none of them is stored."""
    row = _find_held(connection, unit.number, unit.attempt)
    return row if row and row.start == unit.start and reached <= row.stop else None


def held(connection: Connection, number: int, attempt: int) -> Unit | None:
    """The unit, if it is still leased under this attempt."""
    row = _find_held(connection, number, attempt)
    return Unit.from_row(row) if row else None


def is_active(connection: Connection, cell: int) -> bool:
    found = connection.execute(_STATES, {"cells": [cell]}).first()
    return cell == NO_CELL or (found is not None and found.status in ACTIVE)


def hand_back_from(connection: Connection, unit: Unit, step: int) -> None:
    """Queue a unit's steps from `step` on, so that they need not wait behind a slow one."""
    if (row := _find_held(connection, unit.number, unit.attempt)) and step < row.stop:
        _split_unit(connection, row, step)


def store_before(connection: Connection, unit: Unit, step: int, results: Results) -> None:
    """Store the results of the steps before a slow one, and keep the lease."""
    if row := _find_covering(connection, unit, step):
        connection.execute(_UPDATE, {"unit": row.number, "start": step})
        advance.record(connection, unit, results)
        activity.add_to_totals(connection, fits=results.fits.total())


def hand_in(connection: Connection, unit: Unit, reached: int, seconds: float, results: Results) -> bool:
    """Store the results of the steps before `reached`, and queue the rest. Give False if the lease was lost."""
    row = _find_covering(connection, unit, reached)
    if row is None:
        return False
    if reached < row.stop:
        connection.execute(_UPDATE, {"unit": row.number, "start": reached, "crashes": 0, **_UNLEASED})
    else:
        connection.execute(_DELETE, {"unit": row.number})
    scheduler.charge(connection, row.experiment, seconds)
    advance.record(connection, unit, results)
    activity.add_to_totals(connection, units=1, fits=results.fits.total())
    return True


def release(connection: Connection, worker: str, pid: int | None = None) -> None:
    """Queue again the units of a worker, or of one of its processes, without counting a crash."""
    held_units = update(units).where(units.c.worker == worker)
    connection.execute(held_units if pid is None else held_units.where(units.c.pid == pid), _UNLEASED)


def release_crashed(connection: Connection, unit: Unit, last_step: int) -> bool:
    """Queue again a unit whose process died. Give False if its model has failed instead.

    Its steps are then claimed singly, so that repeated crashes show which one is to blame.
    """
    row = _find_held(connection, unit.number, unit.attempt)
    if row is None:
        return True
    crashes = row.crashes + 1 if row.stop - row.start == 1 else 0
    if crashes < MOST_CRASHES:
        careful_until = max(last_step + 1, row.start + max(row.width, _STEPS_CLAIMED_SINGLY))
        connection.execute(
            _UPDATE, {"unit": row.number, "crashes": crashes, "careful_until": careful_until, **_UNLEASED}
        )
        activity.add_to_totals(connection, retries=1)
        return True
    cause = (
        f"The worker process died {crashes} times while working on this model: it ran out of memory, or crashed "
        "in native code. Use fewer rows (`sample`) or a smaller model, or give the workers more memory."
    )
    hand_in(
        connection, unit, row.stop, 0.0, Results(failures={Unit.from_row(row).step(row.start).cell: cause})
    )
    return False
