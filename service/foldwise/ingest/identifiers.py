"""Which columns only tell rows apart, and so are no features."""

import re

import numpy as np
import pyarrow as pa

from foldwise.ingest.description import Column
from foldwise.ingest.table import Series

_NEARLY_ALL = 0.9
NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # A word of patientID or patient_id.


def explain_identifier(series: Series, column: Column) -> str | None:
    if series.set_aside:
        return series.set_aside
    rows = len(series.values)
    # After pandas.concat it repeats, and still tells which part, and so often which class, a row came from.
    if series.may_be_row_index and pa.types.is_integer(series.values.type):
        return "it is the row index: integers in a first column with no name"
    if column.distinct < max(2, _NEARLY_ALL * rows):
        return None
    share = f"{100 * column.distinct // rows}%"
    if column.type == "category":
        return f"its text differs in {share} of rows"
    if not pa.types.is_integer(series.values.type):
        return None
    if "id" in map(str.lower, NAME_WORD.findall(column.name)):
        return f'its name has the word "id" and its integers differ in {share} of rows'
    return _explain_counter(series) if column.distinct == rows - column.missing else None


def _explain_counter(series: Series) -> str | None:
    integers = series.values.drop_null().to_numpy()
    if np.all(integers[1:] > integers[:-1]):
        return "its integers rise down the whole file"
    if 2 * len(integers) > int(integers.max()) - int(integers.min()):
        return "its integers are all distinct and fill at least half their range"
    return None
