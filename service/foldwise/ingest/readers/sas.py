"""SAS: .sas7bdat and the transport file .xpt."""

import re
from datetime import datetime
from functools import partial

import pyreadstat

from foldwise.ingest.notes import IN_SECONDS
from foldwise.ingest.readers.own_process import load_in_own_process
from foldwise.ingest.readers.readstat import as_dates, load_table
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal

_ORIGIN = datetime(1960, 1, 1)
_RECORD_BYTES = 80
# The names of formats, without their widths.
_DATETIME_FORMATS = re.compile(
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)|NLDATM.*|EURDFDT"
)
_DATE_FORMATS = re.compile(
    r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|JULIAN"
    r"|YEAR|QTRR?|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME|(B|E|IS)8601DA|NLDATE.*"
    r"|JULDAY|PDJUL[GI]|(YY)?WEEK[UVW]|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|HDATE|HEBDATE|MINGUO|NENGO"
)
_TIME_FORMATS = re.compile(r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(B|E|IS)8601(TM|TZ|LZ)|NLTIME|NLTIMAP")


def read(upload: Upload) -> Table:
    return load_in_own_process(_load, upload, "SAS file")


def _load(upload: Upload) -> Table:
    is_transport = upload.head.startswith(b"HEADER")
    # It does not say how many rows it has, so only its length can show that some are lost.
    if is_transport and upload.path.stat().st_size % _RECORD_BYTES:
        raise Refusal("The SAS transport file is cut off within a record. Save or copy it again.")
    read_file = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    return load_table(partial(read_file, encoding=upload.options.encoding), _apply_format, upload)


def _apply_format(series: Series, format: str) -> Series:
    name = format.upper().rstrip("0123456789.")
    if _DATETIME_FORMATS.fullmatch(name):
        return as_dates(series, _ORIGIN, 1)
    if _DATE_FORMATS.fullmatch(name):
        return as_dates(series, _ORIGIN, 86_400)
    return series.with_note(IN_SECONDS) if _TIME_FORMATS.fullmatch(name) else series
