"""Runs the steps of one leased unit, on a worker or inside the caller's own process."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from sqlalchemy import Connection
from sqlalchemy.exc import StatementError

from foldwise.store import leases
from foldwise.store.database import UNAVAILABLE
from foldwise.store.work import Lease, Results, Unit
from foldwise_worker.engine.fitting import describe_error
from foldwise_worker.runtime.saver import Unsaved
from foldwise_worker.runtime.watchdog import SLOW_SECONDS
from foldwise_worker.steps.dispatch import run_step
from foldwise_worker.workspace import Workspace

# After this a unit stores what it has and queues the rest, so results show and experiments take turns.
UNIT_SECONDS = SLOW_SECONDS
RETRY_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UnitOutcome:
    unit: Unit
    reached: int  # The first step that was not run.
    seconds: float
    results: Results

    def hand_in(self, connection: Connection) -> bool:
        """Store the results, and say whether the lease was still held."""
        return leases.hand_in(connection, self.unit, self.reached, self.seconds, self.results)

    def as_failure(self, error: StatementError) -> "UnitOutcome":
        """The outcome with its cells failed: results that the database refuses would be refused after any refit."""
        cause = f"Its results could not be stored. {describe_error(error)}"
        cells = {row["cell"] for rows in self.results.rows.values() for row in rows}
        return replace(self, results=Results(failures=dict.fromkeys(cells, cause) | self.results.failures))


def run_unit(
    workspace: Workspace,
    lease: Lease,
    around_step: Callable[[int, Unsaved], AbstractContextManager[None]] = lambda step, unsaved: nullcontext(),
    on_new_fit: Callable[[], None] = lambda: None,
) -> UnitOutcome:
    """Run a lease's missing steps until they or the unit's time run out. A worker watches through the callbacks."""
    if lease.is_first:
        _log.info("The experiment has started.")
    workspace.turn_to(lease.experiment_id)
    unsaved = Unsaved(lease.unit)
    started, reached = time.monotonic(), lease.unit.stop
    for step in lease.missing_steps():
        if step.cell in unsaved.results.failures:
            continue
        try:
            with around_step(step.number, unsaved):
                made = run_step(workspace, lease, step, on_new_fit)
        except UNAVAILABLE:
            time.sleep(RETRY_SECONDS)
            reached = step.number
            break
        unsaved.results.merge(made)
        for cause in made.failures.values():
            _log.info("A model failed: %r", cause)
        if time.monotonic() - started > UNIT_SECONDS:
            reached = step.number + 1
            break
    seconds = time.monotonic() - started
    _log.debug("A %s unit took %.3f s.", lease.unit.kind, seconds)
    return UnitOutcome(unsaved.unit, reached, seconds, unsaved.results)
