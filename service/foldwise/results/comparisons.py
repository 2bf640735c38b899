"""Turns packed comparisons into the numbers and verdicts of their items."""

import math
from collections.abc import Iterator

from foldwise.arrays import Records
from foldwise.results.items import Item
from foldwise.spec.comparisons import NUMBERS, REASONS, VERDICTS


def show_pairs(pairs: Records) -> Iterator[tuple[int, int, Item]]:
    """Yield each pair's `model`, its `other`, and its item's fields from `difference` on."""
    for model, other, *numbers, verdict, doubt in pairs.tolist():
        item: Item = {
            name: number if math.isfinite(number) else None
            for name, number in zip(NUMBERS, numbers, strict=True)
        }
        if item["folds_won"] is not None:
            item["folds_won"] = int(item["folds_won"])
        yield model, other, item | {"verdict": VERDICTS[verdict], "reason": REASONS[doubt]}
