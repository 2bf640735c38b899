"""The textbook formulas, over arrays. What cannot be computed is NaN."""

from typing import Any

import numpy as np
from scipy import special

from foldwise.arrays import Floats

ALPHA = 0.05
Z = float(special.ndtri(1 - ALPHA / 2))

Numbers = Any  # A number, or an array of them.


def wilson(share: Numbers, rows: Numbers) -> tuple[Floats, Floats]:
    centre = share * rows + Z**2 / 2
    half = Z * np.sqrt(rows * np.maximum(share * (1 - share), 0) + Z**2 / 4)
    return (centre - half) / (rows + Z**2), (centre + half) / (rows + Z**2)


def corrected_error(std: Numbers, folds: Numbers, ratio: float) -> Floats:
    """Nadeau and Bengio's standard error of a mean over folds whose training parts overlap."""
    return std * np.sqrt(1 / folds + ratio)


def student_margin(error: Numbers, freedom: Numbers) -> Floats:
    return error * special.stdtrit(freedom, 1 - ALPHA / 2)


def student_statistic(difference: Floats, error: Floats) -> Floats:
    """No difference at all is no evidence, even with no spread."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0.0, difference / error)


def student_p(statistic: Floats, freedom: Numbers) -> Floats:
    return 2 * special.stdtr(freedom, -np.abs(statistic))


def mcnemar_p(only_first: Numbers, only_second: Numbers) -> Floats:
    """Exact and two-sided. The beta function is the binomial tail, and takes halved counts too."""
    fewer, more = np.minimum(only_first, only_second), np.maximum(only_first, only_second)
    return np.where(more == 0, 1.0, np.minimum(2 * special.betainc(more, fewer + 1, 0.5), 1))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def middle_95(draws: Floats) -> tuple[Floats, Floats]:
    """Of each line, leaving out the draws that are NaN."""
    ordered, lines = np.sort(draws, axis=1), np.arange(len(draws))
    last = np.maximum((~np.isnan(draws)).sum(axis=1) - 1, 0)
    cut = (last * ALPHA / 2).astype(np.intp)
    return ordered[lines, cut], ordered[lines, last - cut]


def mean_and_std(lines: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each line, leaving out NaN; and how many values that leaves."""
    defined = ~np.isnan(lines)
    count = defined.sum(axis=1).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = lines.sum(axis=1, where=defined) / count
        squares = ((lines - mean[:, None]) ** 2).sum(axis=1, where=defined)
        return mean, np.sqrt(squares / np.maximum(count - 1, 0)), count
