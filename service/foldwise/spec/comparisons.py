"""A comparison of two models, as the analysis makes it and the store keeps it: one fixed-size record."""

from enum import IntEnum

import numpy as np

VERDICTS = ("better", "worse", "equivalent", "unclear")
BETTER, WORSE, EQUIVALENT, UNCLEAR = range(len(VERDICTS))

NUMBERS = (
    "difference",
    "low",
    "high",
    "statistic",
    "p_value",
    "p_adjusted",
    "p_better",
    "p_equivalent",
    "p_worse",
)
PAIR = np.dtype(
    [
        ("model", "<i4"),
        ("other", "<i4"),
        *((name, "<f8") for name in NUMBERS),
        ("verdict", "i1"),
        ("doubt", "i1"),
    ]
)


class Doubt(IntEnum):
    NONE = 0
    UNTESTABLE = 1
    NO_SPREAD = 2
    NO_SKILL = 3
    FEW_ROWS = 4
    NARROW = 5


REASONS = {
    Doubt.NONE: None,
    Doubt.UNTESTABLE: "A test needs scores from at least two folds, rows or groups.",
    Doubt.NO_SPREAD: "The difference is the same every time, so the statistic is infinite.",
    Doubt.NO_SKILL: "The leader is not shown to beat chance, and noise alone can give such a lead.",
    Doubt.FEW_ROWS: "The folds agree, but the difference rests on too few rows to name a winner.",
    Doubt.NARROW: "The test overstates such a lead, because the fits share their rows, and this one is too narrow.",
}
