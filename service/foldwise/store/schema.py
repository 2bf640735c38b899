"""Brings a database to the current schema, and says whether one is there."""

from importlib.resources import files

from sqlalchemy import Connection, inspect, text

from foldwise.refusal import Refusal
from foldwise.store.database import Database

# The newest migration. Stated here so that the API need not load Alembic; a test holds the two together.
REVISION = "0002"
_SCRIPTS = files("foldwise.migrations")


def migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    with database.engine.begin() as connection:
        if database.is_sqlite:
            # Both are kept in the file. The first lets `shrink` free space, and must precede any table.
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # Alembic alters a table by copying and dropping it, which would cascade to every result.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        else:
            _require_unicode(connection)
        database.begin_writing(connection)
        if (revision := read_revision(connection) or "") > REVISION:
            raise Refusal(f"The database is at schema {revision}, from a later release. Upgrade Foldwise.")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    database.engine.dispose()


def _require_unicode(connection: Connection) -> None:
    """Refuse a database that cannot hold all text. SQL_ASCII can, since it stores bytes as they come."""
    if (encoding := connection.scalar(text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
        raise Refusal(
            f"The database's encoding is {encoding}, which lacks most scripts. Create one with UTF8."
        )


def lacks_write_ahead_log(database: Database) -> bool:
    """Whether SQLite is in another journal mode, as a restored copy may be. Reads and writes would then block."""
    with database.read() as connection:
        return database.is_sqlite and connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal"


def read_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
