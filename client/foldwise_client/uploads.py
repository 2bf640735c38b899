"""Sends the user's tables to the service, and finds them again for the user's estimators."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise_client import frames
from foldwise_client.leaderboards import printable
from foldwise_client.service import Json, Service

_NUMBER = r"^\s*[-+]?[$€£¥]?\s?(0|[1-9][\d,]*)(\.\d+)?\s?[$€£¥%]?\s*$"
_FEW_VALUES = 20
_NEARLY_ALL = 0.95

_log = logging.getLogger("foldwise_client")


def upload(service: Service, data: Any, name: str | None, read: Mapping[str, Any]) -> Json:
    """Store a frame or a file, and give its description. Its notes, on what was guessed or dropped, are logged."""
    if frames.is_frame(data):
        table = frames.to_arrow(data)
        # With its empty rows, a `row` in results is a position in the frame.
        dataset = upload_table(service, table, {"name": name or "data", "keep_empty_rows": True, **read})
        notes = [*dataset["notes"], *_find_numbers_as_text(table)]
    elif isinstance(data, (str, os.PathLike)):
        file = Path(data).expanduser()
        dataset = service.upload(file, {"name": name or file.name[:200], **read})
        notes = dataset["notes"]
    else:
        raise TypeError(
            f"The data is a {type(data).__name__}. Give a pandas or Polars DataFrame that holds the target "
            "and the features, or the path of a file."
        )
    for note in notes:
        _log.warning("%s", printable(f"{dataset['name']}: {note}"))
    return dataset


def upload_table(service: Service, table: pa.Table, options: Mapping[str, Any]) -> Json:
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.parquet")
        pq.write_table(table, file, write_statistics=False)
        return service.upload(file, options)


def _find_numbers_as_text(table: pa.Table) -> list[str]:
    """A note for each column of text that looks like measurements, as one stray cell makes it in read_csv."""
    notes = []
    for name, column in zip(table.column_names, table.columns):
        if (
            pa.types.is_dictionary(column.type)
            and column.type.value_type == pa.large_string()
            and len(column)
        ):
            texts = column.chunks[-1].dictionary
            numbers = len(texts.filter(pc.match_substring_regex(texts, _NUMBER)))
            if numbers > max(_FEW_VALUES, _NEARLY_ALL * len(texts)):
                notes.append(
                    f'"{name}" is text in the frame, so it is a category, although it holds {numbers:,} '
                    "different numbers. If they are measurements, convert the column first."
                )
    return notes


class Uploads:
    """The tables of one evaluation."""

    def __init__(self, service: Service, read: Mapping[str, Any]) -> None:
        self._service = service
        self._read = read
        self._frames: dict[str, Any] = {}
        self.has_polars = False

    def add(self, data: Any, name: str | None) -> str:
        """Give the id of the data, which is uploaded unless it is an id already."""
        if isinstance(data, str) and re.fullmatch(r"\w+", data) and not Path(data).is_file():
            return data
        dataset_id: str = upload(self._service, data, name, self._read)["id"]
        if frames.is_frame(data):
            self._frames[dataset_id] = data
            self.has_polars |= frames.is_polars(data)
        return dataset_id

    def load_frame(self, dataset_id: str) -> Any:
        """The user's own frame, or else the dataset as the service read it."""
        if dataset_id not in self._frames:
            with TemporaryDirectory() as folder:
                self._service.save_dataset(dataset_id, file := Path(folder, "dataset.parquet"))
                self._frames[dataset_id] = frames.read_frame(file, self.has_polars)
        return self._frames[dataset_id]
