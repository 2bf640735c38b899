"""Watches a slow step from a second thread.

Neither signals nor Celery's time limits stop a fit inside native code. Ending the process does, and
Celery starts another.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from foldwise.store import leases
from foldwise.store.database import UNAVAILABLE, Database
from foldwise.store.work import Kind, Lease, Results, Step

_LOOK_SECONDS = 0.25
_SLOW_SECONDS = 0.5

_log = logging.getLogger(__name__)


@dataclass
class Watched:
    lease: Lease
    step: Step
    results: Results  # Of the steps before it.
    step_began: float = field(default_factory=time.monotonic)
    fit_began: float = field(default_factory=time.monotonic)
    is_last: bool = False  # The steps behind it were handed back.


class Watchdog:
    def __init__(self, database: Database, wake_others: Callable[[], None]) -> None:
        self._database = database
        self._wake_others = wake_others
        self._lock = threading.Lock()
        self._watched: Watched | None = None
        self.busy = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def begin(self, lease: Lease, step: Step, results: Results) -> None:
        self._watched = Watched(lease, step, results)

    def note_new_fit(self) -> None:
        if watched := self._watched:
            watched.fit_began = time.monotonic()

    def end(self) -> bool:
        """Whether the lease goes on after this step."""
        with self._lock:
            watched, self._watched = self._watched, None
        return watched is not None and not watched.is_last

    def _watch(self) -> None:
        while self.busy.wait():
            time.sleep(_LOOK_SECONDS)
            with self._lock:
                try:
                    if self._watched:
                        self._look_at(self._watched)
                except UNAVAILABLE:
                    _log.debug("The database is unavailable; the fit goes on.")

    def _look_at(self, watched: Watched) -> None:
        now, unit = time.monotonic(), watched.lease.unit
        timeout = watched.lease.fit_timeout_seconds
        if unit.kind not in (Kind.SUMMARISE, Kind.ANALYSE) and now - watched.fit_began > timeout:
            cause = f"A fit timed out: fit_timeout_seconds is {timeout:g}. Raise that, or use `sample`."
            self._abandon(watched, {watched.step.cell: cause})
        if now - watched.step_began < _SLOW_SECONDS:
            return
        with self._database.read() as connection:
            wanted = leases.is_wanted(connection, unit, watched.step.cell)
        if not wanted:
            self._abandon(watched, {})
        if not watched.is_last:
            watched.is_last = True
            with self._database.write() as connection:
                leases.hand_back_from(connection, unit, watched.step.number + 1)
            self._wake_others()

    def _abandon(self, watched: Watched, failures: dict[int, str]) -> None:
        results = replace(watched.results, failures=watched.results.failures | failures)
        with self._database.write() as connection:
            seconds = time.monotonic() - watched.step_began
            leases.settle(connection, watched.lease.unit, watched.step.number + 1, seconds, results)
        _log.info(
            "Stopping a fit of cell %s: %s",
            watched.step.cell,
            "timed out" if failures else "no longer wanted",
        )
        self._wake_others()
        os._exit(0)
