"""Answers that are files."""

from collections.abc import Iterator, Mapping
from io import SEEK_END, BufferedIOBase, RawIOBase
from pathlib import PurePath
from typing import Any

from fastapi.responses import StreamingResponse

_TEXTS = {".csv": "text/csv", ".py": "text/x-python"}
# Parquet has a type of its own, but generators of clients drop an answer whose type they do not know.
_BINARY = "application/octet-stream"
_PIECE_BYTES = 2**18

File = RawIOBase | BufferedIOBase


class Download(StreamingResponse):
    """States its length, so that a client knows when it did not get all."""

    def __init__(self, file: File, name: str, headers: Mapping[str, str] | None = None) -> None:
        own = {
            "Content-Length": str(file.seek(0, SEEK_END)),
            "Content-Disposition": f'attachment; filename="{name}"',
        }
        media_type = _TEXTS.get(PurePath(name).suffix, _BINARY)
        super().__init__(_pieces(file), headers={**own, **(headers or {})}, media_type=media_type)


def _pieces(file: File) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece


def of_file(suffix: str) -> dict[str, Any]:
    """The options of a route that answers with a file."""
    media_type = _TEXTS.get(suffix, _BINARY)
    schema = {"type": "string"} | ({} if suffix in _TEXTS else {"format": "binary"})
    answer = {"200": {"content": {media_type: {"schema": schema}}}}
    return {"response_class": StreamingResponse, "openapi_extra": {"responses": answer}}
