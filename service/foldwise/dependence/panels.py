"""Picks a few series from a panel: a table with one row for each unit, such as a shop, and each date."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Codes
from foldwise.dependence.points import SAMPLED_ROWS

_FEWEST_SERIES = 5
_LEAST_FOLLOWED = 0.5  # Of a date's rows, those whose unit has one row on it and one on the next date.


def pick_series(moments: Codes, labels: Sequence[Codes]) -> Codes:
    """Give the same few units' rows from every date, in the order of time. `labels` are columns that may name units.

    With no such column, a row's place among its date's rows stands for its unit, as it does in a sorted file.
    """
    units = _find_units(moments, labels)
    order = np.argsort(moments, kind="stable") if units is None else np.lexsort((units, moments))
    ordered = moments[order]
    places = np.arange(len(order)) - ordered.searchsorted(ordered)
    dates = int(np.count_nonzero(places == 0))
    return order[places < max(_FEWEST_SERIES, SAMPLED_ROWS // dates)]


def _find_units(moments: Codes, labels: Sequence[Codes]) -> Codes | None:
    """Give the column that best follows rows from one date to the next, with its values in a random order."""
    sizes = np.bincount(moments[moments >= 0])
    day = int(np.minimum(sizes[:-1], sizes[1:]).argmax())
    today, tomorrow = np.flatnonzero(moments == day), np.flatnonzero(moments == day + 1)

    def count_followed(codes: Codes) -> int:
        return len(np.intersect1d(_list_single(codes[today]), _list_single(codes[tomorrow])))

    best = max(labels, key=count_followed, default=None)
    if best is None or count_followed(best) < _LEAST_FOLLOWED * len(today):
        return None
    return np.random.default_rng(0).permutation(best.max() + 1)[best]


def _list_single(codes: Codes) -> Codes:
    values, counts = np.unique(codes, return_counts=True)
    return values[counts == 1]
