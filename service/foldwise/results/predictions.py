"""Reads the table `predictions` in blocks of columns. It alone runs to millions of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from foldwise.arrays import Codes, Records
from foldwise.evaluation.tasks.task import Task
from foldwise.store import results, tables
from foldwise.store.database import AnyRow

_BYTES_IN_BLOCK = 2**20


@dataclass(frozen=True)
class Block:
    """Some of one model's held-out rows."""

    records: Records
    repeats: Codes
    folds: Codes
    ids: NDArray[np.object_]  # Empty without an `id_column`.

    @classmethod
    def of(cls, chunks: Sequence[AnyRow], task: Task) -> "Block":
        records = task.unpack(b"".join(chunk.packed for chunk in chunks))
        lengths = [len(chunk.packed) // records.itemsize for chunk in chunks]
        return cls(
            records,
            np.repeat([chunk.repeat for chunk in chunks], lengths),
            np.repeat([chunk.fold for chunk in chunks], lengths),
            np.array([row_id for chunk in chunks for row_id in chunk.ids or ()], dtype=object),
        )

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Any) -> "Block":
        return Block(*(column[rows] if len(column) else column for column in vars(self).values()))

    def items(self, task: Task) -> Iterator[dict[str, Any]]:
        places = (column.tolist() for column in (self.repeats, self.folds, self.records["row"]))
        for at, (repeat, fold, row, answers) in enumerate(
            zip(*places, task.show_records(self.records), strict=True)
        ):
            yield {
                "repeat": repeat,
                "fold": fold,
                "row": row,
                **({"id": self.ids[at]} if len(self.ids) else {}),
                **answers,
            }


def all_blocks(connection: Connection, cell: int, task: Task) -> Iterator[Block]:
    chunks = results.iter_rows(connection, tables.predictions, cell, batch=2)
    return (Block.of(some, task) for some in _gather_chunks(chunks))


def error_blocks(connection: Connection, cell: int, task: Task, first: int = 0) -> Iterator[Block]:
    """Yield the wrong predictions, the worst first. Equal ones keep the table's order."""
    found = [
        block[block.records["actual"] != block.records["predicted"]]
        for block in all_blocks(connection, cell, task)
    ]
    if not found:
        return
    errors = Block(*map(np.concatenate, zip(*(vars(block).values() for block in found), strict=True)))
    del found
    order = np.argsort(-task.rank_errors(errors.records), kind="stable")
    length = _BYTES_IN_BLOCK // errors.records.itemsize
    for start in range(first, len(order), length):
        yield errors[order[start : start + length]]


def _gather_chunks(chunks: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    """Yield lists of chunks that fill a block, since under leave-one-out each chunk is one row."""
    taken, size = [], 0
    for chunk in chunks:
        taken.append(chunk)
        if (size := size + len(chunk.packed)) >= _BYTES_IN_BLOCK:
            yield taken
            taken, size = [], 0
    if taken:
        yield taken
