"""The bounded pool of processes in which the API does all that needs a core for more than a moment."""

import asyncio
import contextlib
import multiprocessing
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import psutil

from foldwise.api import offload
from foldwise.api.seats import Seats
from foldwise.refusal import Refusal
from foldwise.settings import Settings

T = TypeVar("T")

_IDLE_SECONDS = 5
_SPARE_BYTES = 50_000_000


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._executor = self._start()
        self._seats = Seats(settings.max_waiting_requests, "a process to read or plan in")
        # Long jobs leave one process free, so that planning never waits behind them.
        self.long_job = asyncio.Semaphore(settings.api_processes - 1)
        self._running = 0
        self._fresh_bytes = 0
        self._shrinking: asyncio.Task[None] | None = None
        self._successor: ProcessPoolExecutor | None = None
        self._apart: ProcessPoolExecutor | None = None
        self._running_apart = 0
        self._dismissal: asyncio.TimerHandle | None = None

    async def warm_up(self) -> None:
        await self._run(offload.warm_up)
        self._fresh_bytes = _resident_bytes(self._executor)

    def _start(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._settings.api_processes, context, offload.enter, (self._settings,))

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        with self._seats.take():
            self._running += 1
            if self._shrinking and self._successor is None:
                self._shrinking.cancel()
            try:
                return await self._run(function, *args)
            finally:
                self._running -= 1
                if not self._running and self._successor is None:
                    self._shrinking = asyncio.create_task(self._shrink_when_idle())

    async def _shrink_when_idle(self) -> None:
        """A process keeps the libraries and the memory of its largest job, so a grown pool is replaced."""
        await asyncio.sleep(_IDLE_SECONDS)
        if _resident_bytes(self._executor) < self._fresh_bytes + _SPARE_BYTES:
            return
        retired = self._successor = self._start()
        try:
            await asyncio.wrap_future(self._successor.submit(offload.warm_up))
            if not self._running:
                self._executor, retired = self._successor, self._executor
        finally:
            self._successor = None
            _stop(retired)

    async def run_long(self, function: Callable[..., T], *args: Any) -> T:
        async with self._long_turn():
            return await self.run(function, *args)

    async def run_apart(self, function: Callable[..., T], *args: Any) -> T:
        """A long job in a process that is started for it, so that planning keeps the one that is warm."""
        async with self._long_turn():
            if self._dismissal:
                self._dismissal.cancel()
            if self._apart is None or self._apart._broken:
                self._apart = self._start()
            self._running_apart += 1
            try:
                return await _outcome(self._apart.submit(function, *args))
            finally:
                self._running_apart -= 1
                if not self._running_apart:
                    self._dismissal = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss)

    def _dismiss(self) -> None:
        if self._apart:
            _stop(self._apart)
        self._apart = None

    @contextlib.asynccontextmanager
    async def _long_turn(self) -> AsyncIterator[None]:
        with self._seats.take():
            await self.long_job.acquire()
        try:
            yield
        finally:
            self.long_job.release()

    async def _run(self, function: Callable[..., T], *args: Any) -> T:
        try:
            future = self._executor.submit(function, *args)
        except BrokenProcessPool:
            self._executor = self._start()
            future = self._executor.submit(function, *args)
        return await _outcome(future)

    def close(self) -> None:
        """Whatever still runs has no client left, and its transaction rolls back."""
        for executor in filter(None, (self._executor, self._successor, self._apart)):
            _stop(executor)
        # Python's own helper process would outlive us by a moment.
        resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]


async def _outcome(future: Future[T]) -> T:
    try:
        return await asyncio.wrap_future(future)
    except (BrokenProcessPool, MemoryError):
        raise Refusal(
            "The process that served this request died or ran out of memory. Try again.", 503
        ) from None


def _stop(executor: ProcessPoolExecutor) -> None:
    for process in list((executor._processes or {}).values()):
        process.kill()
    executor.shutdown(cancel_futures=True)


def _resident_bytes(executor: ProcessPoolExecutor) -> int:
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(psutil.Process(pid).memory_info().rss for pid in list(executor._processes or {}))
    return 0
