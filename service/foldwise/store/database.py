"""Connections to SQLite or PostgreSQL.

There is one writer at a time on both. Writes take milliseconds where units take seconds, so this
costs little, and no state change has to reason about another one running beside it.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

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
from foldwise.store.disk import Disk


class Outage(Exception):
    """The database is down, locked or full: nothing is wrong with the statement, and it may work later."""


class DiskFull(Outage):
    """SQLite's disk has no room for a write."""


UNAVAILABLE = (Outage, PoolTimeout)

AnyRow = Row[*tuple[Any, ...]]

_ADVISORY_LOCK_KEY = int.from_bytes(b"foldwise")
_WAIT_SECONDS = 60
_PAGES_PER_STEP = 512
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
        self.disk = Disk(settings.data_dir)
        self._file = settings.data_dir / "foldwise.db"
        self._durable = durable
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(settings.data_dir / "write.lock", _WAIT_SECONDS, poll_interval=0.002)
        self.engine = create_engine(
            _url(settings, self._file),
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
        event.listen(
            self.engine, "connect", self._configure_sqlite if self.is_sqlite else _configure_postgresql
        )

    def _configure_sqlite(self, connection: sqlite3.Connection, _record: Any) -> None:
        # Even a read needs this file, which the first connection makes.
        if not Path(f"{self._file}-shm").exists():
            self.disk.release_reserve_if_needed()
        connection.execute("PRAGMA foreign_keys = ON")
        # On macOS a plain fsync leaves the data in the drive's cache.
        connection.execute("PRAGMA fullfsync = ON")
        # Some builds overwrite every freed page, and a delete then needs as much room as it frees.
        connection.execute("PRAGMA secure_delete = FAST")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection.execute(f"PRAGMA journal_size_limit = {2**24}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if not self.is_sqlite:
            with self._transaction() as connection:
                yield connection
            return
        with self._write_lock():
            try:
                with self._transaction() as connection:
                    changes = _sqlite(connection).total_changes
                    yield connection
                    if _sqlite(connection).total_changes > changes:
                        self._require_room(connection)
            except DiskFull:
                # The log keeps the size that the failed write gave it.
                self._empty_log()
                raise

    @contextmanager
    def write_to_free_space(self) -> Iterator[Connection]:
        """Like `write`, for a delete: it may use the room that is kept from other writes."""
        with ExitStack() as held:
            if self.is_sqlite:
                held.enter_context(self._write_lock())
                held.enter_context(self._using_reserve())
            yield held.enter_context(self._transaction())

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            self.begin_writing(connection)
            yield connection

    def _require_room(self, connection: Connection) -> None:
        """Refuse a write that fits in SQLite's log and not in its file too: the log could never be emptied."""
        size = _read_pragma(connection, "page_count") * _read_pragma(connection, "page_size")
        if self.disk.measure_room() < max(size - self._file.stat().st_size, 0):
            raise DiskFull("the disk is full")
        self.disk.fill_reserve()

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
        """Give the space of deleted rows back to the disk, in steps that each need little of it."""
        last = None
        while self.is_sqlite:
            with self._write_lock(), self._using_reserve(), self.read() as connection:
                _sqlite(connection).executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
                left = _read_pragma(connection, "freelist_count")
            # Nothing is freed in a file that was made without `auto_vacuum`.
            if left in (0, last):
                return
            last = left

    @contextmanager
    def _using_reserve(self) -> Iterator[None]:
        """Make room for one small write. The caller holds the write lock, so no other can take that room."""
        self.disk.release_reserve_if_needed()
        try:
            self._empty_log()
            yield
        except sqlite3.OperationalError as error:
            raise Outage(str(error)) from None
        finally:
            self._empty_log()
            self.disk.fill_reserve()

    def _empty_log(self) -> None:
        """Move SQLite's log into its file. If others are reading, or there is no room, a later checkpoint does it."""
        with suppress(Outage), self.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 50")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def _configure_postgresql(connection: Any, _record: Any) -> None:
    """Have times sent in the one style that psycopg reads. PgBouncer keeps this setting for each client."""
    if not connection.info.parameter_status("DateStyle").startswith("ISO"):
        connection.execute("SET DateStyle = ISO")
        connection.commit()


def _sqlite(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _read_pragma(connection: Connection, name: str) -> int:
    return _sqlite(connection).execute(f"PRAGMA {name}").fetchone()[0]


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
        kind = DiskFull if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL else Outage
        return kind(str(error).strip().partition("\n")[0])
    return None


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds by the database's clock, which all machines share."""
    if connection.dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Float)
    return literal_column("extract(epoch from clock_timestamp())", Float)


def among(column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """An IN condition for more values than a statement has parameters: 32,766 in SQLite, 65,535 in PostgreSQL."""
    return column.in_(bindparam(None, list(values), column.type, expanding=True, literal_execute=True))


def _url(settings: Settings, file: Path) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(file))
    url = make_url(settings.database_url)
    return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
