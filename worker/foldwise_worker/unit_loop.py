"""Claims and runs units with no broker: in the caller of `InProcess`, or as one of its extra processes."""

import os
import sys
import warnings
from functools import lru_cache

from sqlalchemy.exc import StatementError
from threadpoolctl import ThreadpoolController

from foldwise.settings import Settings
from foldwise.store import leases, workers
from foldwise.store.database import Database
from foldwise_worker.engine.machine import Machine
from foldwise_worker.engine.preparing import import_learners
from foldwise_worker.runtime.units import run_unit
from foldwise_worker.workspace import Workspace

WORKER = "in-process"
LOOK_SECONDS = 0.01  # Between two looks for a unit.


@lru_cache(maxsize=1)
def _find_thread_pools(modules_loaded: int) -> ThreadpoolController:
    """The thread pools of the loaded libraries. Looking takes milliseconds, so it is done only after an import."""
    return ThreadpoolController()


class UnitLoop:
    def __init__(self, settings: Settings) -> None:
        machine = Machine(settings.worker_memory_bytes)
        self._workspace = Workspace(Database(settings, durable=False), machine, settings)
        import_learners()

    def has_work(self) -> bool:
        """Whether a unit waits. Unlike a claim, asking takes no lock."""
        with self._workspace.database.read() as connection:
            return workers.wakeups_needed(connection) > 0

    def run_next_unit(self) -> bool:
        """Claim a unit, run it and store its results. Say whether there was one."""
        with self._workspace.database.write() as connection:
            # An interrupted run may have left a lease.
            leases.release(connection, WORKER, os.getpid())
            lease = leases.claim(connection, WORKER, os.getpid())
        if lease is None:
            return False
        # On one thread, as on a worker, numbers do not depend on the machine's size. Warnings are for findings to say.
        with (
            self._workspace.in_use(),
            _find_thread_pools(len(sys.modules)).limit(limits=1),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                outcome = run_unit(self._workspace, lease)
            finally:
                self._workspace.release_memory_lock()
        try:
            with self._workspace.database.write() as connection:
                outcome.hand_in(connection)
        except StatementError as error:
            if not outcome.results.rows:
                raise
            with self._workspace.database.write() as connection:
                outcome.as_failure(error).hand_in(connection)
        return True

    def close(self) -> None:
        self._workspace.database.engine.dispose()
