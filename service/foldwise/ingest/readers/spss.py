"""SPSS: .sav, .zsav and the portable .por."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial

import pyreadstat

from foldwise.ingest.readers.own_process import load_in_own_process
from foldwise.ingest.readers.readstat import as_dates, load_table
from foldwise.ingest.source import Source
from foldwise.ingest.table import IN_SECONDS, Series, Table

_ORIGIN = datetime(1582, 10, 14)


def read(source: Source) -> Table:
    return load_in_own_process(_load, source, "SPSS file")


def _load(source: Source) -> Table:
    if not source.head.startswith(b"$FL"):
        return load_table(pyreadstat.read_por, _apply_format, source)
    return load_table(partial(pyreadstat.read_sav, encoding=source.options.encoding), _apply_format, source)


def _apply_format(series: Series, format: str) -> Series:
    if re.match(r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS", format):
        return as_dates(series, _ORIGIN, 1)
    return replace(series, remark=IN_SECONDS) if re.match(r"[DM]?TIME", format) else series
