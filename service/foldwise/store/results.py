"""Reads stored results, for the API and for the steps that build on them."""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Connection, Table, func, insert, select, tuple_

from foldwise.spec.findings import Finding
from foldwise.store.database import AnyRow
from foldwise.store.tables import cells, findings, links, trials

Filters = Mapping[str, str]
_FIRST_BATCH = 16
_LARGEST_BATCH = 2048


def links_of(connection: Connection, experiment: int) -> Sequence[AnyRow]:
    query = select(links).where(links.c.experiment == experiment).order_by(links.c.position)
    return connection.execute(query).all()


def summaries_of(connection: Connection, experiment: int) -> Sequence[AnyRow]:
    query = select(links, *cells.c["status", "error", "summary"]).select_from(links.join(cells))
    return connection.execute(query.where(links.c.experiment == experiment).order_by(links.c.position)).all()


def job_of(connection: Connection, cell: int) -> str | None:
    """None once the cell is deleted."""
    return connection.scalar(select(cells.c.job).where(cells.c.number == cell))


def rows_of(
    connection: Connection, table: Table, cell: int, since: Sequence[int] = (), batch: int = _FIRST_BATCH
) -> Iterator[AnyRow]:
    """A cell's rows in the order of their keys, from the key `since`. Fetches little more than is taken."""
    key = [column for column in table.primary_key if column.name != "cell"]
    ordered = select(table).where(table.c.cell == cell).order_by(*key)
    query = ordered.where(tuple_(*key) >= tuple(since[: len(key)])) if since else ordered
    while True:
        rows = connection.execute(query.limit(batch)).all()
        yield from rows
        if len(rows) < batch:
            return
        query = ordered.where(tuple_(*key) > tuple(getattr(rows[-1], column.name) for column in key))
        batch = max(batch, min(4 * batch, _LARGEST_BATCH))


def all_rows(connection: Connection, table: Table, cell: int, *columns: str) -> Sequence[AnyRow]:
    return connection.execute(
        select(*table.c[columns]).where(table.c.cell == cell).order_by(*table.primary_key)
    ).all()


def trials_of(connection: Connection, cell: int, position: int) -> Sequence[AnyRow]:
    query = select(trials).where(trials.c.cell == cell, trials.c.position == position).order_by(trials.c.step)
    return connection.execute(query).all()


def add_findings(connection: Connection, experiment: int, found: Sequence[Finding]) -> None:
    if not found:
        return
    first = connection.scalar(select(func.count()).where(findings.c.experiment == experiment)) or 0
    connection.execute(
        insert(findings),
        [
            {"experiment": experiment, "position": position, "item": finding.model_dump(mode="json")}
            | finding.model_dump(include={"dataset", "split", "model"})
            for position, finding in enumerate(found, first)
        ],
    )


def findings_of(connection: Connection, experiment: int, filters: Filters, since: int) -> Sequence[AnyRow]:
    """A finding about a whole dataset holds for each of its splits and models too."""
    query = select(findings).where(findings.c.experiment == experiment, findings.c.position >= since)
    for name, value in filters.items():
        query = query.where((findings.c[name] == value) | findings.c[name].is_(None))
    return connection.execute(query.order_by(findings.c.position)).all()
