"""A kombu transport on one SQLite file, so that a laptop needs no broker.

kombu's own SQL transport polls once a second and never deletes, and its file transport reads
half-written messages.
"""

import contextlib
import logging
import sqlite3
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from filelock import FileLock
from kombu.transport import virtual
from kombu.utils import json

# The plain ERROR is what a file with another table gives.
_DAMAGE = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR)

_log = logging.getLogger(__name__)


class QueueFile:
    """The file of messages. They only wake workers, so a damaged file is replaced by an empty one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = FileLock(path.with_suffix(".lock"), poll_interval=0.002)
        self._database: sqlite3.Connection | None = None
        self._inode: int | None = None

    def query(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connect().execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                raise
            with self._lock:
                if self._find_inode() == self._inode:
                    _log.warning("The queue is damaged (%s); starting an empty one.", error)
                    self._remove()
            return self._connect().execute(statement, values).fetchall()

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _connect(self) -> sqlite3.Connection:
        """The connection, which is made anew if another process has replaced the file."""
        if self._database and self._find_inode() == self._inode:
            return self._database
        with self._lock:
            self.close()
            if self._find_inode() is None:
                self._remove()
            database = sqlite3.connect(self._path, timeout=5, isolation_level=None, check_same_thread=False)
            self._inode = self._find_inode()
            # Losing messages loses nothing, so they need not wait for the disk.
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute(
                "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, body TEXT)"
            )
            self._database = database
            return database

    def _find_inode(self) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return self._path.stat().st_ino
        return None

    def _remove(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)


class Channel(virtual.Channel):
    @cached_property
    def _file(self) -> QueueFile:
        return QueueFile(Path(self.connection.client.transport_options["path"]))

    def _put(self, queue: str, message: Any, **_options: Any) -> None:
        self._file.query("INSERT INTO messages (queue, body) VALUES (?, ?)", queue, json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Looking first keeps an idle poll from taking the write lock.
        for (oldest,) in self._file.query(
            "SELECT id FROM messages WHERE queue = ? ORDER BY id LIMIT 1", queue
        ):
            # As bytes, since damaged text would fail the statement and stay first in line.
            taking = "DELETE FROM messages WHERE id = ? RETURNING CAST(body AS BLOB)"
            for (body,) in self._file.query(taking, oldest):
                with contextlib.suppress(ValueError, TypeError):
                    return json.loads(body)
        raise Empty

    def _size(self, queue: str) -> int:
        return self._file.query("SELECT count(*) FROM messages WHERE queue = ?", queue)[0][0]

    def _purge(self, queue: str) -> int:
        return len(self._file.query("DELETE FROM messages WHERE queue = ? RETURNING id", queue))

    def close(self) -> None:
        virtual.Channel.close(self)
        if file := vars(self).pop("_file", None):
            file.close()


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
