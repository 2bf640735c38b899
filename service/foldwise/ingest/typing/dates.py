"""Dates and times as people write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import AddNote
from foldwise.refusal import Refusal, quote

TIMESTAMP = pa.timestamp("us")

_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES)})[a-z]*\.?"
_DAYS = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    rf"\d\d?(?:\.|st|nd|rd|th)?[-/ ]?{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)",
    rf"{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?[-, ]+\d{{4}}",
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DATE = rf"(?i)^(?:{_WEEKDAY})?(?P<day>{'|'.join(_DAYS)})(?:(?:t|,? +)(?P<time>{_TIME}))?$"

_TIME_FIELDS = re.compile(r"(\d+):(\d+):?([\d.]*) ?([ap]m)? ?(?:([+-])(\d\d):?(\d*))?")


def normalize_dates(values: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """The dates in the one form in which they are kept: microseconds, in UTC if they had a zone."""
    timestamps = values.cast(TIMESTAMP, safe=False)
    outside = pc.or_(pc.less(timestamps, datetime.min), pc.greater(timestamps, datetime.max))
    if pc.any(outside).as_py():
        raise Refusal(f"Column {quote(name)} holds a date outside the years 1 to 9999.")
    return timestamps


def look_like_dates(texts: pa.Array) -> pa.Array:
    return pc.match_substring_regex(texts, DATE)


def read_dates(texts: pa.Array, name: str, day_first: bool | None, note: AddNote) -> pa.Array:
    """The timestamps of the texts, with null where a text is no date."""
    with suppress(pa.ArrowInvalid):
        texts.slice(0, 20).cast(TIMESTAMP)
        return texts.cast(TIMESTAMP)
    # Far fewer days and times of day are distinct than their combinations.
    days, times = pc.extract_regex(pc.utf8_lower(texts), DATE).flatten()
    if day_first is None:
        day_first = _is_day_first(days.unique().drop_null().to_pylist(), name, note)
    midnights = _map_distinct(days, lambda day: _read_day(day, bool(day_first)), TIMESTAMP)
    return pc.add(midnights, _map_distinct(times, _read_time, pa.duration("us")))


def _map_distinct(texts: pa.Array, read: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    encoded = texts.dictionary_encode()
    return pa.array([read(text) for text in encoded.dictionary.to_pylist()], kind).take(encoded.indices)


def _is_day_first(days: list[str], name: str, note: AddNote) -> bool:
    readings = [(day, _read_day(day, True), _read_day(day, False)) for day in days]
    ambiguous = [day for day, first, second in readings if first and second and first != second]
    orders = {first is not None for _, first, second in readings if (first is None) != (second is None)}
    if not orders and all("." in day for day in ambiguous):
        return True
    if len(orders) != 1:
        example = ambiguous[0] if ambiguous else days[0]
        raise Refusal(
            f"In column {quote(name)}, dates such as {quote(example)} may start with the day or the month. "
            "Say which, with day_first=true or day_first=false."
        )
    day_first = orders.pop()
    note(f"dates were read with the {'day' if day_first else 'month'} first.")
    return day_first


def _read_day(text: str, day_first: bool) -> datetime | None:
    fields = re.findall(r"\d+", text)
    if month_name := re.search(_MONTH, text):
        if len(fields) != 2:
            return None
        (day, year), month = fields, str(_MONTH_NAMES.index(month_name[0][:3]) + 1)
    elif len(fields[0]) == 4:
        year, month, day = fields
    else:
        day, month, year = fields if day_first else (fields[1], fields[0], fields[2])
    try:
        return datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) == 4 else "%y %m %d")
    except ValueError:
        return None


def _read_time(text: str) -> timedelta | None:
    """The time since midnight in UTC."""
    parts = _TIME_FIELDS.match(text.replace(",", "."))
    if parts is None:
        return timedelta()
    hours, minutes, seconds = (float(part or 0) for part in parts.group(1, 2, 3))
    if hours > 24 or minutes >= 60 or seconds >= 61:
        return None
    if parts[4]:
        hours = hours % 12 + (12 if parts[4] == "pm" else 0)
    zone = timedelta(hours=int(parts[6] or 0), minutes=int(parts[7] or 0))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds) + (zone if parts[5] == "-" else -zone)
