import shutil
import sqlite3
import subprocess
from contextlib import closing
from importlib.resources import files

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from click import ClickException
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from foldwise.cli.schema import is_prepared, prepare_database
from foldwise.settings import Settings
from foldwise.store import database as database_module
from foldwise.store import schema
from foldwise.store.database import UNAVAILABLE, Database
from foldwise.store.tables import experiments, folds, links, metadata
from tests.harness.processes import free_port
from tests.harness.servers import postgres_programs


def test_migrations_build_the_schema_that_the_code_expects(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        assert schema.read_revision(connection) == schema.REVISION


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_migrations_keep_sqlite_from_using_a_number_again(database):
    """Alembic neither compares this nor keeps it when it copies a table."""
    with database.read() as connection:
        found = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
        assert set(found.scalars()) == {name for name, it in metadata.tables.items() if "number" in it.c}


def test_the_stated_revision_is_the_newest_migration():
    assert ScriptDirectory(str(files("foldwise.migrations"))).get_heads() == [schema.REVISION]


def test_a_statement_that_can_never_work_is_no_outage(database):
    too_wide = "SELECT " + ", ".join(["1"] * 40_000)
    with pytest.raises(DBAPIError) as raised, database.read() as connection:
        connection.exec_driver_sql(too_wide)
    assert type(raised.value).__name__ == "OperationalError"
    assert not isinstance(raised.value, UNAVAILABLE)


def test_a_server_that_is_not_there_is_an_outage():
    database = Database(Settings(database_url=f"postgresql://foldwise@127.0.0.1:{free_port()}/none"))
    with pytest.raises(UNAVAILABLE), database.read():
        pass


def test_a_locked_file_is_an_outage(tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "_WAIT_SECONDS", 0.01)
    other = sqlite3.connect(tmp_path / "foldwise.db")
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(UNAVAILABLE), Database(Settings(data_dir=tmp_path)).write():
        pass
    other.close()


def test_no_other_process_writes_during_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "_WAIT_SECONDS", 0.01)
    own, other = Database(Settings(data_dir=tmp_path)), Database(Settings(data_dir=tmp_path))
    with own.write() as connection:
        # SQLite lets go of its lock, and then makes the checkpoint.
        connection.exec_driver_sql("COMMIT")
        with pytest.raises(UNAVAILABLE), other.write():
            pass
        with pytest.raises(UNAVAILABLE):
            other.shrink()


def test_a_dump_of_a_running_postgresql_restores(team, tmp_path):
    experiment = team.client.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["knn"]})
    live, empty, dump = team.settings().database_url, team.postgres.new_database(), tmp_path / "backup.dump"
    programs = postgres_programs()
    subprocess.run([programs / "pg_dump", "--format", "custom", "--file", dump, live], check=True)
    subprocess.run([programs / "pg_restore", "--no-owner", "--dbname", empty, dump], check=True)
    assert is_prepared(Settings(database_url=empty))
    with Database(Settings(database_url=empty)).read() as connection:
        its_folds = select(folds.c.test).join(links, links.c.cell == folds.c.cell).join(experiments)
        restored = connection.scalars(
            its_folds.where(experiments.c.id == experiment["id"]).order_by(links.c.position)
        )
        assert restored.all() == [row["test"] for row in experiment.table("folds")]


ALTERING = """
from alembic import op
revision, down_revision = "next", {!r}
def upgrade():
    with op.batch_alter_table("cells", recreate="always"):
        pass
"""


def test_a_migration_that_copies_a_table_keeps_the_rows_that_refer_to_it(embedded, tmp_path, monkeypatch):
    embedded.client.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["knn"]})
    live = sqlite3.connect(embedded.settings().data_dir / "foldwise.db")
    with closing(live), closing(sqlite3.connect(tmp_path / "foldwise.db")) as copy:
        live.backup(copy)
        (before,) = copy.execute("SELECT count(*) FROM folds").fetchone()
    scripts = shutil.copytree(files("foldwise.migrations"), tmp_path / "scripts")
    (scripts / "versions" / "next.py").write_text(ALTERING.format(schema.REVISION))
    monkeypatch.setattr(schema, "_SCRIPTS", scripts)
    database = Database(Settings(data_dir=tmp_path))
    schema.migrate(database)
    with database.read() as connection:
        assert schema.read_revision(connection) == "next"
        assert connection.scalar(select(func.count()).select_from(folds)) == before > 0
        assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1


def test_an_encoding_that_lacks_most_scripts_is_refused(team):
    url = team.postgres.new_database(options="ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(ClickException, match="encoding is LATIN1"):
        prepare_database(Settings(database_url=url))
