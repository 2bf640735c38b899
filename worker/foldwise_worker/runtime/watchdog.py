"""Watches the slow steps of the pool processes, from the worker's main process.

Neither signals, threads nor Celery's time limits stop a fit inside native code. Killing its process does, and
Celery starts another.
"""

import contextlib
import logging
import time

import psutil
from sqlalchemy import Connection

from foldwise import logs
from foldwise.store import experiments, leases
from foldwise.store.database import Database
from foldwise.store.work import Results, Unit
from foldwise_worker.runtime import step_status
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.step_status import StepStatus

CHECK_SECONDS = 0.25
# A process must start no further step of its unit after one that took this long: those were handed back.
SLOW_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, database: Database, worker: Identity) -> None:
        self._database = database
        self._worker = worker

    def check(self) -> None:
        """Stop the fits that have timed out or are no longer wanted, and free the steps behind slow ones."""
        # Before the reading, so that no step seems to have lasted longer than it did.
        now = time.monotonic()
        for pid, status in step_status.read_all(self._worker.status_folder).items():
            if status and now - status.step_began > min(SLOW_SECONDS, status.fit_timeout_seconds):
                with self._database.read() as connection:
                    unit = _still_wanted(connection, status)
                if unit is None or _has_timed_out(unit, status, now):
                    self._stop(pid)
                elif status.step + 1 < unit.stop and now - status.step_began > SLOW_SECONDS:
                    with self._database.write() as connection:
                        leases.hand_back_from(connection, unit, status.step + 1)

    def _stop(self, pid: int) -> None:
        # While this holds the write lock, the process can neither hand in its unit nor take another.
        with self._database.write() as connection:
            now, status = time.monotonic(), step_status.read_all(self._worker.status_folder).get(pid)
            if status is None:
                return
            if (unit := _still_wanted(connection, status)) is None:
                _log.info("Stopping a fit that is no longer wanted, in process %s.", pid)
            elif _has_timed_out(unit, status, now):
                _time_out(connection, unit, status, now)
            else:
                return
            kill_process(connection, self._worker, pid)


def kill_process(connection: Connection, worker: Identity, pid: int) -> None:
    """Kill one of the worker's processes, and queue its unit again without counting a crash."""
    leases.release(connection, worker.name, pid)
    _kill_child(pid)
    step_status.remove(worker.status_folder, pid)


def _still_wanted(connection: Connection, status: StepStatus) -> Unit | None:
    unit = leases.held(connection, status.unit, status.attempt)
    return unit if unit and leases.is_active(connection, unit.step(status.step).cell) else None


def _has_timed_out(unit: Unit, status: StepStatus, now: float) -> bool:
    return unit.kind.fits_models and now - status.fit_began > status.fit_timeout_seconds


def _time_out(connection: Connection, unit: Unit, status: StepStatus, now: float) -> None:
    """Fail the step's cell, and queue the whole unit again: its unsaved results die with the process."""
    cause = f"A fit timed out: fit_timeout_seconds is {status.fit_timeout_seconds:g}. Raise that, or use `sample`."
    with logs.about_experiment(experiments.get_id(connection, unit.experiment)):
        _log.info("A model failed. %s", cause)
    failure = Results(failures={unit.step(status.step).cell: cause})
    leases.hand_in(connection, unit, unit.start, now - status.step_began, failure)


def _kill_child(pid: int) -> None:
    """Kill a process only if it is our child, since the id of one that died may be another's by now."""
    for child in psutil.Process().children():
        if child.pid == pid:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
