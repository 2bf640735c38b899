"""The variables of a MATLAB file, as dense arrays."""

import math
from typing import Any

import numpy as np
from scipy import io, sparse

from foldwise.ingest.upload import Upload

# What SciPy calls every string, categorical, table or other object, none of which it can decode.
_OBJECT = "None"


def load_variables(upload: Upload) -> dict[str, np.ndarray]:
    """The variables by name. An object is given as an empty array."""
    variables, cells = {}, 0
    with upload.path.open("rb") as file:
        # One object keeps SciPy from listing a whole file, so each variable is taken as a file of its own.
        is_version_4 = io.matlab.matfile_version(file)[0] == 0
        parts = [("", file)] if is_version_4 else io.matlab.varmats_from_mat(file)
        for name, part in parts:
            if name != _OBJECT:
                cells += sum(math.prod(map(int, shape)) for _, shape, _ in io.whosmat(part))
        upload.check_bytes(8 * cells, "At 8 bytes a value, the MATLAB file")
        for _, part in parts:
            for name, value in io.loadmat(part, spmatrix=False).items():
                if isinstance(value, io.matlab.MatlabOpaque):
                    variables[value[0][0].decode()] = np.empty(0, object)
                elif not name.startswith("__"):
                    variables[name] = _densify(value)
    return variables


def _densify(value: Any) -> np.ndarray:
    if not sparse.issparse(value):
        return np.asarray(value)
    # Indices that point outside the matrix would be written to without a check.
    value.check_format(full_check=True)
    return value.toarray()
