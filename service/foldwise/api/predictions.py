"""Reads the table `predictions` in blocks of columns. It alone runs to millions of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from foldwise.spec.metrics import Codes, Records
from foldwise.store import results, tables
from foldwise.store.database import AnyRow
from foldwise.store.packing import unpack

_BYTES_IN_BLOCK = 2**20


@dataclass(frozen=True)
class Block:
    """Some of one model's held-out rows."""

    records: Records
    repeats: Codes
    folds: Codes
    ids: NDArray[np.object_]  # Empty without an `id_column`.

    @classmethod
    def of(cls, chunks: Sequence[AnyRow], classes: int) -> "Block":
        records = unpack(b"".join(chunk.packed for chunk in chunks), classes)
        lengths = [len(chunk.packed) // records.itemsize for chunk in chunks]
        return cls(
            records,
            np.repeat([chunk.repeat for chunk in chunks], lengths),
            np.repeat([chunk.fold for chunk in chunks], lengths),
            np.array([it for chunk in chunks for it in chunk.ids or ()], dtype=object),
        )

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Any) -> "Block":
        return Block(*(column[rows] if len(column) else column for column in vars(self).values()))

    def items(self, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
        codes = (self.records[name] for name in ("row", "actual", "predicted"))
        columns = (it.tolist() for it in (self.repeats, self.folds, *codes))
        for at, (repeat, fold, row, actual, predicted) in enumerate(zip(*columns, strict=True)):
            yield {
                "repeat": repeat,
                "fold": fold,
                "row": row,
                **({"id": self.ids[at]} if len(self.ids) else {}),
                "actual": labels[actual],
                "predicted": labels[predicted],
                "scores": dict(zip(labels, self.records["scores"][at].tolist(), strict=True)),
            }


def all_blocks(connection: Connection, cell: int, classes: int) -> Iterator[Block]:
    chunks = results.rows_of(connection, tables.predictions, cell, batch=2)
    return (Block.of(some, classes) for some in _gathered(chunks))


def error_blocks(connection: Connection, cell: int, classes: int, first: int = 0) -> Iterator[Block]:
    """By the score of the predicted label, highest first; equal ones as they stand in the table."""
    found = [
        it[it.records["actual"] != it.records["predicted"]] for it in all_blocks(connection, cell, classes)
    ]
    if not found:
        return
    errors = Block(*map(np.concatenate, zip(*(vars(it).values() for it in found), strict=True)))
    del found
    confidence = errors.records["scores"][np.arange(len(errors)), errors.records["predicted"]]
    order, length = np.argsort(-confidence, kind="stable"), _BYTES_IN_BLOCK // errors.records.itemsize
    for start in range(first, len(order), length):
        yield errors[order[start : start + length]]


def _gathered(chunks: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    """Under leave-one-out, each chunk is one row."""
    taken, size = [], 0
    for chunk in chunks:
        taken.append(chunk)
        if (size := size + len(chunk.packed)) >= _BYTES_IN_BLOCK:
            yield taken
            taken, size = [], 0
    if taken:
        yield taken
