"""`foldwise keys`: it works on the database, so it needs no running service and disturbs none."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import click
from sqlalchemy import Connection

from foldwise.cli.schema import open_database, prepare_database, require_schema
from foldwise.settings import Settings
from foldwise.store import keys, schema


def create_key(settings: Settings, name: str, read_only: bool) -> None:
    with open_database(settings) as database, database.read() as connection:
        is_new = schema.read_revision(connection) is None
    if is_new:
        prepare_database(settings)
    with _changing(settings) as connection:
        key = keys.create(connection, name, read_only)
    click.echo(key)
    click.echo("Keep it: it cannot be shown again. Send it as `Authorization: Bearer KEY`.", err=True)


def revoke_key(settings: Settings, name: str) -> None:
    with _changing(settings) as connection:
        keys.revoke(connection, name)


def list_keys(settings: Settings) -> None:
    require_schema(settings)
    with open_database(settings) as database, database.read() as connection:
        made = keys.list_all(connection)
    width = max((len(key.name) for key in made), default=0)
    for key in made:
        access = "revoked" if key.revoked_at else "read-only" if key.read_only else "read-write"
        click.echo(f"{key.name:{width}}  {access:10}  made {key.created_at:%Y-%m-%d %H:%M} UTC")
    if not made:
        click.echo("No key has been made, so the service answers only on this machine.", err=True)


@contextmanager
def _changing(settings: Settings) -> Iterator[Connection]:
    require_schema(settings)
    with open_database(settings) as database, database.write() as connection:
        yield connection
    # So that the change is in force by the time the command returns.
    time.sleep(keys.CACHE_SECONDS)
