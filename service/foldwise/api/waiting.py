"""`Prefer: wait`. One query serves all waiting requests, and none of them holds a connection."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Header, Request
from starlette.concurrency import run_in_threadpool

from foldwise.api.limiter import RequestLimiter
from foldwise.store import experiments
from foldwise.store.database import UNAVAILABLE, Database

LONGEST_WAIT = 60
_POLL_SECONDS = (0.004, 0.025)


def _parse_wait(prefer: str) -> int:
    wait = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,9})', prefer, re.IGNORECASE)
    return min(int(wait[1]), LONGEST_WAIT) if wait else 0


async def _read_preference(
    request: Request,
    _first_line: Annotated[
        str | None,
        Header(
            alias="prefer",
            description="`wait=N` answers as soon as the status is final, or after N seconds "
            f"({LONGEST_WAIT} at most).",
        ),
    ] = None,
) -> int:
    """The seconds to wait. The parameter only documents the header, which may come in several lines."""
    return _parse_wait(",".join(request.headers.getlist("prefer")))


WaitSeconds = Annotated[int, Depends(_read_preference)]


class Waiters:
    def __init__(self, database: Database, most: int) -> None:
        self.limiter = RequestLimiter(most, "an experiment to end")
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._newest = 0.0
        self._poller: asyncio.Task[None] | None = None

    def release_all(self) -> None:
        """End every wait before a stop, so that each request gets an answer and not a broken connection."""
        for ended in self._waiting:
            ended.set()

    async def wait(
        self, experiment_id: str, seconds: int, client_leaves: Callable[[], Awaitable[None]]
    ) -> None:
        """Wait until the experiment ends or is deleted, the client leaves, or the time is up."""
        ended = asyncio.Event()
        self._waiting[ended], self._newest = experiment_id, time.monotonic()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        endings = [asyncio.ensure_future(ended.wait()), asyncio.ensure_future(client_leaves())]
        try:
            await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for ending in endings:
                ending.cancel()
            del self._waiting[ended]

    async def _poll(self) -> None:
        while self._waiting:
            # The longer the wait so far, the less a few more milliseconds matter.
            shortest, longest = _POLL_SECONDS
            await asyncio.sleep(min(max(shortest, (time.monotonic() - self._newest) / 40), longest))
            asked = dict(self._waiting)
            active = await run_in_threadpool(self._active, set(asked.values()))
            for ended, experiment_id in asked.items():
                if experiment_id not in active:
                    ended.set()

    def _active(self, ids: set[str]) -> set[str]:
        try:
            with self._database.read() as connection:
                return experiments.still_active(connection, ids)
        except UNAVAILABLE:
            # Each request then finds that out for itself, and says so.
            return set()
