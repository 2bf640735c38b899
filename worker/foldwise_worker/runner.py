"""One worker process: claims units and runs them, until none is left."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy.exc import DBAPIError

from foldwise.store import leases, workers
from foldwise.store.database import UNAVAILABLE
from foldwise.store.work import Lease, Results
from foldwise_worker.engine.fitting import cause_of
from foldwise_worker.steps import Steps
from foldwise_worker.watchdog import Watchdog
from foldwise_worker.workspace import Workspace

# After this a unit stores what it has and queues the rest, so results show and experiments take turns.
_UNIT_SECONDS = 0.5
_RETRY_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Done:
    lease: Lease
    reached: int
    seconds: float
    results: Results


class Runner:
    def __init__(self, workspace: Workspace, worker: str, wake: Callable[[int], None]) -> None:
        self._database = workspace.database
        self._worker = worker
        self._wake = wake
        self._parent = os.getppid()
        self._workspace = workspace
        self._watchdog = Watchdog(self._database, self._wake_idle)

    def drain(self) -> None:
        self._watchdog.busy.set()
        try:
            done = None
            with self._workspace.in_use():
                while lease := self._exchange(done):
                    done = self._run(lease)
                    self._workspace.pass_turn()
        except BaseException:
            # A process that lives on with a unit it has dropped would hold the lease for ever.
            _log.exception("A worker process failed outside any fit, and is replaced.")
            os._exit(1)
        self._watchdog.busy.clear()

    def _exchange(self, done: Done | None) -> Lease | None:
        """Hands in one unit and takes the next. Results wait in memory while the database is away."""
        may_hold_one = done is None
        while os.getppid() == self._parent:
            try:
                with self._database.write() as connection:
                    if done:
                        leases.settle(connection, done.lease.unit, done.reached, done.seconds, done.results)
                    if may_hold_one:
                        leases.release(connection, self._worker, os.getpid())
                    lease = leases.claim(connection, self._worker, os.getpid())
                    idle = workers.wakeups_needed(connection) if lease else 0
            except UNAVAILABLE as error:
                _log.warning("The database is unavailable (%s); trying again.", type(error).__name__)
                # The commit may have gone through unanswered.
                may_hold_one = True
                time.sleep(_RETRY_SECONDS)
            except DBAPIError as error:
                if done is None or not done.results.rows:
                    raise
                done = _as_failure(done, error)
            else:
                self._wake(idle)
                return lease
        # The worker is gone, and with it the heartbeat that kept this process's leases.
        os._exit(1)

    def _run(self, lease: Lease) -> Done | None:
        steps, results = Steps(self._workspace, lease, self._watchdog.note_new_fit), Results()
        started, reached = time.monotonic(), lease.unit.stop
        for step in lease.missing_steps():
            if step.cell in results.failures:
                continue
            self._watchdog.begin(lease, step, results)
            try:
                made = steps.run(step)
            except UNAVAILABLE:
                self._watchdog.end()
                time.sleep(_RETRY_SECONDS)
                reached = step.number
                break
            goes_on = self._watchdog.end()
            results.absorb(made)
            if not goes_on or time.monotonic() - started > _UNIT_SECONDS:
                reached = step.number + 1
                break
        return Done(lease, reached, time.monotonic() - started, results)

    def _wake_idle(self) -> None:
        with self._database.read() as connection:
            idle = workers.wakeups_needed(connection)
        self._wake(idle)


def _as_failure(done: Done, error: DBAPIError) -> Done:
    """Results that the database refuses would be refused again after any number of refits."""
    cause = f"Its results could not be stored. {cause_of(error)}"
    cells = {row["cell"] for rows in done.results.rows.values() for row in rows}
    return Done(
        done.lease,
        done.reached,
        done.seconds,
        Results(failures=dict.fromkeys(cells, cause) | done.results.failures),
    )
