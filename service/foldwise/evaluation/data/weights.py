"""Reads the column that a dataset names as its `weight`."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.evaluation.data.source import Source
from foldwise.refusal import Refusal, listing, quote

# Learners keep weights in 32 bits.
_LARGEST = 1e30


def read_weights(source: Source, name: str, is_used: np.ndarray) -> Floats:
    """The weight of each row of the table. It is refused unless the rows in use all have one of 0 or more."""
    column = source.coded(name)
    if source.columns[name].type != "number":
        raise Refusal.at(
            "/weight",
            f"{quote(name)} holds {listing(column.labels[:3])}, and not numbers. Name a column of numbers.",
        )
    weights, first_test_row = column.numbers(), source.first_test_row or len(is_used)
    for is_wrong, fault, remedy in (
        (np.isnan(weights), "missing", "Fill it in; a weight of 0 leaves a row out."),
        (weights < 0, "negative", "A weight is 0 or more."),
        (weights > _LARGEST, f"above {_LARGEST:g}", "Divide all weights by one number."),
    ):
        wrong = np.flatnonzero(is_wrong & is_used)
        for rows, where in (
            (wrong[wrong < first_test_row], ""),
            (wrong[wrong >= first_test_row] - first_test_row, " of the test file"),
        ):
            if len(rows):
                raise Refusal.at(
                    "/weight",
                    f"{quote(name)} is {fault} in {len(rows):,} of the rows{where} "
                    f"(from 0: row {listing(rows.tolist())}). {remedy}",
                )
    used = np.flatnonzero(is_used[:first_test_row])
    if len(used) and not weights[used].any():
        raise Refusal.at(
            "/weight",
            f"{quote(name)} is 0 in all {len(used):,} rows (from 0: row {listing(used.tolist())}), so none would "
            "count. Name another column, or leave `weight` out.",
        )
    return weights
