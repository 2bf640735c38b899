"""How much work waits, runs and has been done."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, func, insert, select, update

from foldwise.store.status import ACTIVE
from foldwise.store.tables import experiments, totals, units

_ADD = update(totals).values({column: column + bindparam(f"more_{column.name}") for column in totals.c})


def add_to_totals(connection: Connection, units: int = 0, fits: int = 0, retries: int = 0) -> None:
    if not connection.execute(
        _ADD, {"more_units": units, "more_fits": fits, "more_retries": retries}
    ).rowcount:
        connection.execute(insert(totals).values(units=units, fits=fits, retries=retries))


def get_totals(connection: Connection) -> dict[str, int]:
    row = connection.execute(select(totals)).first()
    return {name: getattr(row, name, 0) for name in totals.c.keys()}  # noqa: SIM118


def experiments_by_status(connection: Connection) -> dict[str, int]:
    """The number of queued experiments, and of running ones."""
    status = experiments.c.status
    found = connection.execute(select(status, func.count()).where(status.in_(ACTIVE)).group_by(status))
    return dict.fromkeys(ACTIVE, 0) | dict(found.all())


def queued_since(connection: Connection) -> datetime | None:
    """When the oldest experiment that has never had a worker was submitted."""
    unstarted = (experiments.c.status == "queued", experiments.c.started_at.is_(None))
    return connection.scalar(select(func.min(experiments.c.created_at)).where(*unstarted))


def units_by_state(connection: Connection) -> dict[str, int]:
    total, leased = connection.execute(select(func.count(), func.count(units.c.worker))).one()
    return {"waiting": total - leased, "running": leased}
