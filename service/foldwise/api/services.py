"""What routes work with, made once for each API process."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import Histogram

from foldwise.api.middleware.access import KeyCache
from foldwise.api.pool import Pool
from foldwise.api.waiting import Waiters
from foldwise.queue.broker import make_celery, wake
from foldwise.settings import Settings
from foldwise.store import workers
from foldwise.store.database import Database
from foldwise.versions import current_versions

# A request may wait a minute for its experiment, and a large upload or export takes longer.
_BUCKETS = (*Histogram.DEFAULT_BUCKETS[:-1], 20, 30, 60, 120, 300, 600)


class Services:
    def __init__(self, settings: Settings, pool: Pool) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.celery = make_celery(settings)
        self.pool = pool
        self.waiters = Waiters(self.database, settings.max_waiting_requests)
        self.key_cache = KeyCache(self.database)
        self.request_seconds = Histogram(
            "foldwise_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=None,
        )
        # Found now, so that they are those of the code that is loaded.
        self.versions = current_versions()
        self._publisher = ThreadPoolExecutor(1, "publisher")
        self._last_call: Future[None] | None = None

    def wake_workers(self) -> None:
        """Wake idle workers in the background, so that a broker that is down delays no answer."""
        pending = self._last_call and not (self._last_call.running() or self._last_call.done())
        if not pending:
            self._last_call = self._publisher.submit(self._wake)

    def _wake(self) -> None:
        with self.database.read() as connection:
            idle = workers.wakeups_needed(connection)
        wake(self.celery, idle)

    def close(self) -> None:
        self._publisher.shutdown(wait=False, cancel_futures=True)
        self.pool.close()


async def _get_services(request: Request) -> Services:
    return request.app.state.services


AppServices = Annotated[Services, Depends(_get_services)]
