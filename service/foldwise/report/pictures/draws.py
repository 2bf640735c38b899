"""The validation scores of candidates that were drawn at random. They share no values, so no line can join them."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foldwise.arrays import Floats
from foldwise.report.labels import shorten
from foldwise.report.pictures.layout import FigureLayout, Look
from foldwise.report.pictures.parameter_axis import CHOICE, DROPPED, place_values
from foldwise.report.pictures.ticks import needs_log_scale, set_ticks
from foldwise.results.leaderboard import Entry
from foldwise.results.validation import Setting, is_number

_MOST_PARAMETERS = 9


def draw_draws(layout: FigureLayout, entry: Entry, tried: Sequence[Setting]) -> None:
    names = layout.keep_first(list(entry.config.tune), _MOST_PARAMETERS, "first parameters")
    panels = layout.panels(len(names), 2.6 if len(names) < 4 else 2.1, sharey=True)
    across = 2 if len(names) == 4 else min(len(names), 3)
    y = np.array([setting.score for setting in tried], dtype=np.float64)
    dot: Look = {"marker": "o", "markersize": 4.5, "linestyle": "", "color": layout.colour(entry.name)}
    kinds = [
        ("candidate", dot, [not setting.was_always_dropped for setting in tried]),
        ("dropped early in every fold", dot | DROPPED, [setting.was_always_dropped for setting in tried]),
        ("chosen", CHOICE, [setting.selected > 0 for setting in tried]),
    ]
    for axes, name in zip(panels, names, strict=True):
        x = _place(axes, [setting.params[name] for setting in tried], _is_log(entry, name), 70 // across)
        for _, look, is_member in kinds:
            axes.plot(x[is_member], y[is_member], **look)
        axes.set_xlabel(shorten(name))
        set_ticks(axes.yaxis, 6)
    for axes in panels[::across]:
        axes.set_ylabel(layout.metric_label)
    layout.legend_below([(name, look) for name, look, is_member in kinds if any(is_member)])
    layout.notes.append(
        "Each point is a candidate's validation score, as a mean over the folds. All are in each panel."
    )


def _is_log(entry: Entry, name: str) -> bool:
    written = entry.written["tune"][name]
    return isinstance(written, dict) and written["log"]


def _place(axes: Axes, values: Sequence[Any], is_log: bool, room: int) -> Floats:
    """Set up an axis, with round ticks if the values are too many to name, and give where each value stands."""
    if all(map(is_number, values)) and len(set(values)) > room // 7:
        numbers = np.array(values, dtype=np.float64)
        axes.set_xscale("log" if is_log or needs_log_scale(numbers) else "linear")
        axes.update_datalim([(numbers.min(), 0), (numbers.max(), 0)], updatey=False)
        axes.autoscale_view(scaley=False)
        set_ticks(axes.xaxis, room // 7)
        return numbers
    places = place_values(axes, values, room)
    return np.array([places[json.dumps(value)] for value in values], dtype=np.float64)
