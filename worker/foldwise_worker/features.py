"""From a stored table to the engine's arrays."""

import numpy as np
import pyarrow as pa

from foldwise.planning.columns import columns_with
from foldwise.planning.external import external_predictions, external_scores
from foldwise.planning.job import Job, Role
from foldwise.planning.rows import Rows
from foldwise.planning.source import MISSING, Coded
from foldwise.spec.metrics import Floats
from foldwise_worker.engine.parts import Features
from foldwise_worker.engine.plain import Prediction


def load_features(rows: Rows) -> Features:
    roles, source = rows.data.roles, rows.source
    numeric = columns_with(roles, source, Role.NUMBER, Role.ZERO_ONE)
    numbers = np.empty((len(numeric), len(rows)))
    for line, column in zip(numbers, source.read_each(numeric), strict=True):
        line[:] = _as_floats(column.take(rows.positions))
    categorical = columns_with(roles, source, Role.CATEGORY)
    categories = np.empty((len(categorical), len(rows)), dtype=np.int32)
    for codes, column in zip(categories, source.read_each(categorical), strict=True):
        coded = Coded.of(column.take(rows.positions))
        codes[:] = np.where(coded.codes == MISSING, len(coded.values), coded.codes)
    return Features(
        numbers,
        categories,
        has_gaps=np.array([column.missing > 0 for column in numeric], dtype=bool),
        is_scaled=np.array(
            [role == Role.NUMBER for role in roles if role in (Role.NUMBER, Role.ZERO_ONE)], dtype=bool
        ),
    )


def load_external(rows: Rows, job: Job) -> Prediction:
    """For every row. Where there are scores, a threshold makes the labels later."""
    external, positive = job.setup.external, job.scoring.positive
    assert external
    scores = np.full((len(rows), len(rows.classes)), np.nan)
    if not external.holds_scores or positive is None:
        return Prediction(external_predictions(external, rows), scores)
    given = scores[:, positive] = external_scores(external, rows)
    scores[:, 1 - positive] = 1 - given if job.scoring.scores == "probability" else -given
    return Prediction(scores.argmax(axis=1), scores)


def _as_floats(column: pa.ChunkedArray) -> Floats:
    values = column.to_numpy()
    if pa.types.is_timestamp(column.type):
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values
