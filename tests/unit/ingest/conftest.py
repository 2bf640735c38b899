import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from foldwise.ingest.description import Description, ReadOptions
from foldwise.ingest.reading import ingest
from foldwise.refusal import Refusal
from foldwise.settings import Limits


@dataclass
class Read:
    description: Description
    values: dict

    @property
    def notes(self):
        return " ".join(self.description.notes)

    @property
    def columns(self):
        return {column.name: column for column in self.description.columns}


@pytest.fixture
def read(tmp_path):
    """Ingests text or bytes, and gives the description with the values that were stored."""

    def read(content, limits=None, **options):
        with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
            upload, parquet = Path(folder, "upload"), Path(folder, "table.parquet")
            upload.write_bytes(content.encode() if isinstance(content, str) else content)
            description = ingest(upload, parquet, ReadOptions(**options), Limits(**(limits or {})))
            return Read(description, pq.ParquetFile(parquet).read().to_pydict())

    return read


@pytest.fixture
def refuse(read):
    """As `read`, for content that must be refused. Gives the refusal."""

    def refuse(content, **arguments):
        with pytest.raises(Refusal) as raised:
            read(content, **arguments)
        return raised.value

    return refuse
