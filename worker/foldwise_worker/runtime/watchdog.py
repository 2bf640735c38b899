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

LOOK_SECONDS = 0.25
# A process must start no further step of its unit after one that took this long: those were handed back.
SLOW_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, database: Database, worker: Identity) -> None:
        self._database = database
        self._worker = worker

    def look(self) -> None:
        # Before the reading, so that no step seems to have lasted longer than it did.
        now = time.monotonic()
        for pid, sign in step_status.read_all(self._worker.status_folder).items():
            if sign and now - sign.step_began > min(SLOW_SECONDS, sign.fit_timeout_seconds):
                with self._database.read() as connection:
                    unit = _still_wanted(connection, sign)
                if unit is None or _is_late(unit, sign, now):
                    self._stop(pid)
                elif sign.step + 1 < unit.stop and now - sign.step_began > SLOW_SECONDS:
                    with self._database.write() as connection:
                        leases.hand_back_from(connection, unit, sign.step + 1)

    def _stop(self, pid: int) -> None:
        # While this holds the write lock, the process can neither hand in its unit nor take another.
        with self._database.write() as connection:
            now, sign = time.monotonic(), step_status.read_all(self._worker.status_folder).get(pid)
            if sign is None:
                return
            if (unit := _still_wanted(connection, sign)) is None:
                _log.info("Stopping a fit that is no longer wanted, in process %s.", pid)
            elif _is_late(unit, sign, now):
                _time_out(connection, unit, sign, now)
            else:
                return
            leases.release(connection, self._worker.name, pid)
            _kill_child(pid)
            step_status.remove(self._worker.status_folder, pid)


def _still_wanted(connection: Connection, sign: StepStatus) -> Unit | None:
    unit = leases.held(connection, sign.unit, sign.attempt)
    return unit if unit and leases.is_active(connection, unit.step(sign.step).cell) else None


def _is_late(unit: Unit, sign: StepStatus, now: float) -> bool:
    return unit.kind.fits_models and now - sign.fit_began > sign.fit_timeout_seconds


def _time_out(connection: Connection, unit: Unit, sign: StepStatus, now: float) -> None:
    """Results that the process has not stored die with it, so the whole unit is queued again."""
    cause = (
        f"A fit timed out: fit_timeout_seconds is {sign.fit_timeout_seconds:g}. Raise that, or use `sample`."
    )
    with logs.about_experiment(experiments.get_id(connection, unit.experiment)):
        _log.info("A model failed. %s", cause)
    failure = Results(failures={unit.step(sign.step).cell: cause})
    leases.hand_in(connection, unit, unit.start, now - sign.step_began, failure)


def _kill_child(pid: int) -> None:
    """Looked up among our children, since the id of one that died may be a stranger's by now."""
    for child in psutil.Process().children():
        if child.pid == pid:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
