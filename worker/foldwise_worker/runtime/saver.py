"""Stores the results of quick steps that would otherwise wait, in memory, for a slow one to end."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from foldwise.store import leases
from foldwise.store.database import Database
from foldwise.store.work import Results, Unit
from foldwise_worker.runtime.watchdog import CHECK_SECONDS, SLOW_SECONDS

_log = logging.getLogger(__name__)


@dataclass
class Unsaved:
    """The results of a unit's steps, from its start on."""

    unit: Unit
    results: Results = field(default_factory=Results)


class Saver:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._waiting: tuple[Unsaved, int, float] | None = None
        self._is_needed = threading.Event()
        threading.Thread(target=self._watch, name="saver", daemon=True).start()

    @contextmanager
    def during(self, step: int, unsaved: Unsaved) -> Iterator[None]:
        """Watch a step. If it is slow, store the results in `unsaved`, which then starts at this step."""
        if step > unsaved.unit.start:
            self._waiting = (unsaved, step, time.monotonic())
            if not self._is_needed.is_set():
                self._is_needed.set()
        try:
            yield
        finally:
            with self._lock:
                self._waiting = None

    def _watch(self) -> None:
        while self._is_needed.wait():
            time.sleep(CHECK_SECONDS)
            with self._lock:
                self._is_needed.clear()
                if waiting := self._waiting:
                    unsaved, step, since = waiting
                    if time.monotonic() - since < SLOW_SECONDS:
                        self._is_needed.set()
                    else:
                        self._save(unsaved, step)

    def _save(self, unsaved: Unsaved, step: int) -> None:
        try:
            with self._database.write() as connection:
                leases.store_before(connection, unsaved.unit, step, unsaved.results)
        except Exception as error:
            _log.debug("Results wait for the end of their unit: %s", error)
            return
        unsaved.unit, unsaved.results = replace(unsaved.unit, start=step), Results()
