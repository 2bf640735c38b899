"""How the rows were tested, and which of them count as independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.arrays import Codes, Floats, Records, weights_in
from foldwise.statistics.influence import read_weights

# Repeats make comparisons sharper, and less so the more rows there are. Up to so many rows, so many repeats.
REPEATS_UP_TO = {1000: 5, 5000: 3}
FEWEST_BLOCKS = 8
# More units are dealt at random into this many, which keeps the variance of their sum and bounds memory.
MOST_UNITS = 2000

Scheme = Literal["one_part", "one_pass", "repeats", "leave_one_out"]
SamplingUnit = Literal[
    "row", "group", "block"
]  # What is taken to be independent. A block is a stretch of time.


@dataclass(frozen=True)
class Design:
    """What the held-out records do not tell. `groups` and `times` are indexed by a record's `row`."""

    folds: int  # Over all repeats.
    ratio: float  # Test rows to training rows.
    pooled: bool = False  # Values are pooled over the folds, not their means.
    groups: Codes | None = None
    times: Codes | None = None  # Each row's place in time, where the split keeps that order.


@dataclass(frozen=True)
class HeldOutLayout:
    """The facts of a design that an error depends on."""

    scheme: Scheme
    ratio: float | None  # None where the corrected t does not apply.
    unit: SamplingUnit
    units: int
    repeats: int
    tests: float  # How often a tested unit is tested: `repeats` in k-fold, less in repeated holdout.
    # The distinct tested rows of each class, up to the last class that has one. A regression counts as one class.
    tested: Codes
    classes: int  # Those that were tested.
    rarest: float  # The rarest of them by rows or by weight, as a share of an even split.
    clustering: float  # How many rows of a group go wrong together.
    is_weighted: bool
    target_size: float  # The root mean square of a regression's target, else 1.


def choose_repeats(rows: int) -> int:
    """Give the repeats of 10-fold for a spec that names no split."""
    return next((repeats for most, repeats in REPEATS_UP_TO.items() if rows <= most), 1)


def lay_out(design: Design, repeats: Sequence[Records]) -> tuple[HeldOutLayout, Codes]:
    """The layout, and each record's place in a flat table of repeats × units."""
    rows, actual = (np.concatenate([part[field] for part in repeats]) for field in ("row", "actual"))
    is_number = actual.dtype.kind == "f"
    classes = np.zeros(len(rows), dtype=np.intp) if is_number else actual
    repeat = np.repeat(np.arange(len(repeats)), [len(part) for part in repeats])
    unit, owner = _find_units(design, rows)
    units = int(owner.max()) + 1
    is_tested = np.zeros((len(repeats), units), dtype=bool)
    is_tested[repeat, owner] = True
    tests = is_tested.sum(axis=0)
    weights = np.concatenate([read_weights(part) for part in repeats])
    support = np.array([np.bincount(classes), np.bincount(classes, weights)])
    support = support[:, support[0] > 0]
    measure_clustering = _measure_number_clustering if is_number else _measure_class_clustering
    layout = HeldOutLayout(
        _name_scheme(design, len(repeats), len(repeats[0])),
        None if design.pooled or design.folds == 1 else design.ratio,
        unit,
        min(units, MOST_UNITS),
        len(repeats),
        float(tests @ tests / tests.sum()),
        _count_distinct(rows, classes),
        support.shape[1],
        float(support.min() / support.mean()),
        measure_clustering(repeats[0]["actual"], owner[repeat == 0]) if unit == "group" else 1.0,
        weights_in(repeats[0]) is not None,
        (float(np.sqrt(actual @ actual / len(actual))) or 1.0) if is_number else 1.0,
    )
    if units > MOST_UNITS:
        owner = (np.random.default_rng(0).permutation(units) % MOST_UNITS)[owner]
    return layout, repeat * layout.units + owner


def _count_distinct(rows: Codes, actual: Codes) -> Codes:
    by_row = np.full(rows.max() + 1, -1)
    by_row[rows] = actual
    return np.bincount(by_row[by_row >= 0])


def _name_scheme(design: Design, repeats: int, rows: int) -> Scheme:
    if design.folds == 1:
        return "one_part"
    # Folds of two rows behave like folds of one.
    if design.folds > repeats and design.folds / repeats > rows / 3:
        return "leave_one_out"
    return "repeats" if repeats > 1 else "one_pass"


def _find_units(design: Design, rows: Codes) -> tuple[SamplingUnit, Codes]:
    if design.times is not None:
        moments, place = np.unique(design.times[rows], return_inverse=True)
        blocks = min(max(round(len(moments) ** (1 / 3)), FEWEST_BLOCKS), len(moments))
        return "block", place * blocks // len(moments)
    if design.groups is not None:
        return "group", np.unique(design.groups[rows], return_inverse=True)[1]
    return "row", np.unique(rows, return_inverse=True)[1]


def _measure_class_clustering(actual: Codes, groups: Codes) -> float:
    """Kish's design effect, from how much more often than by chance two rows of a group share a class."""
    sizes = np.bincount(groups)
    alike = np.unique(groups * (int(actual.max()) + 1) + actual, return_counts=True)[1]
    by_chance = float(((np.bincount(actual) / len(actual)) ** 2).sum())
    excess = float(alike @ (alike - 1) - sizes @ (sizes - 1) * by_chance)
    return 1 + excess / (1 - by_chance) / len(actual) if excess > 0 else 1.0


def _measure_number_clustering(actual: Floats, groups: Codes) -> float:
    """The design effect, from how much more the groups' sums vary than those of independent rows would."""
    if not np.ptp(actual):
        return 1.0
    deviations = actual - actual.mean()
    sums = np.bincount(groups, deviations)
    return max(float(sums @ sums / (deviations @ deviations)), 1.0)
