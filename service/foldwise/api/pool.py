"""The few processes in which the API does all that needs a core for more than a moment."""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from foldwise.api import pool_process
from foldwise.api.limiter import RequestLimiter
from foldwise.refusal import Refusal
from foldwise.settings import Settings

T = TypeVar("T")

_SPARE_BYTES = 50_000_000


class Pool:
    """The first process is kept warm for planning. The others start when they are needed, and end when idle.

    Each has an executor of its own, so that one that dies takes no other call with it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._executors = [self._executor() for _ in range(settings.api_processes)]
        self._free = set(range(settings.api_processes))
        self._calls = asyncio.Semaphore(settings.api_processes)
        # Long calls leave one process free, so that planning never waits behind them.
        self._long_calls = asyncio.Semaphore(settings.api_processes - 1)
        self._limiter = RequestLimiter(settings.max_waiting_requests, "a process to read or plan in")
        self._fresh_bytes = 0
        self._idle: asyncio.TimerHandle | None = None
        self._renewal: asyncio.Task[None] | None = None
        self._successor: Executor | None = None
        self._retiring = ThreadPoolExecutor(thread_name_prefix="retiring")

    def _executor(self) -> Executor:
        """An executor whose process starts with the first call."""
        return ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), pool_process.start, (self._settings,)
        )

    async def warm_up(self) -> None:
        self._fresh_bytes = await self._call(0, pool_process.warm_up)

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        """Call a method of `Operations`, or a function that takes one first, in a free process."""
        with self._limiter.admit():
            return await self._run_when_free(min, function, *args)

    async def run_long(self, function: Callable[..., T], *args: Any, apart: bool = False) -> T:
        """Like `run`, for a long call. With `apart` it spares the warm process, and waits for another to start."""
        with self._limiter.admit():
            async with self._long_calls:
                return await self._run_when_free(max if apart else min, function, *args)

    async def _run_when_free(
        self, choose: Callable[[set[int]], int], function: Callable[..., T], *args: Any
    ) -> T:
        async with self._calls:
            self._free.remove(slot := choose(self._free))
            try:
                return await self._call(slot, pool_process.call, function, *args)
            finally:
                self._free.add(slot)
                if self._idle:
                    self._idle.cancel()
                self._idle = asyncio.get_running_loop().call_later(
                    self._settings.api_idle_seconds, self._shrink
                )

    async def _call(self, slot: int, function: Callable[..., T], *args: Any) -> T:
        try:
            future = self._executors[slot].submit(function, *args)
        except BrokenProcessPool:
            self._replace(slot, self._executor())
            future = self._executors[slot].submit(function, *args)
        try:
            return await asyncio.wrap_future(future)
        except (BrokenProcessPool, MemoryError):
            raise Refusal(
                "The process that served this request died or ran out of memory. Try again.", 503
            ) from None

    def _shrink(self) -> None:
        """Replace the idle processes, since each keeps the libraries and the memory of its largest call."""
        for slot in self._free - {0}:
            self._replace(slot, self._executor())
        if 0 in self._free and (self._renewal is None or self._renewal.done()):
            self._renewal = asyncio.create_task(self._renew_first())

    async def _renew_first(self) -> None:
        if await self._call(0, pool_process.warm_up) > self._fresh_bytes + _SPARE_BYTES:
            self._successor = self._executor()
            await asyncio.wrap_future(self._successor.submit(pool_process.warm_up))
            self._replace(0, self._successor)
            self._successor = None

    def _replace(self, slot: int, executor: Executor) -> None:
        """Swap in an executor. A call that the old one is running goes on to its end."""
        self._retiring.submit(self._executors[slot].shutdown)
        self._executors[slot] = executor

    def close(self) -> None:
        """Kill the processes. Whatever still runs has no client left, and its transaction rolls back."""
        for pending in (self._idle, self._renewal):
            if pending:
                pending.cancel()
        for process in multiprocessing.active_children():
            process.kill()
        # Each executor holds semaphores until it has ended, and Python warns of any that are left.
        for executor in filter(None, (*self._executors, self._successor)):
            executor.shutdown(cancel_futures=True)
        self._retiring.shutdown()
        # Python's own helper process would outlive us by a moment.
        resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]


class ThreadPool(Pool):
    """Threads in place of the processes, for a short-lived service with one user: nobody waits behind a call."""

    def _executor(self) -> Executor:
        return ThreadPoolExecutor(1, initializer=pool_process.open_operations, initargs=(self._settings,))
