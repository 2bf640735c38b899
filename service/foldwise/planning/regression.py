"""Plans a regression: checks that its target is a number that varies."""

import numpy as np

from foldwise.evaluation.data.labels import as_number
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.data.source import Source
from foldwise.evaluation.tasks import Regression
from foldwise.refusal import Refusal, listing, quote
from foldwise.spec.experiment import DatasetSpec

# Boosting keeps its gradients in 32 bits.
_LARGEST = 1e30


def check_numeric_target(spec: DatasetSpec, source: Source, pointer: str) -> None:
    """Refuse a target with values that are no numbers. Numbers that a file declares as categories will do."""
    name = str(spec.target)
    if name not in source.columns or source.columns[name].type == "number":
        return
    labels = source.coded(name).labels
    if wrong := [label for label in labels if as_number(label) is None]:
        remedy = (
            "Correct those cells, or list them in `missing_values`."
            if len(wrong) < len(labels) / 2
            else 'Name a column of numbers, or set `task` to "classification".'
        )
        raise Refusal.at(
            pointer, f"A regression predicts numbers, and {quote(name)} holds {listing(wrong)}. {remedy}"
        )


def plan_regression(spec: DatasetSpec, rows: Rows) -> Regression:
    target = quote(rows.data.target)
    if not len(rows) or not np.ptp(rows.y):
        found = f"is {rows.y[0]:g} in every row" if len(rows) else "has no value"
        if rows.incomplete:
            raise Refusal.at(
                "/missing",
                f'Without the {rows.incomplete:,} incomplete rows, {target} {found}. Use "impute" instead.',
            )
        raise Refusal.at("/target", f"{target} {found}, so there is nothing to predict. Name another column.")
    if len(huge := np.flatnonzero(np.abs(rows.y) > _LARGEST)):
        raise Refusal.at(
            "/target",
            f"{target} is {rows.y[huge[0]]:g} in row {rows.numbers[huge[0]]} (from 0), and the limit is {_LARGEST:g}. "
            "Use a larger unit, or list the value in `missing_values`.",
        )
    return Regression(is_weighted=rows.weights is not None)
