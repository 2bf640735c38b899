"""Held-out predictions as bytes: one fixed-size record a row."""

from functools import cache
from typing import Any

import numpy as np

from foldwise.spec.metrics import Records

CHUNK_ROWS = 2048


@cache
def record_type(classes: int) -> np.dtype[Any]:
    return np.dtype([("row", "<i4"), ("actual", "<i4"), ("predicted", "<i4"), ("scores", "<f8", (classes,))])


def unpack(packed: bytes, classes: int) -> Records:
    return np.frombuffer(packed, dtype=record_type(classes))
