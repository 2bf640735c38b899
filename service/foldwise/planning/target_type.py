"""Tells from a target's values whether they are classes or amounts."""

import re
from dataclasses import dataclass

import numpy as np

from foldwise.catalog.task_kinds import TaskKind
from foldwise.evaluation.data.source import MISSING, Source

FEW_VALUES = 20
# With fewer values, nobody would take the target for an amount.
_FEWEST_OF_AN_AMOUNT = 4
# With fewer rows for each value, nobody would take the values for classes.
_FEWEST_ROWS_OF_A_CLASS = 5
_MANY_ROWS = 10
_SMOOTH = 0.6
_NAME_OF_AMOUNTS = re.compile(r"(^|[\W_])(age|amount|cost|count|price|score)s?($|[\W_])", re.IGNORECASE)
_NAME_OF_CLASSES = re.compile(r"(^|[\W_])(class|category|code|type)($|[\W_])", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    task: TaskKind
    reason: str  # Follows the target's name: "has 6 values".
    is_certain: bool
    is_text: bool = False
    can_be_classes: bool = True


def guess_task(source: Source, target: str, most_classes: int) -> Guess:
    column = source.columns[target]
    if column.type != "number":
        return Guess(
            "classification", f"holds {'dates' if column.type == 'date' else 'text'}", True, is_text=True
        )
    count, rows = column.distinct, source.description.rows - column.missing
    if count > most_classes:
        return Guess("regression", f"has {count:,} values", True, can_be_classes=False)
    if count < _FEWEST_OF_AN_AMOUNT:
        return Guess("classification", f"has only {count} values", True)
    coded = source.coded(target)
    values = coded.values.to_numpy(zero_copy_only=False).astype(np.float64)
    has_fractions = bool((values % 1).any())
    counts = np.bincount(coded.codes[coded.codes != MISSING])
    # Claims are mostly 0 and otherwise all different, while classes are mostly shared.
    if count <= FEW_VALUES and np.median(counts) >= 2:
        return Guess("classification", f"has only {count} values", False)
    if has_fractions:
        return Guess(
            "regression", f"has {count:,} values with fractions", True, can_be_classes=count <= FEW_VALUES
        )
    if rows >= _FEWEST_ROWS_OF_A_CLASS * count:
        reads_as_codes = _look_like_codes(values, counts) and not _NAME_OF_AMOUNTS.search(target)
        if reads_as_codes or _NAME_OF_CLASSES.search(target):
            return Guess(
                "classification", f"has {count:,} values that read as codes which many rows share", False
            )
        return Guess("regression", f"has {count:,} whole numbers that read as amounts", False)
    return Guess("regression", f"has {count:,} values in {rows:,} rows", count > FEW_VALUES)


def _look_like_codes(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether whole numbers count up from 0 or 1, and a value's frequency says little of its neighbours'.

    The frequencies of ages or counts rise and fall smoothly. Those of codes are level or ragged.
    """
    if values[0] not in (0, 1) or len(values) < 0.9 * (values[-1] - values[0] + 1):
        return False
    if np.ptp(counts) == 0:
        return True
    # Ranks, since amounts often pile up at one end.
    ranks = np.sort(counts).searchsorted(counts)
    spread = ranks - ranks.mean()
    return bool(np.median(counts) >= _MANY_ROWS and spread[1:] @ spread[:-1] < _SMOOTH * (spread @ spread))
