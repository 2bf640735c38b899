"""Opens stored datasets as sources. It is separate from store.datasets, because it imports Arrow."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.evaluation.data.append_test_file import align_test_file, with_test_file
from foldwise.evaluation.data.missing_values import with_gaps
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.source import Source
from foldwise.evaluation.job import Data
from foldwise.ingest import builtin
from foldwise.ingest.description import Description
from foldwise.refusal import Refusal, listing, quote
from foldwise.scratch import scratch_folder
from foldwise.store import datasets
from foldwise.store.database import AnyRow, Database

_ROWS_IN_BATCH = 500
_ROWS_CONVERTED = 50


def add_builtins(database: Database) -> None:
    with database.read() as connection:
        if len(datasets.builtins(connection)) == len(builtin.NAMES):
            return
    with database.write() as connection, scratch_folder() as folder:
        for name in reversed(builtin.NAMES):
            if datasets.find(connection, name) is None:
                description = builtin.write_builtin(name, folder / name)
                datasets.add(connection, name, description, folder / name, builtin=True)


def open_parquet(database: Database, sha256: str) -> pq.ParquetFile:
    return pq.ParquetFile(datasets.StoredFile(database, sha256), pre_buffer=False)


def open_source(database: Database, dataset: AnyRow) -> Source:
    description = Description.model_validate_json(dataset.description)
    positions = {column.name: position for position, column in enumerate(description.columns)}

    @cache
    def parquet() -> pq.ParquetFile:
        return open_parquet(database, dataset.sha256)

    def read(names: Sequence[str]) -> pa.Table:
        # By position, since Arrow would take a dot in a name for a nested field.
        return parquet().reader.read_all(
            column_indices=[positions[name] for name in names], use_threads=False
        )

    return Source(dataset.name, description, read)


def open_content(database: Database, sha256: str) -> Source:
    with database.read() as connection:
        return open_source(database, datasets.with_content(connection, sha256))


def open_job_source(database: Database, data: Data) -> Source:
    """The source that a job was planned on, with its test file if it has one."""

    def open_stored(sha256: str) -> Source:
        return with_gaps(open_content(database, sha256), data.missing_values)

    training = open_stored(data.sha256)
    if data.test is None:
        return training
    test = align_test_file(training, open_stored(data.test.sha256), data.test, data.missing_values)
    return with_test_file(
        training, test, data.target, None if data.task == "regression" else data.test.labels
    )


def load_rows(database: Database, data: Data) -> Rows:
    return select_rows(open_job_source(database, data), data)


def find_source(database: Database, dataset_id: str, pointer: str) -> Source:
    with database.read() as connection:
        if dataset := datasets.find(connection, dataset_id):
            return open_source(database, dataset)
        namesakes = datasets.ids_named(connection, dataset_id)
    remedy = (
        f"It is the name of an upload; use its id: {listing(namesakes)}."
        if namesakes
        else f"Use the id that POST /v1/datasets gave, or one of {listing(builtin.NAMES)}."
    )
    raise Refusal.at(pointer, f"There is no dataset with the id {quote(dataset_id)}. {remedy}")


def page_of_rows(database: Database, sha256: str, start: int, count: int) -> Iterator[dict[str, Any]]:
    """Yield the rows a few at a time, since a text that is stored once is copied into each row that has it."""
    parquet = open_parquet(database, sha256)
    ends = list(
        accumulate(parquet.metadata.row_group(index).num_rows for index in range(parquet.num_row_groups))
    )
    group = bisect_right(ends, start)
    skipped = start - (ends[group - 1] if group else 0)
    # In batches, since a group of a wide table can take a gigabyte.
    for batch in parquet.iter_batches(max(count, _ROWS_IN_BATCH), range(group, len(ends)), use_threads=False):
        wanted = batch.slice(min(skipped, len(batch)), count)
        for first in range(0, len(wanted), _ROWS_CONVERTED):
            yield from wanted.slice(first, _ROWS_CONVERTED).to_pylist()
        skipped, count = max(0, skipped - len(batch)), count - len(wanted)
        if not count:
            break
