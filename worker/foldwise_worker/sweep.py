"""The worker's heartbeat, and the recovery of whatever was lost.

It runs in the worker's main process, which fits nothing: a fit that holds the interpreter for a minute
cannot make a live worker look dead.
"""

import logging
import threading
import time
from collections.abc import Callable

import psutil

from foldwise.store import leases, workers
from foldwise.store.database import UNAVAILABLE, Database
from foldwise.store.work import Unit

_SWEEP_SECONDS = 1.0

_log = logging.getLogger(__name__)


class Sweep:
    def __init__(
        self, database: Database, worker: str, slots: int, lease_seconds: float, wake: Callable[[int], None]
    ) -> None:
        self._database = database
        self._worker = worker
        self._slots = slots
        self._lease_seconds = lease_seconds
        self._wake = wake
        self._lock = threading.Lock()
        self._last_beat = self._unbroken_since = float("-inf")

    def run(self) -> None:
        while True:
            try:
                with self._lock:
                    idle = self._sweep()
                self._wake(idle)
            except UNAVAILABLE as error:
                _log.warning("The database is unavailable (%s); trying again.", type(error).__name__)
            except Exception:
                _log.exception("The sweep failed; trying again.")
            time.sleep(_SWEEP_SECONDS)

    def _sweep(self) -> int:
        with self._database.write() as connection:
            workers.beat(connection, self._worker, self._slots)
            for unit in workers.held_by(connection, self._worker):
                if not _is_alive(unit.pid):
                    _log.warning("Process %s died; its work is queued again.", unit.pid)
                    leases.release_crashed(connection, Unit.of(unit))
            if self._others_had_time_to_beat() and workers.bury_silent(connection, self._lease_seconds):
                _log.warning("A worker has gone silent; its work is queued again.")
            return workers.wakeups_needed(connection)

    def _others_had_time_to_beat(self) -> bool:
        """After the database was away, or the machine asleep, every heartbeat is old."""
        now = time.time()
        if now - self._last_beat > max(self._lease_seconds / 2, 2 * _SWEEP_SECONDS):
            self._unbroken_since = now
        self._last_beat = now
        return now - self._unbroken_since >= self._lease_seconds / 2

    def retire(self, stop_processes: Callable[[], None]) -> None:
        """Hands unfinished work back with no blame. No sweep follows."""
        self._lock.acquire(timeout=5)
        stop_processes()
        try:
            with self._database.write() as connection:
                workers.retire(connection, self._worker)
        except UNAVAILABLE:
            _log.warning("The database is unavailable; this worker's units return when their leases run out.")


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
