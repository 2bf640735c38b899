"""A comparison of two models, as the analysis makes it and the store keeps it: one fixed-size record."""

from enum import IntEnum

import numpy as np

VERDICTS = ("better", "worse", "equivalent", "unclear")
BETTER, WORSE, EQUIVALENT, UNCLEAR = range(len(VERDICTS))

# NaN stands for null.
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
    "folds_won",
    "corrected_t_p",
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
    """Why a number is null, or a low p-value names no winner."""

    NONE = 0
    UNTESTABLE = 1
    BOTH_GUESS = 6
    TOO_SMALL = 7


REASONS: dict[int, str | None] = {
    Doubt.NONE: None,
    Doubt.UNTESTABLE: "A test needs scores from at least two folds, rows or groups.",
    Doubt.BOTH_GUESS: "Neither model is shown to do better than guessing, and one guess can outscore another "
    "without having learnt anything.",
    Doubt.TOO_SMALL: "The lead is real, but almost surely too small to matter.",
    # Only comparisons that 0.1.0 stored have these.
    2: "The difference is the same every time, so the statistic is infinite.",
    3: "The leader is not shown to beat chance, and noise alone can give such a lead.",
    4: "The folds agree, but the difference rests on too few rows to name a winner.",
    5: "The test overstates such a lead, because the fits share their rows, and this one is too narrow.",
}
