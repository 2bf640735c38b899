"""SPSS: .sav, .zsav and the portable .por."""

import re
from datetime import datetime
from functools import partial

import pyreadstat

from foldwise.ingest.notes import IN_SECONDS
from foldwise.ingest.readers.own_process import load_in_own_process
from foldwise.ingest.readers.readstat import as_dates, load_table
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload

_ORIGIN = datetime(1582, 10, 14)


def read(upload: Upload) -> Table:
    return load_in_own_process(_load, upload, "SPSS file")


def _load(upload: Upload) -> Table:
    if not upload.head.startswith(b"$FL"):
        return load_table(pyreadstat.read_por, _apply_format, upload)
    return load_table(partial(pyreadstat.read_sav, encoding=upload.options.encoding), _apply_format, upload)


def _apply_format(series: Series, format: str) -> Series:
    if re.match(r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS", format):
        return as_dates(series, _ORIGIN, 1)
    return series.with_note(IN_SECONDS) if re.match(r"[DM]?TIME", format) else series
