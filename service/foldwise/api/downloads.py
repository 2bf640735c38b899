"""Answers that are files."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from io import SEEK_END, BufferedIOBase, RawIOBase
from pathlib import Path, PurePath
from tempfile import SpooledTemporaryFile
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from foldwise.scratch import scratch_folder

_TEXT_TYPES = {".csv": "text/csv", ".py": "text/x-python"}
# Parquet has a type of its own, but generators of clients drop an answer whose type they do not know.
_BINARY = "application/octet-stream"
_PIECE_BYTES = 2**18
_POLL_SECONDS = 0.02

File = RawIOBase | BufferedIOBase | SpooledTemporaryFile[bytes]


class Download(StreamingResponse):
    """Sends a finished file with its length, so that a client can tell a broken download."""

    def __init__(self, file: File, name: str, headers: Mapping[str, str] | None = None) -> None:
        length = {"Content-Length": str(file.seek(0, SEEK_END))}
        super().__init__(_read_pieces(file), **_response_options(name, {**length, **(headers or {})}))


class GrowingDownload(StreamingResponse):
    """Sends a file while another process writes it, so that a slow client holds up no process.

    If the writing fails, the answer lacks its last chunk, and a client knows that it did not get all.
    """

    def __init__(
        self, write: Callable[[Path], Coroutine[Any, Any, Any]], name: str, headers: Mapping[str, str]
    ) -> None:
        super().__init__((), **_response_options(name, headers))
        self._write = write
        self._name = name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The writer stops when its file is gone.
        with scratch_folder() as folder:
            path = folder / self._name
            with path.open("w+b", buffering=0) as file:
                writing = asyncio.create_task(self._write(path))
                # Once the client has left, how the writing ends is of no interest.
                writing.add_done_callback(lambda task: task.cancelled() or task.exception())
                while not (writing.done() or path.stat().st_size):
                    await asyncio.wait([writing], timeout=_POLL_SECONDS)
                # Until the first byte, a failure can still be answered as one.
                if writing.done():
                    writing.result()
                self.body_iterator = _read_as_written(file, writing)
                await super().__call__(scope, receive, send)


async def _read_as_written(file: File, writing: asyncio.Task[Any]) -> AsyncIterator[bytes]:
    is_written = False
    while not is_written:
        is_written = bool((await asyncio.wait([writing], timeout=_POLL_SECONDS))[0])
        while piece := await run_in_threadpool(file.read, _PIECE_BYTES):
            yield piece
    writing.result()


def _response_options(name: str, headers: Mapping[str, str]) -> dict[str, Any]:
    return {
        "headers": {"Content-Disposition": f'attachment; filename="{name}"', **headers},
        "media_type": _TEXT_TYPES.get(PurePath(name).suffix, _BINARY),
    }


def _read_pieces(file: File) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece


def file_route_options(suffix: str) -> dict[str, Any]:
    """The options of a route that answers with a file."""
    media_type = _TEXT_TYPES.get(suffix, _BINARY)
    schema = {"type": "string"} | ({} if suffix in _TEXT_TYPES else {"format": "binary"})
    answer = {"200": {"content": {media_type: {"schema": schema}}}}
    return {"response_class": StreamingResponse, "openapi_extra": {"responses": answer}}
