"""The worker's heartbeat, and the recovery of whatever was lost.

It runs in the worker's main process, which fits nothing: a fit that holds the interpreter for a minute
cannot make a live worker look dead.
"""

import logging
import threading
import time
from collections.abc import Callable

import psutil
from sqlalchemy import Connection

from foldwise import logs
from foldwise.store import experiments, leases, mismatches, workers
from foldwise.store.database import UNAVAILABLE, Database
from foldwise.store.work import Unit
from foldwise_worker.runtime import step_status
from foldwise_worker.runtime.identity import Identity

HEARTBEAT_SECONDS = 1.0

_log = logging.getLogger(__name__)


class Recovery:
    def __init__(self, database: Database, worker: Identity, slots: int, lease_seconds: float) -> None:
        self._database = database
        self._worker = worker
        self._slots = slots
        self._lease_seconds = lease_seconds
        self._lock = threading.Lock()
        self._last_beat = self._unbroken_since = float("-inf")

    def run(self) -> None:
        """Record a heartbeat, and queue again the units of dead processes and workers."""
        with self._lock, self._database.write() as connection:
            workers.record_heartbeat(connection, self._worker.name, self._slots)
            self._recover_own(connection)
            if self._others_had_time_to_beat():
                for unit in workers.remove_expired(connection, self._lease_seconds):
                    _queue_again(connection, unit, unit.start, "A worker has gone silent")
                mismatches.explain_waits(connection)

    def _recover_own(self, connection: Connection) -> None:
        statuses = step_status.read_all(self._worker.status_folder)
        dead = {pid for pid in statuses if not _is_alive(pid)}
        for row in workers.held_by(connection, self._worker.name):
            if row.pid in dead:
                status = statuses[row.pid]
                _queue_again(
                    connection,
                    Unit.from_row(row),
                    status.step if status else row.start,
                    f"Process {row.pid} died",
                )
            elif row.pid not in statuses:
                # It handed the unit in, and a crash of the database undid that.
                leases.release(connection, self._worker.name, row.pid)
        for pid in dead:
            step_status.remove(self._worker.status_folder, pid)

    def _others_had_time_to_beat(self) -> bool:
        """Whether other workers' heartbeats can be judged. After an outage or a sleep, all of them are old."""
        now = time.time()
        if now - self._last_beat > max(self._lease_seconds / 2, 2 * HEARTBEAT_SECONDS):
            self._unbroken_since = now
        self._last_beat = now
        return now - self._unbroken_since >= self._lease_seconds / 2

    def retire(self, stop_processes: Callable[[], None]) -> None:
        """Stop the heartbeat and the processes, and queue their units again without counting a crash."""
        # Never released, so that no heartbeat follows.
        self._lock.acquire(timeout=3)
        stop_processes()
        try:
            with self._database.write() as connection:
                workers.remove(connection, self._worker.name)
        except UNAVAILABLE:
            _log.warning("The database is unavailable; this worker's units return when their leases run out.")


def _queue_again(connection: Connection, unit: Unit, last_step: int, cause: str) -> None:
    with logs.about_experiment(experiments.get_id(connection, unit.experiment)):
        is_queued = leases.release_crashed(connection, unit, last_step)
        _log.warning("%s; %s.", cause, "its work is queued again" if is_queued else "its model has failed")


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
