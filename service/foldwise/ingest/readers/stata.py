"""Stata's .dta."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from foldwise.ingest.notes import IN_SECONDS
from foldwise.ingest.readers.own_process import load_in_own_process
from foldwise.ingest.readers.readstat import as_dates, load_table
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload

_ORIGIN = datetime(1960, 1, 1)
_PERIODS_IN_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
_TIME_ONLY = re.compile(r"%-?t[cC]([Hh]{2}|MM|mm|SS|ss|\.s+|[aA]\.?[mM]\.?|[:._])+")
# The days that began after a leap second.
_AFTER_LEAP_SECONDS = sorted(
    [datetime(year, 1, 1) for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
    + [datetime(year, 7, 1) for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)]
)


def read(upload: Upload) -> Table:
    return load_in_own_process(_load, upload, "Stata file")


def _load(upload: Upload) -> Table:
    return load_table(partial(pyreadstat.read_dta, encoding=upload.options.encoding), _apply_format, upload)


def _apply_format(series: Series, format: str) -> Series:
    if _TIME_ONLY.fullmatch(format):
        return replace(series, values=pc.divide(series.values, 1000.0)).with_note(IN_SECONDS)
    if re.match(r"%-?tC", format):
        return as_dates(replace(series, values=_drop_leap_seconds(series.values)), _ORIGIN, 0.001)
    if re.match(r"%-?tc", format):
        return as_dates(series, _ORIGIN, 0.001)
    if re.match(r"%-?t?d", format):
        return as_dates(series, _ORIGIN, 86_400)
    if period := re.match(r"%-?t([wmqh])", format):
        return replace(series, values=_first_days(series.values, period[1]))
    return series


def _drop_leap_seconds(milliseconds: pa.ChunkedArray) -> pa.ChunkedArray:
    """The milliseconds without the leap seconds that the format %tC counts, and %tc does not."""
    starts = [(day - _ORIGIN).total_seconds() + earlier for earlier, day in enumerate(_AFTER_LEAP_SECONDS)]
    return pc.subtract(milliseconds, 1000 * np.searchsorted(starts, milliseconds.to_numpy() / 1000, "right"))


def _first_days(periods: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """The day on which each week, month, quarter or half-year starts. Week 1 starts on the 1st of January."""
    years, within = np.divmod(periods.fill_null(0).to_numpy().astype(np.int64), _PERIODS_IN_YEAR[unit])
    months = np.datetime64(_ORIGIN, "M") + 12 * years
    if unit == "w":
        days = months.astype("datetime64[D]") + 7 * within
    else:
        days = months + within * (12 // _PERIODS_IN_YEAR[unit])
    return pa.chunked_array([pa.array(days.astype("datetime64[us]"), mask=periods.is_null().to_numpy())])
