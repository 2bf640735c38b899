"""Notices that a request's client has left, so that no more is done for it."""

import asyncio
from collections.abc import Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

T = TypeVar("T")

# The messages from the client of the request that is being served.
client_messages: ContextVar[Receive | None] = ContextVar("client_messages", default=None)


async def cancel_if_client_leaves(work: Coroutine[Any, Any, T]) -> T:
    """The result of the work. The request's body must have been read, since what is left of it is discarded."""
    receive = client_messages.get()
    if receive is None:
        return await work
    task = asyncio.create_task(work)
    watch = asyncio.create_task(_cancel_on_disconnect(receive, task))
    try:
        return await task
    except asyncio.CancelledError:
        if watch.done():
            raise ClientDisconnect from None
        raise
    finally:
        watch.cancel()


async def _cancel_on_disconnect(receive: Receive, task: asyncio.Task[Any]) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    task.cancel()
