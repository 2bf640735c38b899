"""A worker's spare process, which runs small experiments while every other process is in a long fit.

It is started when it is needed and ends soon after, so an idle worker holds no memory for it.
"""

import logging
import subprocess
import sys
import time

from foldwise.store import leases, scheduler
from foldwise.store.database import Database
from foldwise.store.work import Results
from foldwise_worker.runtime import step_status
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.watchdog import kill_process

# Starting a process takes about as long, so shorter steps are better waited for.
_LONG_STEP_SECONDS = 2

_log = logging.getLogger(__name__)


class Spare:
    """Starts and interrupts the spare process, from the worker's main process."""

    def __init__(self, database: Database, worker: Identity, slots: int) -> None:
        self._database = database
        self._worker = worker
        self._slots = slots
        self._process: subprocess.Popen[bytes] | None = None

    def check(self) -> None:
        pid = self._process.pid if self._process and self._process.poll() is None else None
        now, statuses = time.monotonic(), step_status.read_all(self._worker.status_folder)
        ages = {process: now - status.step_began for process, status in statuses.items() if status}
        if sum(age > _LONG_STEP_SECONDS for process, age in ages.items() if process != pid) < self._slots:
            return
        if pid is None:
            self._start_if_needed()
        elif ages.get(pid, 0) > scheduler.FIRST_SECONDS:
            self._interrupt_if_needed(pid)

    def _start_if_needed(self) -> None:
        with self._database.read() as connection:
            if scheduler.find_seconds_of_next_small(connection, self._worker.name) is None:
                return
        _log.info("Every process is in a long step; starting a spare one for small experiments.")
        command = [sys.executable, "-P", "-m", "foldwise_worker.runtime.spare_process"]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def _interrupt_if_needed(self, pid: int) -> None:
        """Give up a long step for a new experiment. Its own is then no longer new, so two never undo each other."""
        with self._database.read() as connection:
            seconds = scheduler.find_seconds_of_next_small(connection, self._worker.name)
        if seconds is None or seconds >= scheduler.FIRST_SECONDS:
            return
        # While this holds the write lock, the process can neither hand in its unit nor take another.
        with self._database.write() as connection:
            now, status = time.monotonic(), step_status.read_all(self._worker.status_folder).get(pid)
            if status is None or now - status.step_began <= scheduler.FIRST_SECONDS:
                return
            _log.info("The spare process gives up a long step for a new experiment.")
            if unit := leases.held(connection, status.unit, status.attempt):
                leases.hand_in(connection, unit, unit.start, now - status.step_began, Results())
            kill_process(connection, self._worker, pid)
