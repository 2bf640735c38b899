"""The few processes in which the API does all that needs a core for more than a moment."""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import psutil

from foldwise.api import pool_process
from foldwise.api.departures import cancel_if_client_leaves
from foldwise.api.limiter import RequestLimiter
from foldwise.refusal import Refusal
from foldwise.settings import Settings

T = TypeVar("T")

_SPARE_BYTES = 50_000_000
# Most calls end sooner than a process starts, so one whose client has left gets this long to end by itself.
_GRACE_SECONDS = 2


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
        self._fresh_bytes = await self._submit(0, pool_process.warm_up)

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        """Call a method of `Operations`, or a function that takes one first, in a free process.

        If the request's client leaves, the call is ended.
        """
        with self._limiter.admit():
            return await cancel_if_client_leaves(self._run_when_free(min, function, *args))

    async def run_long(self, function: Callable[..., T], *args: Any, apart: bool = False) -> T:
        """Like `run`, for a long call. With `apart` it spares the warm process, and waits for another to start."""

        async def run_in_turn() -> T:
            async with self._long_calls:
                return await self._run_when_free(max if apart else min, function, *args)

        with self._limiter.admit():
            return await cancel_if_client_leaves(run_in_turn())

    async def _run_when_free(
        self, choose: Callable[[set[int]], int], function: Callable[..., T], *args: Any
    ) -> T:
        async with self._calls:
            self._free.remove(slot := choose(self._free))
            try:
                return await self._call_or_stop(slot, function, *args)
            finally:
                self._free.add(slot)
                if self._idle:
                    self._idle.cancel()
                self._idle = asyncio.get_running_loop().call_later(
                    self._settings.api_idle_seconds, self._shrink
                )

    def _submit(self, slot: int, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        try:
            future = self._executors[slot].submit(function, *args)
        except BrokenProcessPool:
            self._replace(slot, self._executor())
            future = self._executors[slot].submit(function, *args)
        return asyncio.wrap_future(future)

    async def _call_or_stop(self, slot: int, function: Callable[..., T], *args: Any) -> T:
        future = self._submit(slot, pool_process.call, function, *args)
        executor = self._executors[slot]
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            await asyncio.wait([future], timeout=_GRACE_SECONDS)
            if not future.done():
                await self._stop(slot, executor, future)
                raise
        if isinstance(future.exception(), BrokenProcessPool | MemoryError):
            raise Refusal("The process that served this request died or ran out of memory. Try again.", 503)
        return future.result()

    async def _stop(self, slot: int, executor: Executor, future: asyncio.Future[Any]) -> None:
        """End a call by killing its process, with any reader that it has started. Its transaction rolls back."""
        # Before Python 3.14, an executor has no public way to do so.
        for pid in list(executor._processes or ()):  # type: ignore[attr-defined]
            with suppress(psutil.NoSuchProcess):
                for process in (parent := psutil.Process(pid)), *parent.children():
                    process.kill()
        await asyncio.gather(future, return_exceptions=True)
        if slot == 0:
            self._replace(0, self._executor())
            self._executors[0].submit(pool_process.warm_up)

    def _shrink(self) -> None:
        """Replace the idle processes, since each keeps the libraries and the memory of its largest call."""
        for slot in self._free - {0}:
            self._replace(slot, self._executor())
        if 0 in self._free and (self._renewal is None or self._renewal.done()):
            self._renewal = asyncio.create_task(self._renew_first())

    async def _renew_first(self) -> None:
        # A process that is killed meanwhile is replaced anyway.
        with suppress(BrokenProcessPool):
            if await self._submit(0, pool_process.warm_up) > self._fresh_bytes + _SPARE_BYTES:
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

    async def _stop(self, slot: int, executor: Executor, future: asyncio.Future[Any]) -> None:
        """Wait for the call's end, since a thread cannot be killed."""
        await asyncio.gather(future, return_exceptions=True)
