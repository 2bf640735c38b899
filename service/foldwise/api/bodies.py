"""Reads a request's body, and no more of it than a limit allows."""

import asyncio
from collections.abc import AsyncGenerator

from fastapi import Request

from foldwise.refusal import Refusal


async def limited_stream(request: Request, most_bytes: int, setting: str) -> AsyncGenerator[bytes]:
    too_large = Refusal(f"The body is past the limit of {most_bytes:,} bytes ({setting}). Send less.", 413)
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received = 0
    pieces, seconds = request.stream(), request.app.state.services.settings.client_timeout_seconds
    while piece := await _next_piece(pieces, seconds):
        received += len(piece)
        if received > most_bytes:
            raise too_large
        yield piece


async def _next_piece(pieces: AsyncGenerator[bytes], seconds: float) -> bytes:
    """The next piece, which is empty only at the body's end."""
    try:
        async with asyncio.timeout(seconds):
            return await anext(pieces, b"")
    except TimeoutError:
        raise Refusal(
            f"No more of the body came for {seconds:g} seconds (client_timeout_seconds). Send it again.", 408
        ) from None
