"""Connections to SQLite or PostgreSQL.

There is one writer at a time on both. Writes take milliseconds where units take seconds, so this
costs little, and no state change has to reason about another one running beside it.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Float,
    Row,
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

_WRITE_LOCK = int.from_bytes(b"foldwise")
_WAIT_SECONDS = 60
_POSTGRESQL_OPTIONS = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_PASSING_IN_SQLITE = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "PROTOCOL")
}
# SQLSTATE: connection, read-only standby, rollback, resources, lock, operator, system.
_PASSING_IN_POSTGRESQL = ("08", "25006", "40", "53", "55P03", "57", "58")


class Database:
    def __init__(self, settings: Settings, durable: bool = True) -> None:
        """Without `durable`, a power cut may undo the last commits: fine for work that is then redone."""
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._durable = durable
        self._writing = threading.Lock()
        self.engine = create_engine(
            url,
            connect_args={"timeout": _WAIT_SECONDS} if self.is_sqlite else _POSTGRESQL_OPTIONS,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_pre_ping=not self.is_sqlite,
            pool_size=10,
            pool_timeout=10,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", self._configure)
        event.listen(self.engine, "handle_error", _name_outage)

    def _configure(self, connection: Any, _record: Any) -> None:
        if self.is_sqlite:
            connection.isolation_level = None
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            connection.execute(f"PRAGMA journal_size_limit = {2**24}")
            return
        # A client that froze while writing must not hold the write lock for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'")
        if not self._durable:
            connection.execute("SET synchronous_commit = off")
        connection.commit()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if self.is_sqlite:
            # Threads queue here in turn; SQLite's own wait sleeps and retries.
            with self._writing, self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
                yield connection

    def shrink(self) -> None:
        """After a deletion, hands the space back now. If others are busy, SQLite's own checkpoint does it later."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA busy_timeout = 50")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def _name_outage(context: ExceptionContext) -> Outage | None:
    """Drivers raise OperationalError also for a statement that can never work, which must not be retried."""
    error = context.original_exception
    is_operational = isinstance(context.sqlalchemy_exception, OperationalError)
    if state := getattr(error, "sqlstate", None):
        passes = state.startswith(_PASSING_IN_POSTGRESQL)
    elif code := getattr(error, "sqlite_errorcode", None):
        passes = code & 0xFF in _PASSING_IN_SQLITE
    else:
        passes = is_operational
    is_lost = context.is_disconnect and context.sqlalchemy_exception is not None
    if (passes or is_lost) and not context.is_pre_ping:
        return Outage(str(error).strip().partition("\n")[0])
    return None


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds by the database's clock, which all machines share."""
    if connection.dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Float)
    return literal_column("extract(epoch from clock_timestamp())", Float)


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "foldwise.db"))
    url = make_url(settings.database_url)
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url
