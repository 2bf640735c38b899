"""Dates in a pattern of Java's SimpleDateFormat, which is how ARFF declares them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

_TOKEN = re.compile(r"'(?P<quoted>(?:[^']|'')+)'|(?P<field>(?P<letter>[A-Za-z])(?P=letter)*)|''|.")
# For each field, the directives of strptime for the spellings that Java takes.
_DIRECTIVES = {
    "yy": ("%y", "%Y"),
    "y+": ("%Y",),
    "MM?": ("%m",),
    "M+": ("%b", "%B"),
    "d+": ("%d",),
    "E+": ("%a", "%A"),
    "H+": ("%H",),
    "h+": ("%I",),
    "a+": ("%p",),
    "m+": ("%M",),
    "s+": ("%S",),
    "SSS+": ("%f",),
    "[XZz]+": ("%z",),
}


def parse_dates(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """The moments, in UTC if they have a zone. Null where a cell cannot be read by the pattern."""
    formats = _translate(pattern)
    texts = cells.unique().drop_null()
    timestamps = pa.array([_parse(text, formats) for text in texts.to_pylist()], pa.timestamp("us"))
    return pa.chunked_array([timestamps]).take(pc.index_in(cells, texts))


def is_fully_known(pattern: str) -> bool:
    """Whether a cell that cannot be read is at fault. Of zones, only offsets are known, and not names."""
    formats = _translate(pattern)
    return bool(formats) and "%z" not in formats[0]


def _translate(pattern: str) -> list[str]:
    """The formats of strptime to try. There are none if it lacks a field, or if a field comes twice."""
    choices: list[tuple[str, ...]] = []
    for token in _TOKEN.finditer(pattern):
        if field := token["field"]:
            found = next((known for form, known in _DIRECTIVES.items() if re.fullmatch(form, field)), ())
            if not found or any(found[-1] in earlier for earlier in choices):
                return []
            choices.append(found)
        else:
            choices.append(((token["quoted"] or token[0]).replace("''", "'").replace("%", "%%"),))
    return ["".join(parts) for parts in product(*choices)]


def _parse(text: str, formats: list[str]) -> datetime | None:
    for format in formats:
        with suppress(ValueError, OverflowError):
            timestamp = datetime.strptime(text, format)
            return timestamp.astimezone(UTC).replace(tzinfo=None) if timestamp.tzinfo else timestamp
    return None
