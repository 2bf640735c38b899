"""What the pictures of tuning share: an axis of a parameter's values, and the marks of what the search did."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from foldwise.report.numbers import setting
from foldwise.report.pictures.layout import Look, name_columns
from foldwise.report.pictures.style import INK
from foldwise.results.validation import is_number, place_on_axis

CHOICE: Look = {"marker": "o", "markersize": 11, "fillstyle": "none", "color": INK, "linestyle": ""}
DROPPED: Look = {"marker": "o", "markersize": 4.5, "markerfacecolor": "white", "linestyle": ""}


def place_values(axes: Axes, values: Sequence[Any], room: int) -> dict[str, float]:
    """Set up the axis, and give where each value stands, by its JSON."""
    distinct = {json.dumps(value): value for value in values}
    if not all(map(is_number, values)):
        ordered = sorted(distinct, key=lambda key: place_on_axis(distinct[key]))
        name_columns(axes, [setting(distinct[key]) for key in ordered], room)
        return {key: at for at, key in enumerate(ordered)}
    numbers = np.array(sorted(distinct.values()), dtype=np.float64)
    is_geometric = numbers[0] > 0 and len(numbers) > 2 and np.diff(numbers).max() > 5 * np.diff(numbers).min()
    if is_geometric:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if is_geometric or len(numbers) <= room // 7:
        ticks = numbers[:: -(-len(numbers) // (room // 7))]
        axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=all(isinstance(value, int) for value in values))
        )
    return distinct
