"""From a stored table to the engine's arrays."""

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with, matrix_roles
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import MISSING, Coded
from foldwise_worker.engine.preparing import Features
from foldwise_worker.engine.words import Texts


def load_features(rows: Rows) -> Features:
    roles, source = rows.data.roles, rows.source
    numeric = columns_with(roles, source, Role.NUMBER, Role.ZERO_ONE)
    numbers = np.empty((len(numeric), len(rows)))
    for values, column in zip(numbers, source.read_each(numeric), strict=True):
        values[:] = _as_floats(column.take(rows.positions))
    categorical = columns_with(roles, source, Role.CATEGORY)
    categories = np.empty((len(categorical), len(rows)), dtype=np.int32)
    for codes, column in zip(categories, source.read_each(categorical), strict=True):
        coded = Coded.of(column.take(rows.positions))
        codes[:] = np.where(coded.codes == MISSING, len(coded.values), coded.codes)
    return Features(
        numbers,
        categories,
        has_gaps=np.array([column.missing > 0 for column in numeric], dtype=bool),
        roles=matrix_roles(roles)[: len(numeric)],
        texts=[
            Texts(column.take(rows.positions)) for column in source.read_each(rows.columns_with(Role.TEXT))
        ],
    )


def _as_floats(column: pa.ChunkedArray) -> Floats:
    values = column.to_numpy()
    if pa.types.is_timestamp(column.type):
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values
