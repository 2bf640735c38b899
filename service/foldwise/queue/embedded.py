"""A kombu transport on one SQLite file, so that a laptop needs no broker.

kombu's own SQL transport polls once a second and never deletes, and its file transport reads
half-written messages.
"""

import contextlib
import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json


class Channel(virtual.Channel):
    @cached_property
    def _database(self) -> sqlite3.Connection:
        path = self.connection.client.transport_options["path"]
        database = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
        # Losing messages loses nothing, so they need not wait for the disk.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute(
            "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, body TEXT)"
        )
        return database

    def _put(self, queue: str, message: Any, **_options: Any) -> None:
        self._database.execute(
            "INSERT INTO messages (queue, body) VALUES (?, ?)", (queue, json.dumps(message))
        )

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Looking first keeps an idle poll from taking the write lock.
        for (oldest,) in self._query("SELECT id FROM messages WHERE queue = ? ORDER BY id LIMIT 1", queue):
            for (body,) in self._query("DELETE FROM messages WHERE id = ? RETURNING body", oldest):
                return json.loads(body)
        raise Empty

    def _size(self, queue: str) -> int:
        return self._query("SELECT count(*) FROM messages WHERE queue = ?", queue)[0][0]

    def _purge(self, queue: str) -> int:
        return len(self._query("DELETE FROM messages WHERE queue = ? RETURNING id", queue))

    def close(self) -> None:
        virtual.Channel.close(self)
        if database := vars(self).pop("_database", None):
            database.close()

    def _query(self, statement: str, value: object) -> list[Any]:
        return self._database.execute(statement, (value,)).fetchall()


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.01
    connection_errors: Any = (*virtual.Transport.connection_errors, sqlite3.OperationalError)
    driver_type = "sql"
    driver_name = "foldwise"
    # This gives each pool process a pipe of its own. With a blocking transport Celery has them share one under
    # a lock, and an idle process that is killed takes the lock with it: no task would ever start again.
    implements = virtual.Transport.implements.extend(asynchronous=True)
    cycle: Any
    _timer: Any = None

    def register_with_event_loop(self, _connection: Any, loop: Any) -> None:
        self._timer = loop.call_repeatedly(self.polling_interval, self._deliver_waiting)

    def _deliver_waiting(self) -> None:
        with contextlib.suppress(Empty):
            while True:
                self.cycle.get(self._deliver)

    def close_connection(self, connection: Any) -> None:
        if self._timer:
            self._timer.cancel()
        virtual.Transport.close_connection(self, connection)
