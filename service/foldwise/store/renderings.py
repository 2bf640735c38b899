"""Keeps the pictures and the report of an experiment that has ended. A resume drops them with its analysis."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from foldwise.store.database import AnyRow
from foldwise.store.tables import experiments, renderings


def find(connection: Connection, experiment: int, name: str) -> bytes | None:
    query = select(renderings.c.content).where(
        renderings.c.experiment == experiment, renderings.c.name == name
    )
    return connection.scalar(query)


def save(connection: Connection, experiment: AnyRow, files: Mapping[str, bytes]) -> None:
    """Store rendered files, unless the experiment was resumed or deleted since its row was read."""
    number = experiment.number
    ended = connection.scalar(select(experiments.c.finished_at).where(experiments.c.number == number))
    if ended is None or ended != experiment.finished_at:
        return
    connection.execute(
        delete(renderings).where(renderings.c.experiment == number, renderings.c.name.in_(files))
    )
    connection.execute(
        insert(renderings),
        [{"experiment": number, "name": name, "content": content} for name, content in files.items()],
    )
