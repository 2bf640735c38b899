from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats
from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import change_settings
from foldwise.findings.stages import PlannedModels
from foldwise.findings.wording import format_amount
from foldwise.refusal import quote

_FEWEST_ROWS = 50
_SKEWED = 1.0
_TAIL = 0.01


def find(stage: PlannedModels) -> Iterator[Notice]:
    rows = stage.dataset.rows
    learners = [model for model in stage.models if model.config.reads_features]
    has_tried = any(any(model.list_values("preprocess.target_transform")) for model in learners)
    if has_tried or not learners or len(rows) < _FEWEST_ROWS or rows.y.min() < 0:
        return
    median, high = np.quantile(rows.y, [0.5, 1 - _TAIL]).tolist()
    # An outlier alone makes no skewed target, and no logarithm mends one that is mostly 0.
    bulk = rows.y[rows.y <= high]
    if not median or (skewness := _measure_skewness(bulk)) < _SKEWED:
        return
    # Nor does it mend a tail that starts far from 0.
    if abs(_measure_skewness(np.log(bulk[bulk > 0]))) > 0.75 * skewness:
        return
    written = (
        stage.spec.named("models", name)
        for name in dict.fromkeys(model.sweep or model.name for model in learners)
    )
    small = " It takes log(1 + y), so give the target in a smaller unit first." if median < 1 else ""
    yield Notice(
        "info",
        f"The target {quote(rows.data.target)} is skewed: half of its values are up to {format_amount(median)}, and "
        f"1% are from {format_amount(high)} to {format_amount(rows.y.max())}. The largest then steer the fits. Set "
        f'`target_transform` to "log" and compare the scores, which stay in the target\'s units.{small}',
        {"skewness": skewness, "median": median, "percentile_99": high},
        fix=[
            step
            for model in written
            for step in change_settings(model, "preprocess", target_transform="log") or ()
        ],
    )


def _measure_skewness(values: Floats) -> float:
    if not np.ptp(values):
        return 0.0
    # Divided first, so that the cubes of huge values do not overflow.
    offsets = (values - values.mean()) / np.ptp(values)
    return float((offsets**3).mean() / (offsets**2).mean() ** 1.5)


CHECK = Check(
    code="skewed_target",
    meaning="A numeric target has a long tail of large values, and no model learns its logarithm.",
    gravity=45,
    stages={PlannedModels: find},
    tasks=("regression",),
)
