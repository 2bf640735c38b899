"""Sorts an experiment's cells into tiers by their estimated time, so that quick models report first.

Within a tier the longest fits start first, and cells share each fold's preprocessing. A tier takes at most a
tenth as long as all up to the next, so the long fits still start early and the whole run is hardly longer.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_QUICK_SHARE = 0.1
# Less work than this is not worth preparing its folds twice.
_WORTH_DIVIDING_SECONDS = 10


def assign_tiers(seconds: Sequence[float]) -> list[int]:
    """The tier of each cell, from its estimated seconds. The lowest tier runs first."""
    order = sorted(range(len(seconds)), key=seconds.__getitem__)
    totals = list(accumulate(seconds[cell] for cell in order))
    # Cells that read no features, like the baseline, have no preprocessing to share. They are tier 0.
    free = bisect_right(totals, 0)
    starts, stop = [free], len(order)
    while stop > free and totals[stop - 1] > _WORTH_DIVIDING_SECONDS:
        stop = bisect_right(totals, _QUICK_SHARE * totals[stop - 1])
        starts.insert(1, stop)
    tiers = {cell: bisect_right(starts, rank) for rank, cell in enumerate(order)}
    return [tiers[cell] for cell in range(len(seconds))]
