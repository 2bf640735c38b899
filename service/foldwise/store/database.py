"""Connections to SQLite or PostgreSQL.

There is one writer at a time on both. Writes take milliseconds where units take seconds, so this
costs little, and no state change has to reason about another one running beside it.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import orjson
from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Float,
    Row,
    bindparam,
    create_engine,
    event,
    literal_column,
    make_url,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from foldwise.settings import Settings


class Outage(Exception):
    """The database is down, locked or full: nothing is wrong with the statement, and it may work later."""


UNAVAILABLE = (Outage, PoolTimeout)

AnyRow = Row[*tuple[Any, ...]]

_ADVISORY_LOCK_KEY = int.from_bytes(b"foldwise")
_WAIT_SECONDS = 60
_POSTGRESQL_DEFAULTS = {
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_TRANSIENT_IN_SQLITE = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "PROTOCOL")
}
# SQLSTATE: connection, read-only standby, rollback, resources, lock, operator, system.
_TRANSIENT_IN_POSTGRESQL = ("08", "25006", "40", "53", "55P03", "57", "58")


class Database:
    def __init__(self, settings: Settings, durable: bool = True) -> None:
        """Without `durable`, a power cut may undo the last commits: fine for work that is then redone."""
        self.is_sqlite = settings.database_url is None
        self._durable = durable
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(settings.data_dir / "write.lock", _WAIT_SECONDS, poll_interval=0.002)
        self.engine = create_engine(
            _url(settings),
            # A write begins its own transaction. A read has none, so it may stay open while a report is drawn.
            isolation_level="AUTOCOMMIT",
            # Statements are not prepared, since a pooler would not find them again.
            connect_args={"timeout": _WAIT_SECONDS} if self.is_sqlite else {"prepare_threshold": None},
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_pre_ping=not self.is_sqlite,
            pool_size=10,
            pool_timeout=10,
            hide_parameters=True,
        )
        event.listen(self.engine, "handle_error", _detect_outage)
        if self.is_sqlite:
            event.listen(self.engine, "connect", self._configure_sqlite)

    def _configure_sqlite(self, connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection.execute(f"PRAGMA journal_size_limit = {2**24}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._write_lock() if self.is_sqlite else nullcontext(), self.engine.begin() as connection:
            self.begin_writing(connection)
            yield connection

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Hold the lock that admits one writer to SQLite.

        SQLite's own lock does not cover a checkpoint, and before 3.51.3 a write during one can corrupt the file.
        """
        with self._thread_lock:
            try:
                held = self._file_lock.acquire()
            except Timeout:
                raise Outage("database is locked") from None
            except OSError as error:
                raise Outage(str(error)) from None
            with held:
                yield

    def begin_writing(self, connection: Connection) -> None:
        if self.is_sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        # Settings are local, since behind a pooler a session's would pass to other clients.
        connection.exec_driver_sql(
            # At a stricter level, it would not see what was written while it waited for the lock.
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            # A client that froze while writing must not hold the lock for ever.
            f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s';"
            f"{'' if self._durable else 'SET LOCAL synchronous_commit = off;'}"
            f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_KEY})"
        )

    def shrink(self) -> None:
        """Give the space of deleted rows back to the disk. If others are reading, a later checkpoint does it."""
        if self.is_sqlite:
            with self._write_lock(), self.read() as connection:
                connection.exec_driver_sql("PRAGMA busy_timeout = 50")
                try:
                    connection.connection.executescript("PRAGMA incremental_vacuum")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def _detect_outage(context: ExceptionContext) -> Outage | None:
    """An Outage to raise in place of a transient error, or None for any other.

    Drivers raise OperationalError also for a statement that can never work, which must not be retried.
    """
    error = context.original_exception
    is_operational = isinstance(context.sqlalchemy_exception, OperationalError)
    if state := getattr(error, "sqlstate", None):
        is_transient = state.startswith(_TRANSIENT_IN_POSTGRESQL)
    elif code := getattr(error, "sqlite_errorcode", None):
        is_transient = code & 0xFF in _TRANSIENT_IN_SQLITE
    else:
        is_transient = is_operational
    is_lost = context.is_disconnect and context.sqlalchemy_exception is not None
    if (is_transient or is_lost) and not context.is_pre_ping:
        return Outage(str(error).strip().partition("\n")[0])
    return None


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds by the database's clock, which all machines share."""
    if connection.dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Float)
    return literal_column("extract(epoch from clock_timestamp())", Float)


def among(column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """An IN condition for more values than a statement has parameters: 32,766 in SQLite, 65,535 in PostgreSQL."""
    return column.in_(bindparam(None, list(values), column.type, expanding=True, literal_execute=True))


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "foldwise.db"))
    url = make_url(settings.database_url)
    return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
