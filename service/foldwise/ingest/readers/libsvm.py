"""LIBSVM: a label, then index:value for each feature that is not zero."""

import re
from io import BytesIO

import pyarrow as pa
from sklearn.datasets import load_svmlight_file

from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, quote

# Matches each row, whether or not it has a query id.
_QUERY_ID = re.compile(rb"^[^\S\n]*+[^\s#]++(?:[^\S\n]++qid:(\d+))?", re.M)


def read(upload: Upload) -> Table:
    file = BytesIO()
    file.writelines(line.encode(errors="replace") for line in upload.lines())
    file.seek(0)
    try:
        features, labels = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError) as error:
        # The loader names no line, but has read no further than the faulty one.
        lines = file.getvalue()[: file.tell()].splitlines()
        raise Refusal(
            f"Line {len(lines)} of the LIBSVM file is not a label and index:value pairs with rising indices: "
            f"{quote(lines[-1].decode())}. The file may be cut off there."
        ) from error
    # Most files count from 1. Either way, an index has the same name in every file.
    first = 0 if 0 in features.indices else 1
    upload.check_dense_size(len(labels), features.shape[1] - first + 1)
    columns = [
        Series(f"column_{index}", pa.chunked_array([values]), is_sparse=True)
        for index, values in enumerate(features.tocsc().toarray().T[first:], first)
    ]
    label = Series("label", pa.chunked_array([labels]), is_target=True)
    return [*columns, *_read_query_ids(file.getvalue()), label]


def _read_query_ids(content: bytes) -> Table:
    """The column of query ids, which group the rows, if the file has any."""
    ids = [found.decode() or None for found in _QUERY_ID.findall(content)] if b"qid:" in content else []
    if not any(ids):
        return []
    series = Series(
        "qid", pa.chunked_array([ids]).dictionary_encode(), set_aside="it holds the file's query ids"
    )
    return [series.with_note('to keep the rows of a query in one fold, give the dataset "group": "qid".')]
