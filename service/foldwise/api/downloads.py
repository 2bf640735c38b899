"""Answers that are files."""

from collections.abc import Iterator, Mapping
from io import SEEK_END, IOBase
from pathlib import PurePath
from typing import Any

from fastapi.responses import StreamingResponse

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".parquet": "application/vnd.apache.parquet",
    ".py": "text/x-python",
    ".skops": "application/octet-stream",
}
_PIECE_BYTES = 2**18


class Download(StreamingResponse):
    """States its length, so that a client knows when it did not get all."""

    def __init__(self, file: IOBase, name: str, headers: Mapping[str, str] | None = None) -> None:
        own = {
            "Content-Length": str(file.seek(0, SEEK_END)),
            "Content-Disposition": f'attachment; filename="{name}"',
        }
        media_type = _MEDIA_TYPES[PurePath(name).suffix]
        super().__init__(_pieces(file), headers={**own, **(headers or {})}, media_type=media_type)


def _pieces(file: IOBase) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece


def of_file(suffix: str) -> dict[str, Any]:
    """The options of a route that answers with a file."""
    media_type = _MEDIA_TYPES[suffix]
    schema = {"type": "string"} | ({} if media_type.startswith("text/") else {"format": "binary"})
    answer = {"200": {"content": {media_type: {"schema": schema}}}}
    return {"response_class": StreamingResponse, "openapi_extra": {"responses": answer}}
