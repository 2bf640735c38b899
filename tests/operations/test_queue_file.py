"""The embedded broker's file holds nothing that matters, so no damage to it may stop the work."""

import random
import sqlite3

import pytest

from foldwise.queue.broker import QUEUE, is_reachable, make_celery, wake
from foldwise.settings import Settings
from tests.harness.stacks import Embedded

NOISE = random.Random(0).randbytes(16384)


def execute(file, script):
    database = sqlite3.connect(file)
    database.executescript(script)
    database.close()


DAMAGE = {
    "noise": lambda file: file.write_bytes(NOISE),
    "noise after the first page": lambda file: file.write_bytes(file.read_bytes()[:4096] + NOISE),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:5000]),
    "another table": lambda file: execute(file, "DROP TABLE messages; CREATE TABLE messages (other)"),
    "garbled messages": lambda file: execute(file, "UPDATE messages SET body = CAST(x'ff7b' AS TEXT)"),
}


def count_deliveries(channel):
    return sum(channel.basic_get(QUEUE, no_ack=True) is not None for _ in range(10))


@pytest.mark.parametrize("damage", DAMAGE)
def test_messages_pass_again_after_damage(tmp_path, damage):
    celery = make_celery(Settings(data_dir=tmp_path))
    with celery.connection_for_write() as connection:
        connection.default_channel._put(QUEUE, {})
    DAMAGE[damage](tmp_path / "queue.db")
    with celery, celery.connection_for_read() as connection:
        assert count_deliveries(connection.default_channel) == 0
        assert is_reachable(celery)
        wake(celery, 2)
        assert count_deliveries(connection.default_channel) == 2


def test_a_reader_follows_when_another_process_has_replaced_the_file(tmp_path):
    celery = make_celery(Settings(data_dir=tmp_path))
    with celery, celery.connection_for_read() as connection:
        assert count_deliveries(connection.default_channel) == 0
        (tmp_path / "queue.db").unlink()
        wake(celery, 2)
        assert count_deliveries(connection.default_channel) == 2


@pytest.mark.slow
def test_a_service_starts_on_a_damaged_queue_and_outlives_more_damage(tmp_path):
    file = tmp_path / "data" / "queue.db"
    file.parent.mkdir(mode=0o700)
    file.write_bytes(NOISE)
    with Embedded(tmp_path, workers=1) as stack:
        for _ in range(2):
            stack.client.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["knn"]})
            execute(file, "PRAGMA wal_checkpoint(TRUNCATE)")
            file.write_bytes(NOISE)
        assert "The queue is damaged" in stack.logs()
        assert "Traceback" not in stack.logs() and "The worker ended" not in stack.logs()
