"""How much text columns stand for. A dictionary stores a text once, however many rows have it."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.table import Table, is_text
from foldwise.ingest.upload import Upload
from foldwise.refusal import quote

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def check_texts(table: Table, upload: Upload) -> None:
    """Refuses a text that is too long, and categories that are too large once they are written out."""
    size = 0
    for series in table:
        values = series.values
        if pa.types.is_dictionary(values.type):
            upload.check_text_bytes(size := size + count_text_bytes(values.chunks))
        elif not is_text(values):
            continue
        if values.get_total_buffer_size() > upload.limits.max_text_bytes:
            longest = max(map(measure_longest, values.chunks))
            upload.check_one_text(longest, f"A text in the column {quote(series.name)}")


def count_text_bytes(arrays: Iterable[pa.Array]) -> int:
    size = 0
    for array in arrays:
        if pa.types.is_struct(array.type):
            size += count_text_bytes(array.flatten())
        elif pa.types.is_dictionary(array.type) and array.type.value_type in _TEXT_TYPES:
            size += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
        elif array.type in _TEXT_TYPES:
            size += pc.sum(pc.binary_length(array)).as_py() or 0
        elif not pa.types.is_primitive(array.type) and not pa.types.is_decimal(array.type):
            size += array.nbytes
    return size


def measure_longest(array: pa.Array) -> int:
    """The bytes of the longest text that the array holds, also where no row uses it."""
    if pa.types.is_struct(array.type):
        return max(map(measure_longest, array.flatten()), default=0)
    texts = array.dictionary if pa.types.is_dictionary(array.type) else array
    return (pc.max(pc.binary_length(texts)).as_py() or 0) if texts.type in _TEXT_TYPES else 0
