"""Which workers are alive. A lease lasts as long as its worker's heartbeat."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from foldwise.store import leases, mismatches
from foldwise.store.database import AnyRow, clock
from foldwise.store.tables import turns, units, workers
from foldwise.store.work import Unit
from foldwise.versions import current_versions


def record_heartbeat(connection: Connection, worker: str, slots: int) -> None:
    if not connection.execute(
        update(workers).where(workers.c.id == worker).values(seen_at=clock(connection))
    ).rowcount:
        new = {"id": worker, "slots": slots, "seen_at": clock(connection), "versions": current_versions()}
        connection.execute(insert(workers).values(new))
        mismatches.clear_explanations(connection)


def remove(connection: Connection, worker: str) -> None:
    leases.release(connection, worker)
    connection.execute(delete(workers).where(workers.c.id == worker))
    mismatches.forget_departed(connection)


def remove_expired(connection: Connection, lease_seconds: float) -> list[Unit]:
    """Delete the workers whose heartbeat has stopped, and give the units that they held."""
    if connection.execute(
        delete(workers).where(workers.c.seen_at < clock(connection) - lease_seconds)
    ).rowcount:
        mismatches.forget_departed(connection)
    orphaned = select(units).where(units.c.worker.is_not(None), units.c.worker.not_in(select(workers.c.id)))
    return [Unit.from_row(row) for row in connection.execute(orphaned)]


def held_by(connection: Connection, worker: str) -> Sequence[AnyRow]:
    return connection.execute(select(units).where(units.c.worker == worker)).all()


def list_live(connection: Connection, lease_seconds: float) -> Sequence[AnyRow]:
    alive = workers.c.seen_at >= clock(connection) - lease_seconds
    return connection.execute(select(workers).where(alive).order_by(workers.c.id)).all()


_HAS_WORK = (
    select(units.c.number)
    .join(turns, turns.c.experiment == units.c.experiment)
    .where(units.c.worker.is_(None), mismatches.is_unrecorded(workers.c.id))
    .exists()
)
_TAKEN = select(func.count()).where(units.c.worker == workers.c.id, units.c.by_spare.is_not(True))
_IDLE = select(workers.c.slots - _TAKEN.scalar_subquery(), workers.c.seen_at).where(_HAS_WORK)


def wakeups_needed(connection: Connection, heard_within: float | None = None) -> int:
    """The number of idle slots that could take a waiting unit. Busy slots claim again by themselves.

    With `heard_within`, only workers with a heartbeat in so many seconds count.
    """
    idle = [(slots, seen_at) for slots, seen_at in connection.execute(_IDLE) if slots > 0]
    if idle and heard_within:
        now = float(connection.execute(select(clock(connection))).scalar_one())
        idle = [(slots, seen_at) for slots, seen_at in idle if seen_at >= now - heard_within]
    return sum(slots for slots, _ in idle)
