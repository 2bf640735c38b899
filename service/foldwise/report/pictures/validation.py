"""Training and validation scores against a parameter."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from foldwise.report.numbers import setting, settings
from foldwise.report.pictures.held_out import columns
from foldwise.report.pictures.sheet import Look, Sheet, name_columns
from foldwise.report.pictures.style import INK, MUTED, colour_of, short
from foldwise.report.study import Item
from foldwise.report.validation import is_number, sweep_curves, tuning_curves
from foldwise.spec.metrics import METRICS

_MOST_LINES = 8
_MOST_TICKS = 10
_TRAINING: Look = {"linestyle": "--", "linewidth": 1}
_CHOICE: Look = {"marker": "o", "markersize": 11, "fillstyle": "none", "color": INK, "linestyle": ""}


def validation(sheet: Sheet) -> None:
    picture = sheet.picture
    every = sweep_curves(picture.entries) if picture.is_of_sweep else tuning_curves(picture.entries[0])
    parameter, held_out = every[0]["label"], "test" if picture.is_of_sweep else "validation"
    sheet.title(f"{short(picture.model or '')} against {parameter}")
    curves, (axes,) = _lines(sheet, every), sheet.panels(1, 2.8)
    place_of = _x_axis(axes, [point["x"] for curve in curves for point in curve["points"]])
    legend: list[tuple[str, Look]] = []
    for at, curve in enumerate(curves):
        colour = colour_of(at) if len(curves) > 1 else sheet.colour(picture.model or "")
        x = [place_of[json.dumps(point["x"])] for point in curve["points"]]
        y, std, train, selected = columns(curve, "y", "std", "train", "selected")
        axes.fill_between(x, y - std, y + std, color=colour, alpha=0.12, linewidth=0)
        axes.plot(x, train, color=colour, marker="." if len(x) == 1 else "", **_TRAINING)
        axes.plot(x, y, color=colour, marker="o", markersize=3.5 if len(x) < 30 else 2)
        axes.plot(np.compress(selected > 0, x), y[selected > 0], **_CHOICE)
        if len(curves) > 1:
            legend.append((short(settings(curve["params"], _varying(curves)), 34), {"color": colour}))
    legend.append((held_out, {"color": MUTED, "marker": "o"}))
    points = [point for curve in curves for point in curve["points"]]
    if any(point["train"] is not None for point in points):
        legend.append(("training", {"color": MUTED, **_TRAINING}))
    sheet.legend(legend if picture.is_of_sweep else [*legend, ("chosen", _CHOICE)])
    axes.set(xlabel=parameter, ylabel=sheet.metric_label)
    sheet.notes.insert(0, _how_to_read(sheet, every))


def _how_to_read(sheet: Sheet, curves: Sequence[Item]) -> str:
    if sheet.picture.is_of_sweep:
        return "Each point is a model of the leaderboard. Picking the best of them uses up the test rows."
    curve, point = _favourite(curves)
    folds = sum(it["selected"] for own in curves for it in own["points"])
    chosen = settings({curve["label"]: point["x"], **curve["params"]})
    if folds == 1:
        return f"Chosen inside the training part: {chosen}."
    return (
        f"Chosen most often, in {point['selected']:,} of {folds:,} folds: {chosen}. Lines are means over the folds, "
        "and bands one standard deviation."
    )


def _favourite(curves: Sequence[Item]) -> tuple[Item, Item]:
    """The point that was chosen most often; of equals, the best."""
    sign = METRICS[curves[0]["metric"]].sign
    pairs = ((curve, point) for curve in curves for point in curve["points"])
    return max(
        pairs, key=lambda it: (it[1]["selected"], -np.inf if it[1]["y"] is None else sign * it[1]["y"])
    )


def _varying(curves: Sequence[Item]) -> list[str]:
    return [
        name for name, it in curves[0]["params"].items() if any(own["params"][name] != it for own in curves)
    ]


def _lines(sheet: Sheet, curves: Sequence[Item]) -> Sequence[Item]:
    """One for each value of the second parameter, with any further ones held where they did best."""
    favourite = _favourite(curves)[0]
    further = _varying(curves)[1:]
    if further and not sheet.picture.entries[0].job.setup.draws:
        curves = [
            it for it in curves if all(it["params"][name] == favourite["params"][name] for name in further)
        ]
        sheet.notes.append(f"Drawn at {settings(favourite['params'], further)}.")
    if len(curves) > _MOST_LINES:
        curves = sorted(curves, key=lambda it: it is not favourite)
    return sheet.leading(curves, _MOST_LINES, "first lines")


def _x_axis(axes: Axes, values: Sequence[Any]) -> dict[str, float]:
    """Where each value stands, by its JSON."""
    distinct = {json.dumps(value): value for value in values}
    if not all(map(is_number, values)):
        ordered = sorted(distinct, key=lambda key: (0, it) if is_number(it := distinct[key]) else (1, 0))
        name_columns(axes, [setting(distinct[key]) for key in ordered], room=70)
        return {key: at for at, key in enumerate(ordered)}
    numbers = np.array(sorted(distinct.values()), dtype=np.float64)
    is_geometric = numbers[0] > 0 and len(numbers) > 2 and np.diff(numbers).max() > 5 * np.diff(numbers).min()
    if is_geometric:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if is_geometric or len(numbers) <= _MOST_TICKS:
        ticks = numbers[:: -(-len(numbers) // _MOST_TICKS)]
        axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=all(isinstance(it, int) for it in values)))
    return distinct
