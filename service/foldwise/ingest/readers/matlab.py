"""MATLAB files up to version 7: a matrix of features, and vectors with one value for each of its rows."""

import numpy as np
import pyarrow as pa

from foldwise.ingest.readers.matlab_variables import load_variables
from foldwise.ingest.readers.own_process import load_in_own_process
from foldwise.ingest.readers.rows import as_text
from foldwise.ingest.table import Series, Table
from foldwise.ingest.upload import Upload
from foldwise.refusal import Refusal, listing, quote

_LABEL_NAMES = ("y", "label", "labels", "target", "targets", "class", "classes", "gnd")


def read(upload: Upload) -> Table:
    variables = load_in_own_process(load_variables, upload, "MATLAB file")
    matrix_name = _choose_matrix(variables)
    matrix = variables.pop(matrix_name)
    vectors = {name: vector for name, value in variables.items() if (vector := _as_vector(value)) is not None}
    lengths = {len(vector) for name, vector in vectors.items() if name.lower() in _LABEL_NAMES}
    lengths = lengths or set(map(len, vectors.values()))
    if matrix.shape[0] not in lengths and matrix.shape[1] in lengths:
        upload.notes.add(f"{quote(matrix_name)} was transposed, to have one row for each label.")
        matrix = matrix.T
    upload.check_shape(*matrix.shape)
    vectors = {name: vector for name, vector in vectors.items() if len(vector) == matrix.shape[0]}
    if unused := [name for name in variables if name not in vectors]:
        upload.notes.add(
            f"Left out {listing(unused)}: not a vector of numbers or characters, or a cell array of them, "
            f"with one value for each row of {quote(matrix_name)}."
        )
    # Where the labels were left out, the only other vector is something else.
    is_only = len(vectors) == 1 and not any(name.lower() in _LABEL_NAMES for name in unused)
    target = next((name for name in vectors if name.lower() in _LABEL_NAMES or is_only), None)
    features = [Series(None, _as_column(values)) for values in matrix.T]
    return features + [Series(name, vector, is_target=name == target) for name, vector in vectors.items()]


def _is_numeric(value: np.ndarray) -> bool:
    return value.dtype.kind in "biuf"


def _choose_matrix(variables: dict[str, np.ndarray]) -> str:
    matrices = [name for name, value in variables.items() if _is_numeric(value) and value.ndim == 2]
    if not matrices:
        raise Refusal(
            f"The MATLAB file has no numeric matrix, only {listing(variables) or 'a header'}. "
            "Save the features as a matrix X and the labels as a vector Y, or use writetable."
        )
    return max(matrices, key=lambda name: (name.lower() not in _LABEL_NAMES, variables[name].size))


def _as_vector(value: np.ndarray) -> pa.ChunkedArray | None:
    if value.size < 2 or value.size != max(value.shape):
        return None
    flat = value.ravel()
    if _is_numeric(flat) or flat.dtype.kind == "U":
        return _as_column(flat)
    if flat.dtype == object and all(_is_scalar(cell) for cell in flat):
        return pa.chunked_array([[as_text(cell.item()) if cell.size else None for cell in flat]], pa.string())
    return None


def _is_scalar(cell: object) -> bool:
    return isinstance(cell, np.ndarray) and cell.size <= 1 and cell.dtype.kind in "biufU"


def _as_column(values: np.ndarray) -> pa.ChunkedArray:
    if values.dtype.kind == "U" or values.dtype == np.uint64:
        return pa.chunked_array([[str(value) for value in values.tolist()]], pa.string())
    return pa.chunked_array([values.astype(np.float64 if values.dtype.kind == "f" else np.int64)])
