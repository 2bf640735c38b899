"""One worker process: claims units and runs them, until none is left."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import StatementError

from foldwise import logs
from foldwise.store import leases
from foldwise.store.database import UNAVAILABLE
from foldwise.store.work import Lease
from foldwise_worker.runtime import step_status
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.saver import Saver, Unsaved
from foldwise_worker.runtime.step_status import StatusWriter
from foldwise_worker.runtime.units import RETRY_SECONDS, UnitOutcome, run_unit
from foldwise_worker.workspace import Workspace

_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, workspace: Workspace, worker: Identity, is_spare: bool) -> None:
        self._is_spare = is_spare
        self._database = workspace.database
        self._worker = worker
        self._workspace = workspace
        self._saver = Saver(self._database)

    def drain(self) -> None:
        with self._workspace.in_use(), step_status.open_writer(self._worker.status_folder) as status:
            try:
                outcome = None
                while lease := self._hand_in_and_claim(outcome):
                    with logs.about_experiment(lease.experiment_id):
                        outcome = self._run(lease, status)
                    self._workspace.release_memory_lock()
            except BaseException as error:
                if not isinstance(error, SystemExit):
                    _log.exception("A worker process failed outside any fit, and is replaced.")
                # Its status file stays, so that recovery counts this as a crash.
                os._exit(1)

    def _hand_in_and_claim(self, outcome: UnitOutcome | None) -> Lease | None:
        """Hand in one unit and claim the next. Results wait in memory while the database is away."""
        may_hold_lease = outcome is None
        while True:
            self._worker.leave_if_orphaned()
            try:
                with self._database.write() as connection:
                    # A crash of the database may have undone the claim, and brought back the one before.
                    is_lost = outcome is not None and not outcome.hand_in(connection)
                    if may_hold_lease or is_lost:
                        leases.release(connection, self._worker.name, os.getpid())
                    return leases.claim(connection, self._worker.name, os.getpid(), self._is_spare)
            except UNAVAILABLE as error:
                _log.warning("The database is unavailable; trying again. %s", error)
                # The commit may have gone through unanswered.
                may_hold_lease = True
                time.sleep(RETRY_SECONDS)
            except StatementError as error:
                if outcome is None or not outcome.results.rows:
                    raise
                outcome = outcome.as_failure(error)

    def _run(self, lease: Lease, status: StatusWriter) -> UnitOutcome:
        @contextmanager
        def watch(step: int, unsaved: Unsaved) -> Iterator[None]:
            with status.during(lease, step), self._saver.during(step, unsaved):
                yield

        return run_unit(self._workspace, lease, watch, status.note_new_fit)
