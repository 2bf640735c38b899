"""From an uploaded file to a stored table."""

from pathlib import Path

import pyarrow as pa

from foldwise.ingest.description import Description, ReadOptions
from foldwise.ingest.formats import read_table
from foldwise.ingest.notes import Notes
from foldwise.ingest.saving import save
from foldwise.ingest.table import count_rows
from foldwise.ingest.text_size import check_texts
from foldwise.ingest.tidying import drop_empty, name_columns
from foldwise.ingest.typing.column_types import assign_types
from foldwise.ingest.unpacking import unpack
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal
from foldwise.settings import Limits


def ingest(path: Path, parquet: Path, options: ReadOptions, limits: Limits) -> Description:
    """Writes the table in `path` to `parquet`. The caller removes the scratch files beside it."""
    notes = Notes()
    upload = unpack(Upload(path, parquet.parent, options, limits, notes, path.stat().st_size))
    table = name_columns(read_table(upload), notes)
    upload.check_shape(count_rows(table), len(table))
    check_texts(table, upload)
    # Arrow keeps what it frees, and the next stage's larger buffers would come on top of that.
    pa.default_memory_pool().release_unused()
    table = drop_empty(assign_types(table, upload), notes, options.keep_empty_rows)
    if not table:
        raise Refusal("The file has no rows of data.")
    pa.default_memory_pool().release_unused()
    return save(table, parquet, notes)
