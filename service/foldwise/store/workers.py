"""Which workers are alive. A lease lasts as long as its worker's heartbeat."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from foldwise.store import leases
from foldwise.store.database import AnyRow, clock
from foldwise.store.tables import units, workers
from foldwise.store.work import Unit


def record_heartbeat(connection: Connection, worker: str, slots: int) -> None:
    if not connection.execute(
        update(workers).where(workers.c.id == worker).values(seen_at=clock(connection))
    ).rowcount:
        connection.execute(insert(workers).values(id=worker, slots=slots, seen_at=clock(connection)))


def remove(connection: Connection, worker: str) -> None:
    leases.release(connection, worker)
    connection.execute(delete(workers).where(workers.c.id == worker))


def remove_expired(connection: Connection, lease_seconds: float) -> list[Unit]:
    """Delete the workers whose heartbeat has stopped, and give the units that they held."""
    connection.execute(delete(workers).where(workers.c.seen_at < clock(connection) - lease_seconds))
    orphaned = select(units).where(units.c.worker.is_not(None), units.c.worker.not_in(select(workers.c.id)))
    return [Unit.from_row(row) for row in connection.execute(orphaned)]


def held_by(connection: Connection, worker: str) -> Sequence[AnyRow]:
    return connection.execute(select(units).where(units.c.worker == worker)).all()


def live_slots(connection: Connection, lease_seconds: float) -> int:
    alive = workers.c.seen_at >= clock(connection) - lease_seconds
    return connection.scalar(select(func.sum(workers.c.slots)).where(alive)) or 0


_IDLE = select(
    select(func.coalesce(func.sum(workers.c.slots), 0)).scalar_subquery()
    - select(func.count()).where(units.c.worker.is_not(None)).scalar_subquery()
).where(select(units.c.number).where(units.c.worker.is_(None)).exists())


def wakeups_needed(connection: Connection) -> int:
    """The number of idle slots, or 0 if no unit waits. Busy slots claim again by themselves."""
    return max(connection.scalar(_IDLE) or 0, 0)
