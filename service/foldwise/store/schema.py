"""Brings a database to the current schema, and says whether one is there."""

from importlib.resources import files

from sqlalchemy import Connection, inspect, text

from foldwise.store.database import Database

# The newest migration. Stated here so that the API need not load Alembic; a test holds the two together.
REVISION = "0001"


def migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    if database.is_sqlite:
        with database.read() as connection:
            # Both last in the file. The first hands deleted rows' space back, and must precede any table.
            connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    config = Config()
    config.set_main_option("script_location", str(files("foldwise.migrations")).replace("%", "%%"))
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
