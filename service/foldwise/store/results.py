"""Reads stored results, for the API and for the steps that build on them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

from sqlalchemy import Connection, Executable, Table, bindparam, func, insert, select, tuple_

from foldwise.arrays import Records
from foldwise.evaluation.job import Job
from foldwise.evaluation.tasks.task import Task
from foldwise.findings.finding import Finding
from foldwise.refusal import Refusal
from foldwise.store.database import AnyRow
from foldwise.store.tables import cells, experiments, findings, folds, intervals, links, predictions, trials

Filters = Mapping[str, str]
_FIRST_BATCH = 16
_LARGEST_BATCH = 2048

_SPEC = select(experiments.c.spec).where(experiments.c.number == bindparam("experiment"))
_EXPERIMENT = select(experiments).where(experiments.c.number == bindparam("experiment"))
_CELL = select(*cells.c["job", "metrics", "search_rounds", "rescores"]).where(
    cells.c.number == bindparam("cell")
)
_SUMMARIES = (
    select(links, *cells.c["key", "status", "error", "summary", "metrics"], intervals.c.bounds)
    .select_from(
        links.join(cells).outerjoin(
            intervals,
            (intervals.c.experiment == links.c.experiment) & (intervals.c.position == links.c.position),
        )
    )
    .where(links.c.experiment == bindparam("experiment"))
    .order_by(links.c.position)
)
_FOLD_TOTALS = (
    select(
        folds.c.cell,
        func.count().label("folds"),
        (func.max(folds.c.repeat) + 1).label("repeats"),
        func.sum(folds.c.n_train).label("trained"),
        func.sum(folds.c.n_test).label("tested"),
        func.count().filter(~folds.c.converged).label("unconverged"),
    )
    .where(folds.c.cell.in_(bindparam("cells", expanding=True)))
    .group_by(folds.c.cell)
)
_HELD_OUT = (
    select(predictions.c.repeat, predictions.c.packed)
    .where(predictions.c.cell == bindparam("cell"))
    .order_by(*predictions.primary_key)
)
_FINDINGS = (
    select(findings)
    .where(findings.c.experiment == bindparam("experiment"), findings.c.position >= bindparam("since"))
    .order_by(findings.c.position)
)
_FINDING_COUNT = select(func.count()).where(findings.c.experiment == bindparam("experiment"))


def get_spec(connection: Connection, experiment: int) -> str:
    return connection.execute(_SPEC, {"experiment": experiment}).scalar_one()


def get_experiment(connection: Connection, experiment: int) -> AnyRow:
    return connection.execute(_EXPERIMENT, {"experiment": experiment}).one()


def list_links(connection: Connection, experiment: int, **place: str) -> Sequence[AnyRow]:
    query = select(links).filter_by(experiment=experiment, **place).order_by(links.c.position)
    return connection.execute(query).all()


def list_summaries(connection: Connection, experiment: int) -> Sequence[AnyRow]:
    return connection.execute(_SUMMARIES, {"experiment": experiment}).all()


def fold_totals(connection: Connection, numbers: list[int]) -> dict[int, AnyRow]:
    return {row.cell: row for row in connection.execute(_FOLD_TOTALS, {"cells": numbers})}


def held_out(connection: Connection, cell: int, task: Task) -> list[Records]:
    """A cell's held-out predictions, one array for each repeat."""
    chunks = connection.execute(_HELD_OUT, {"cell": cell}).all()
    return [
        task.unpack(b"".join(packed for _, packed in of_repeat))
        for _, of_repeat in groupby(chunks, key=lambda chunk: chunk[0])
    ]


def get_cell(connection: Connection, cell: int) -> AnyRow:
    found = connection.execute(_CELL, {"cell": cell}).first()
    if found is None:
        raise Refusal("The experiment was deleted just now.", 404)
    return found


def get_job(connection: Connection, cell: int) -> Job:
    return Job.model_validate_json(get_cell(connection, cell).job)


def stored_fold(connection: Connection, cell: int, position: int) -> tuple[AnyRow, bytes] | None:
    """One fold's row and its packed predictions, or None if the cell has been deleted."""
    place = {"cell": cell, "position": position}
    chunks = connection.scalars(
        select(predictions.c.packed).filter_by(**place).order_by(predictions.c.chunk)
    ).all()
    # Read last, so that it is there only if the predictions were whole.
    row = connection.execute(select(folds).filter_by(**place)).first()
    return None if row is None else (row, b"".join(chunks))


def iter_rows(
    connection: Connection, table: Table, cell: int, since: Sequence[int] = (), batch: int = _FIRST_BATCH
) -> Iterator[AnyRow]:
    """A cell's rows in the order of their keys, from the key `since`, fetched in growing batches."""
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
    return connection.execute(_select_rows(table, columns), {"cell": cell}).all()


@cache
def _select_rows(table: Table, columns: tuple[str, ...]) -> Executable:
    """The query for `all_rows`. It is cached, since building it costs more than running a small one."""
    return select(*table.c[columns]).where(table.c.cell == bindparam("cell")).order_by(*table.primary_key)


def list_trials(connection: Connection, cell: int, position: int) -> Sequence[AnyRow]:
    query = select(trials).where(trials.c.cell == cell, trials.c.position == position).order_by(trials.c.step)
    return connection.execute(query).all()


def add_findings(
    connection: Connection, experiment: int, found: Sequence[Finding], after_fitting: bool = False
) -> None:
    if not found:
        return
    first = connection.scalar(_FINDING_COUNT, {"experiment": experiment}) or 0
    connection.execute(
        insert(findings),
        [
            {
                "experiment": experiment,
                "position": position,
                "after_fitting": after_fitting,
                "item": finding.model_dump(mode="json"),
            }
            | finding.model_dump(include={"dataset", "split", "model"})
            for position, finding in enumerate(found, first)
        ],
    )


def list_findings(connection: Connection, experiment: int, filters: Filters, since: int) -> Sequence[AnyRow]:
    """The findings that match the filters. One about a whole dataset matches each of its splits and models."""
    query = _FINDINGS
    for name, value in filters.items():
        query = query.where((findings.c[name] == value) | findings.c[name].is_(None))
    return connection.execute(query, {"experiment": experiment, "since": since}).all()
