"""Servers as others set them up: shared, behind TLS or a pooler, or with other defaults."""

import shutil
import sqlite3
import subprocess
from dataclasses import replace
from functools import partial

import psutil
import psycopg
import pytest
import redis
from kombu.utils import json
from sqlalchemy import func, select, text

from foldwise.planning.plan import make_plan
from foldwise.queue.broker import QUEUE, is_reachable, make_celery, wake
from foldwise.settings import Limits, Settings
from foldwise.spec.experiment import Spec
from foldwise.store import experiments, tables
from foldwise.store.database import Database
from foldwise.store.sources import find_source
from tests.harness.processes import free_port
from tests.harness.servers import Redis


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_to_redis_checks_the_certificate(team_servers, tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server = Redis(tmp_path, "--tls-port", port, *tls)
    try:
        url = f"rediss://127.0.0.1:{port}/0"
        assert not is_reachable(make_celery(Settings(broker_url=url)))
        assert is_reachable(make_celery(Settings(broker_url=f"{url}?ssl_ca_certs={certificate}")))
    finally:
        server.stop()


def test_the_variables_of_another_celery_application_are_ignored(team, monkeypatch):
    server = f"redis://127.0.0.1:{team.redis.port}"
    monkeypatch.setenv("CELERY_BROKER_URL", f"{server}/3")
    with make_celery(Settings(broker_url=f"{server}/2")) as celery:
        wake(celery, 1)
    assert [redis.from_url(f"{server}/{number}").llen(QUEUE) for number in (2, 3)] == [1, 0]


def test_the_messages_of_another_celery_application_are_not_sent_again(team):
    url = f"redis://127.0.0.1:{team.redis.port}/4"
    server = redis.from_url(url)
    server.hset(
        "unacked", "old", json.dumps([{"headers": {}, "properties": {"delivery_info": {}}}, "", "its"])
    )
    server.zadd("unacked_index", {"old": 0})
    with make_celery(Settings(broker_url=url)).connection_for_read() as connection:
        connection.default_channel.qos.restore_visible()
    assert server.hexists("unacked", "old")


def test_checking_the_embedded_broker_leaves_no_file_open(tmp_path):
    assert is_reachable(make_celery(Settings(data_dir=tmp_path)))
    assert not [it for it in psutil.Process().open_files() if it.path.startswith(str(tmp_path))]


def test_a_write_leaves_nothing_in_its_session_for_a_pooler_to_pass_on(team):
    url = team.postgres.new_database()
    database = Database(Settings(database_url=url), durable=False)
    for _ in range(10):
        with database.write() as connection:
            assert connection.scalar(text("SHOW synchronous_commit")) == "off"
            connection.execute(select(1))
    with database.read() as connection:
        assert connection.scalar(text("SELECT count(*) FROM pg_settings WHERE source = 'session'")) == 0
        assert connection.scalar(text("SELECT count(*) FROM pg_prepared_statements")) == 0
        assert connection.connection.dbapi_connection.info.transaction_status.name == "IDLE"


def test_the_defaults_of_a_postgresql_database_change_no_write(team):
    url = team.postgres.new_database("odd", "ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with psycopg.connect(url) as admin:
        admin.execute("ALTER DATABASE odd SET default_transaction_isolation = 'repeatable read'")
    with Database(Settings(database_url=url)).write() as connection:
        assert connection.scalar(text("SHOW transaction_isolation")) == "read committed"
        assert connection.scalar(select(func.concat("鍵"))) == "鍵"


def test_a_write_that_fails_stores_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        connection.execute(tables.chunks.delete())
        raise ZeroDivisionError
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.chunks))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_an_experiment_may_have_more_cells_than_a_statement_has_parameters(database):
    spec = Spec.model_validate(
        {"datasets": ["iris"], "splits": ["kfold"], "models": ["knn"], "baseline": False}
    )
    planned = make_plan(spec, partial(find_source, database), Limits())
    many = replace(planned, cells=[replace(planned.cells[0], key=str(it)) for it in range(200)])
    with database.write() as connection:
        connection.connection.dbapi_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 100)
        experiments.remove(connection, experiments.submit(connection, many))
        assert connection.scalar(select(func.count()).select_from(tables.cells)) == 0
