"""Starts today's service on a database that a release saved."""

import json
import zipfile
from functools import partial
from importlib.resources import files

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, null, text

from tests.harness.stacks import Embedded, Team
from tests.saved.remake import FOLDER


def read_saved(name, member):
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        return json.loads(archive.read(f"{member}.json"))


def open_saved(name, kind, folder):
    """A stack on the saved SQLite file, or on a copy of its rows in PostgreSQL."""
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        file = archive.extract("foldwise.db", folder / "data")
    if kind == "sqlite":
        return Embedded(folder, workers=1)
    return Team(folder, workers=1, fill=partial(_copy_to_postgresql, file))


def _copy_to_postgresql(file, url):
    """At the schema that the file has, so that the service has to migrate it."""
    sqlite = create_engine(f"sqlite:///{file}")
    postgresql = create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), connect_args={"options": "-c timezone=UTC"}
    )
    with sqlite.connect() as source, postgresql.begin() as target:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(files("foldwise.migrations")))
        command.upgrade(config, source.scalar(text("SELECT version_num FROM alembic_version")))
        saved = MetaData()
        saved.reflect(source)
        for table in saved.sorted_tables:
            target.execute(table.delete())
            for row in source.execute(table.select()).mappings():
                target.execute(
                    table.insert().values(
                        {name: null() if value is None else value for name, value in row.items()}
                    )
                )
            if "number" in table.c:
                sequence = f"pg_get_serial_sequence('{table.name}', 'number')"
                target.execute(text(f"SELECT setval({sequence}, max(number)) FROM {table.name}"))
    sqlite.dispose()
    postgresql.dispose()
