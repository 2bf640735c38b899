"""The table `predictions` as columns. It alone runs to millions of rows, too many to export item by item."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.api.tables import Reading
from foldwise.store import results, tables
from foldwise.store.database import AnyRow
from foldwise.store.packing import unpack

_BYTES_IN_BLOCK = 2**20


def blocks_of(reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each is shaped like an item, with an array for each value, and comes with its length."""
    for link, _ in reading.links():
        labels = reading.scoring(link)["classes"]
        for chunks in _gathered(results.rows_of(reading.connection, tables.predictions, link.cell, batch=2)):
            block = _block(chunks, labels)
            length = len(block["row"])
            yield (
                length,
                {it: pa.repeat(getattr(link, it), length) for it in ("dataset", "split", "model")} | block,
            )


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


def _block(chunks: list[AnyRow], labels: list[str]) -> dict[str, Any]:
    records, texts = unpack(b"".join(chunk.packed for chunk in chunks), len(labels)), pa.array(labels)
    lengths = [len(chunk.packed) // records.itemsize for chunk in chunks]
    return {
        "repeat": np.repeat([chunk.repeat for chunk in chunks], lengths),
        "fold": np.repeat([chunk.fold for chunk in chunks], lengths),
        "row": records["row"],
        **({"id": [it for chunk in chunks for it in chunk.ids]} if chunks[0].ids else {}),
        "actual": texts.take(records["actual"]),
        "predicted": texts.take(records["predicted"]),
        "scores": dict(zip(labels, records["scores"].T, strict=True)),
    }
