"""The bounded pool of processes in which the API does all that needs a core for more than a moment."""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from foldwise.api import offload
from foldwise.api.seats import Seats
from foldwise.refusal import Refusal
from foldwise.settings import Settings

T = TypeVar("T")


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._executor = self._start()
        self._seats = Seats(settings.max_waiting_requests, "a process to read or plan in")
        # Long jobs leave one process free, so that planning never waits behind them.
        self.long_job = asyncio.Semaphore(settings.api_processes - 1)

    def _start(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._settings.api_processes, context, offload.enter, (self._settings,))

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        with self._seats.take():
            return await self._run(function, *args)

    async def _run(self, function: Callable[..., T], *args: Any) -> T:
        try:
            future = self._executor.submit(function, *args)
        except BrokenProcessPool:
            self._executor = self._start()
            future = self._executor.submit(function, *args)
        try:
            return await asyncio.wrap_future(future)
        except (BrokenProcessPool, MemoryError):
            raise Refusal(
                "The process that served this request died or ran out of memory. Try again.", 503
            ) from None

    def close(self) -> None:
        """Whatever still runs has no client left, and its transaction rolls back."""
        for process in self._executor._processes.values():
            process.kill()
        self._executor.shutdown(cancel_futures=True)
        # Python's own helper process would outlive us by a moment.
        resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]
