"""One worker process: claims units and runs them, until none is left."""

import logging
import os
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection
from sqlalchemy.exc import StatementError

from foldwise import logs
from foldwise.store import leases
from foldwise.store.database import UNAVAILABLE
from foldwise.store.work import Lease, Results, Unit
from foldwise_worker.engine.fitting import describe_error
from foldwise_worker.runtime import step_status
from foldwise_worker.runtime.identity import Identity
from foldwise_worker.runtime.saver import Saver, Unsaved
from foldwise_worker.runtime.step_status import StatusWriter
from foldwise_worker.runtime.watchdog import SLOW_SECONDS
from foldwise_worker.steps.dispatch import run_step
from foldwise_worker.workspace import Workspace

# After this a unit stores what it has and queues the rest, so results show and experiments take turns.
_UNIT_SECONDS = SLOW_SECONDS
_RETRY_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Done:
    unit: Unit
    reached: int
    seconds: float
    results: Results


class Runner:
    def __init__(self, workspace: Workspace, worker: Identity) -> None:
        self._database = workspace.database
        self._worker = worker
        self._workspace = workspace
        self._saver = Saver(self._database)

    def drain(self) -> None:
        with self._workspace.in_use(), step_status.open_writer(self._worker.status_folder) as status:
            try:
                done = None
                while lease := self._exchange(done):
                    with logs.about_experiment(lease.experiment_id):
                        done = self._run(lease, status)
                    self._workspace.release_memory_lock()
            except BaseException as error:
                if not isinstance(error, SystemExit):
                    _log.exception("A worker process failed outside any fit, and is replaced.")
                # Its status file stays, so that recovery counts this as a crash.
                os._exit(1)

    def _exchange(self, done: Done | None) -> Lease | None:
        """Hands in one unit and takes the next. Results wait in memory while the database is away."""
        may_hold_one = done is None
        while True:
            self._worker.leave_if_orphaned()
            try:
                with self._database.write() as connection:
                    # A crash of the database may have undone the claim, and brought back the one before.
                    is_lost = done is not None and not _hand_in(connection, done)
                    if may_hold_one or is_lost:
                        leases.release(connection, self._worker.name, os.getpid())
                    return leases.claim(connection, self._worker.name, os.getpid())
            except UNAVAILABLE as error:
                _log.warning("The database is unavailable; trying again. %s", error)
                # The commit may have gone through unanswered.
                may_hold_one = True
                time.sleep(_RETRY_SECONDS)
            except StatementError as error:
                if done is None or not done.results.rows:
                    raise
                done = _as_failure(done, error)

    def _run(self, lease: Lease, status: StatusWriter) -> Done:
        if lease.is_first:
            _log.info("The experiment has started.")
        unsaved = Unsaved(lease.unit)
        started, reached = time.monotonic(), lease.unit.stop
        for step in lease.missing_steps():
            if step.cell in unsaved.results.failures:
                continue
            try:
                with status.during(lease, step.number), self._saver.during(step.number, unsaved):
                    made = run_step(self._workspace, lease, step, status.note_new_fit)
            except UNAVAILABLE:
                time.sleep(_RETRY_SECONDS)
                reached = step.number
                break
            unsaved.results.merge(made)
            for cause in made.failures.values():
                _log.info("A model failed: %r", cause)
            if time.monotonic() - started > _UNIT_SECONDS:
                reached = step.number + 1
                break
        seconds = time.monotonic() - started
        _log.debug("A %s unit took %.3f s.", lease.unit.kind, seconds)
        return Done(unsaved.unit, reached, seconds, unsaved.results)


def _hand_in(connection: Connection, done: Done) -> bool:
    return leases.hand_in(connection, done.unit, done.reached, done.seconds, done.results)


def _as_failure(done: Done, error: StatementError) -> Done:
    """Results that the database refuses would be refused again after any number of refits."""
    cause = f"Its results could not be stored. {describe_error(error)}"
    cells = {row["cell"] for rows in done.results.rows.values() for row in rows}
    return replace(done, results=Results(failures=dict.fromkeys(cells, cause) | done.results.failures))
