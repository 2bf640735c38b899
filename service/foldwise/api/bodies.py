"""Reads a request's body, and no more of it than a limit allows."""

from collections.abc import AsyncGenerator

from fastapi import Request

from foldwise.refusal import Refusal


async def limited_stream(request: Request, most_bytes: int, setting: str) -> AsyncGenerator[bytes]:
    too_large = Refusal(f"The body is past the limit of {most_bytes:,} bytes ({setting}). Send less.", 413)
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    received = 0
    async for piece in request.stream():
        received += len(piece)
        if received > most_bytes:
            raise too_large
        yield piece
