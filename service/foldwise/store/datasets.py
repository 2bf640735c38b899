"""Datasets, and the Parquet files that they share by content."""

import io
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, exists, func, insert, select

from foldwise.ingest.description import Description
from foldwise.refusal import Refusal, listing, quote
from foldwise.store.database import AnyRow, Database
from foldwise.store.tables import chunks, datasets, experiments, uses

_CHUNK_BYTES = 2**22
# A table is read a few columns at a time, and each pass comes back to the same chunks.
_CHUNKS_KEPT = 4


def add(
    connection: Connection, name: str, description: Description, parquet: Path, builtin: bool = False
) -> str:
    """Store a dataset and give its id."""
    sha256 = description.sha256
    if not connection.scalar(select(exists().where(chunks.c.sha256 == sha256))):
        with parquet.open("rb") as file:
            for position, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
                connection.execute(insert(chunks), {"sha256": sha256, "position": position, "data": data})
    dataset_id = name if builtin else secrets.token_hex(8)
    connection.execute(
        insert(datasets).values(
            id=dataset_id,
            name=name,
            sha256=sha256,
            builtin=builtin,
            created_at=datetime.now(UTC),
            description=description.model_dump_json(),
        )
    )
    return dataset_id


def find(connection: Connection, dataset_id: str) -> AnyRow | None:
    return connection.execute(select(datasets).where(datasets.c.id == dataset_id)).first()


def get(connection: Connection, dataset_id: str) -> AnyRow:
    dataset = find(connection, dataset_id)
    if dataset is None:
        raise Refusal(
            f"There is no dataset with the id {quote(dataset_id)}. GET /v1/datasets lists them.", 404
        )
    return dataset


def with_content(connection: Connection, sha256: str) -> AnyRow:
    dataset = connection.execute(select(datasets).where(datasets.c.sha256 == sha256).limit(1)).first()
    if dataset is None:
        raise _deleted_refusal()
    return dataset


def ids_named(connection: Connection, name: str) -> Sequence[str]:
    newest = select(datasets.c.id).where(datasets.c.name == name).order_by(datasets.c.number.desc())
    return connection.scalars(newest.limit(3)).all()


def builtins(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(datasets).where(datasets.c.builtin).order_by(datasets.c.id)).all()


def newest_first(
    connection: Connection,
    before: int | None,
    limit: int,
    search: str | None = None,
    builtin: bool | None = None,
) -> Sequence[AnyRow]:
    query = select(datasets).order_by(datasets.c.number.desc()).limit(limit)
    if search:
        # SQLite's LIKE ignores the case of ASCII letters only.
        query = query.where(
            datasets.c.name.regexp_match(f"(?i){re.escape(search)}") | (datasets.c.id == search)
        )
    if builtin is not None:
        query = query.where(datasets.c.builtin == builtin)
    return connection.execute(query if before is None else query.where(datasets.c.number < before)).all()


def remove(connection: Connection, dataset_id: str) -> None:
    dataset = get(connection, dataset_id)
    if dataset.builtin:
        raise Refusal(f"{quote(dataset_id)} is built in, and cannot be deleted.", 409)
    using = select(experiments.c.id).join(uses).where(uses.c.dataset == dataset_id).distinct().limit(5)
    if ids := connection.scalars(using).all():
        raise Refusal(f"Experiments use this dataset, among them {listing(ids)}. Delete those first.", 409)
    connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
    still_used = exists().where(datasets.c.sha256 == dataset.sha256)
    connection.execute(delete(chunks).where(chunks.c.sha256 == dataset.sha256, ~still_used))


class StoredFile(io.RawIOBase):
    """A table's Parquet file. Fetches only the chunks that are read, so a page of a huge table is cheap."""

    def __init__(self, database: Database, sha256: str) -> None:
        self._database = database
        self._of_this_file = chunks.c.sha256 == sha256
        self._offset = 0
        self._cached: dict[int, bytes] = {}
        with database.read() as connection:
            self.size = (
                connection.scalar(select(func.sum(func.length(chunks.c.data))).where(self._of_this_file)) or 0
            )
        if not self.size:
            raise _deleted_refusal()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self.size}[whence]
        return self._offset

    def readinto(self, buffer: Any) -> int:
        view, filled = memoryview(buffer), 0
        while filled < len(view) and self._offset < self.size:
            position, within = divmod(self._offset, _CHUNK_BYTES)
            piece = memoryview(self._chunk(position))[within : within + len(view) - filled]
            view[filled : filled + len(piece)] = piece
            filled += len(piece)
            self._offset += len(piece)
        return filled

    def _chunk(self, position: int) -> bytes:
        if position not in self._cached:
            with self._database.read() as connection:
                data = connection.scalar(
                    select(chunks.c.data).where(self._of_this_file, chunks.c.position == position)
                )
            if data is None:
                raise _deleted_refusal()
            if len(self._cached) == _CHUNKS_KEPT:
                self._cached.popitem()
            self._cached[position] = data
        return self._cached[position]


def _deleted_refusal() -> Refusal:
    return Refusal("The dataset was deleted just now.", 409)
