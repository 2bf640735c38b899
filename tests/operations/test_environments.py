"""Settings of the machine and its servers that differ from the usual ones."""

from datetime import UTC, datetime

import psutil
import pytest
from sqlalchemy import select

from foldwise.cli.schema import prepare_database
from foldwise.refusal import Refusal
from foldwise.settings import Settings
from foldwise.store import keys, tables
from foldwise.store.database import Database
from foldwise_worker.engine.machine import Machine


@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
def test_times_come_back_from_postgresql_in_any_date_style(team, style):
    settings = Settings(database_url=team.postgres.new_database())
    database = Database(settings)
    with database.read() as connection:
        connection.exec_driver_sql(f"ALTER DATABASE {database.engine.url.database} SET datestyle = '{style}'")
    database.engine.dispose()
    prepare_database(settings)
    before = datetime.now(UTC)
    with database.write() as connection:
        keys.create(connection, "admin", read_only=False)
    with database.read() as connection:
        assert before <= connection.scalar(select(tables.keys.c.created_at)) <= datetime.now(UTC)
    database.engine.dispose()


def test_sqlite_is_asked_to_flush_the_drives_cache_where_fsync_does_not(tmp_path):
    with Database(Settings(data_dir=tmp_path)).read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_workers_that_share_a_machine_share_its_memory():
    Machine().reserve(2**20, "a fold", "")
    with pytest.raises(Refusal, match="the worker's budget is 1 MiB"):
        Machine(workers=psutil.virtual_memory().total * 3 // 4 // 2**20).reserve(2**21, "a fold", "")


def test_the_histogram_of_requests_reaches_past_the_longest_wait(embedded):
    bounds = {name.split('le="')[1].split('"')[0] for name in embedded.metrics() if 'le="' in name}
    assert {"0.005", "30.0", "60.0", "600.0"} <= bounds
