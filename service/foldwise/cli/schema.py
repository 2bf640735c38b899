"""Prepares the database, or checks that it was prepared."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import click
from sqlalchemy.exc import DatabaseError

from foldwise.refusal import Refusal
from foldwise.settings import Settings
from foldwise.store import experiments, keys, schema
from foldwise.store.database import UNAVAILABLE, Database

_WAIT_SECONDS = 60


class DatabaseDown(click.ClickException):
    """The database is unavailable, and a later try may work."""


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    try:
        database = Database(settings)
        yield database
        database.engine.dispose()
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    except (DatabaseError, *UNAVAILABLE) as error:
        cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
        kind = DatabaseDown if isinstance(error, UNAVAILABLE) else click.ClickException
        raise kind(f"The database cannot be used: {cause}") from None


def is_prepared(settings: Settings) -> bool:
    with open_database(settings) as database:
        return _is_current(database)


def _is_current(database: Database) -> bool:
    with database.read() as connection:
        return schema.read_revision(connection) == schema.REVISION


def prepare_if_needed(settings: Settings) -> None:
    """Like `prepare_database`, but skip a migration that is not needed: loading Alembic would slow every start."""
    with open_database(settings) as database:
        if not _is_current(database) or schema.lacks_write_ahead_log(database):
            schema.migrate(database)
        _restart_outdated(database)


def _restart_outdated(database: Database) -> None:
    with database.write() as connection:
        experiments.restart_outdated(connection)


def require_schema(settings: Settings) -> None:
    if not is_prepared(settings):
        raise click.ClickException(
            "The database is not at this release's schema. Run `foldwise migrate` first."
        )


def await_schema(settings: Settings) -> None:
    """Require the schema, and wait for a database that is down: after a power cut, services start in any order."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            return require_schema(settings)
        except DatabaseDown as down:
            click.echo(f"{down.message} (trying again)", err=True)
            time.sleep(2)
    return require_schema(settings)


def has_keys(settings: Settings) -> bool:
    with open_database(settings) as database, database.read() as connection:
        return schema.read_revision(connection) is not None and bool(keys.list_all(connection))


def prepare_database(settings: Settings) -> None:
    with open_database(settings) as database:
        schema.migrate(database)
        _restart_outdated(database)
