"""Stores the analysis of an experiment. It is written all at once, and deleted on a resume."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, insert, select, update

from foldwise.store import results
from foldwise.store.database import AnyRow
from foldwise.store.tables import (
    comparisons,
    experiments,
    findings,
    intervals,
    rankings,
    renderings,
    requirements,
    segments,
)
from foldwise.store.work import Analysis

_OWN = bindparam("own", type_=experiments.c.number.type)
_OUTCOME = ("conclusion", "main_split", "methods", "passed", "is_whole")
_UPDATE = update(experiments).where(experiments.c.number == _OWN)
_EQUAL_EXPERIMENT = (
    select(experiments.c.number, *experiments.c[_OUTCOME])
    .where(
        experiments.c.question
        == select(experiments.c.question)
        .where(experiments.c.number == _OWN)
        .correlate(None)
        .scalar_subquery(),
        experiments.c.is_whole,
    )
    .limit(1)
)


def _belongs_to_analysis(table: Table, experiment: str) -> list[ColumnElement[bool]]:
    owned = table.c.experiment == bindparam(experiment)
    return [owned, table.c.after_fitting] if table is findings else [owned]


_ROW_TABLES = (intervals, comparisons, rankings, segments, requirements)
_TABLES = (*_ROW_TABLES, findings)
_COPIES = [
    insert(table).from_select(
        list(table.c), select(_OWN, *list(table.c)[1:]).where(*_belongs_to_analysis(table, "equal"))
    )
    for table in _TABLES
]


def save(connection: Connection, experiment: int, analysis: Analysis) -> None:
    for table in _ROW_TABLES:
        if rows := getattr(analysis, table.name):
            connection.execute(insert(table), [{"experiment": experiment, **row} for row in rows])
    results.add_findings(connection, experiment, analysis.findings, after_fitting=True)
    _set_outcome(connection, experiment, analysis)


def _set_outcome(connection: Connection, experiment: int, outcome: Analysis | AnyRow) -> None:
    connection.execute(_UPDATE, {"own": experiment} | {name: getattr(outcome, name) for name in _OUTCOME})


def copy_existing(connection: Connection, experiment: int) -> bool:
    """Copy the analysis of an experiment with the same cells and options. Give False if there is none."""
    equal = connection.execute(_EQUAL_EXPERIMENT, {"own": experiment}).first()
    if equal is None:
        return False
    for copy in _COPIES:
        connection.execute(copy, {"own": experiment, "equal": equal.number})
    _set_outcome(connection, experiment, equal)
    return True


def remove(connection: Connection, experiment: int) -> None:
    for table in _TABLES:
        connection.execute(delete(table).where(*_belongs_to_analysis(table, "own")), {"own": experiment})
    connection.execute(delete(renderings).where(renderings.c.experiment == experiment))
    connection.execute(_UPDATE, {"own": experiment, **dict.fromkeys(_OUTCOME), "is_whole": False})


def find_comparisons(connection: Connection, experiment: int, position: int) -> AnyRow | None:
    """The comparisons of one link with each later one of its leaderboard."""
    query = select(comparisons).where(
        comparisons.c.experiment == experiment, comparisons.c.position == position
    )
    return connection.execute(query).first()


def list_items(connection: Connection, table: Table, experiment: int, position: int) -> list[dict[str, Any]]:
    """A link's segments or requirements."""
    query = select(table.c["items"]).where(table.c.experiment == experiment, table.c.position == position)
    return connection.scalar(query) or []


def list_rankings(connection: Connection, experiment: int, since: int) -> Sequence[AnyRow]:
    query = select(rankings).where(rankings.c.experiment == experiment, rankings.c.position >= since)
    return connection.execute(query.order_by(rankings.c.position)).all()
