"""LIBSVM: a label, then index:value for each feature that is not zero."""

import re
from io import BytesIO

import pyarrow as pa
from sklearn.datasets import load_svmlight_file

from foldwise.datasets.source import Source
from foldwise.datasets.table import Series, Table
from foldwise.refusal import Refusal, quote

_NUMBER = r"[+-]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[+-]?+\d++)?+|nan|inf)"
_ROW = re.compile(rf"{_NUMBER}(?:\s++qid:\d++)?+(?:\s++\d++:{_NUMBER})*+", re.I | re.ASCII)
_INDEX = re.compile(r"\s0*(\d{1,18})\d*:")


def read(source: Source) -> Table:
    features, labels = load_svmlight_file(_checked_rows(source))
    columns = [Series(None, pa.chunked_array([values])) for values in features.tocsc().toarray().T]
    return [*columns, Series("label", pa.chunked_array([labels]), is_target=True)]


def _checked_rows(source: Source) -> BytesIO:
    """scikit-learn's loader names no line when it fails, and knows no limit."""
    checked, rows, width = BytesIO(), 0, 0
    for number, line in enumerate(source.lines(), 1):
        if row := line.partition("#")[0].strip():
            rows, width = rows + 1, max(width, _last_index(row, number))
            source.check_expansion(rows, width + 1)
            checked.write(row.encode() + b"\n")
    checked.seek(0)
    return checked


def _last_index(row: str, number: int) -> int:
    indices = list(map(int, _INDEX.findall(row)))
    if not _ROW.fullmatch(row) or indices != sorted(set(indices)):
        raise Refusal(
            f"Line {number} of the LIBSVM file is not a label and index:value pairs with rising indices: "
            f"{quote(row)}. The file may be cut off there."
        )
    return indices[-1] if indices else 0
