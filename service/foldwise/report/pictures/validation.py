"""Training and validation scores against a parameter."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from foldwise.catalog.metrics import METRICS
from foldwise.refusal import quote
from foldwise.report.labels import shorten
from foldwise.report.numbers import setting, settings
from foldwise.report.pictures.layout import FigureLayout, Look, columns, name_columns
from foldwise.report.pictures.style import INK, MUTED, pick_colour
from foldwise.report.pictures.ticks import set_ticks
from foldwise.results.items import Item
from foldwise.results.validation import is_number, place_on_axis, sweep_curves, tuning_curves

_MOST_LINES = 8
_MOST_PANELS = 3
_TRAINING: Look = {"linestyle": "--", "linewidth": 1}
_CHOICE: Look = {"marker": "o", "markersize": 11, "fillstyle": "none", "color": INK, "linestyle": ""}


def validation(layout: FigureLayout) -> None:
    picture = layout.picture
    every = sweep_curves(picture.entries) if picture.is_of_sweep else tuning_curves(picture.entries[0])
    layout.title(f"{'Sweep' if picture.is_of_sweep else 'Tuning'} of {quote(shorten(picture.model or ''))}")
    layout.notes.append(_how_to_read(layout, every))
    groups = _panels(layout, every)
    panels = layout.panels(len(groups), 2.7, sharey=True)
    shown = [curve for curves in groups.values() for curve in curves]
    by_line = list(dict.fromkeys(name for curves in groups.values() for name in _varying(curves)))
    colours: dict[str, str] = {}
    for axes, (title, curves) in zip(panels, groups.items(), strict=True):
        positions = _x_axis(
            axes, [point["x"] for curve in shown for point in curve["points"]], 70 // len(groups)
        )
        axes.set_title(shorten(title, 30))
        set_ticks(axes.yaxis, 8)
        for curve in curves:
            name = settings(curve["params"], by_line)
            own = (
                pick_colour(len(colours))
                if name or picture.is_of_sweep
                else layout.colour(picture.entries[0].name)
            )
            _line(axes, curve, positions, colours.setdefault(name, own))
    layout.label(panels, every[0]["label"], layout.metric_label)
    lines = [(shorten(name, 95), {"color": colour}) for name, colour in colours.items() if name]
    layout.legend_below([*lines, *_key(shown, picture.is_of_sweep)])


def _line(axes: Axes, curve: Item, positions: dict[str, float], colour: str) -> None:
    x = [positions[json.dumps(point["x"])] for point in curve["points"]]
    y, std, train, selected = columns(curve, "y", "std", "train", "selected")
    axes.fill_between(x, y - std, y + std, color=colour, alpha=0.12, linewidth=0)
    axes.plot(x, train, color=colour, marker="." if len(x) == 1 else "", **_TRAINING)
    axes.plot(x, y, color=colour, marker="o", markersize=3.5 if len(x) < 30 else 1.5)
    axes.plot(np.compress(selected > 0, x), y[selected > 0], zorder=3, **_CHOICE)


def _key(curves: Sequence[Item], is_of_sweep: bool) -> Iterator[tuple[str, Look]]:
    yield "test" if is_of_sweep else "validation", {"color": MUTED, "marker": "o"}
    if any(point["train"] is not None for curve in curves for point in curve["points"]):
        yield "training", {"color": MUTED, **_TRAINING}
    if not is_of_sweep:
        yield "chosen", _CHOICE


def _how_to_read(layout: FigureLayout, curves: Sequence[Item]) -> str:
    if layout.picture.is_of_sweep:
        return "Each point is a model of the leaderboard. Picking the best of them uses up the test rows."
    curve, point = _most_chosen(curves)
    folds = sum(other["selected"] for own in curves for other in own["points"])
    chosen = settings({curve["label"]: point["x"], **curve["params"]})
    if folds == 1:
        return f"Chosen inside the training part: {chosen}."
    return (
        f"Chosen most often, in {point['selected']:,} of {folds:,} folds: {chosen}. Lines are means over the folds, "
        "and bands one standard deviation."
    )


def _merit(curve: Item, point: Item | None = None) -> tuple[int, float]:
    """Give how often a point was chosen, and then its score. A curve has that of its best point."""
    sign = METRICS[curve["metric"]].sign
    points = [point] if point else curve["points"]
    return max((own["selected"], -np.inf if own["y"] is None else sign * own["y"]) for own in points)


def _most_chosen(curves: Sequence[Item]) -> tuple[Item, Item]:
    return max(
        ((curve, point) for curve in curves for point in curve["points"]), key=lambda pair: _merit(*pair)
    )


def _varying(curves: Sequence[Item]) -> list[str]:
    return [
        name
        for name, value in curves[0]["params"].items()
        if any(own["params"][name] != value for own in curves)
    ]


def _panels(layout: FigureLayout, curves: Sequence[Item]) -> dict[str, Sequence[Item]]:
    """Group the curves into panels, by their titles.

    The second parameter gets lines, and a third with few values gets panels. Others stay where they did best.
    """
    most_chosen = _most_chosen(curves)[0]
    # Random draws seldom share their other values, so each stands alone.
    further = [] if layout.picture.entries[0].config.draws else _varying(curves)[1:]
    few = [
        name for name in further if len({settings(own["params"], [name]) for own in curves}) <= _MOST_PANELS
    ][:1]
    if held := [name for name in further if name not in few]:
        curves = [
            curve
            for curve in curves
            if settings(curve["params"], held) == settings(most_chosen["params"], held)
        ]
        layout.notes.append(f"Drawn at {settings(most_chosen['params'], held)}.")
    panels: dict[str, list[Item]] = {}
    for curve in curves:
        panels.setdefault(settings(curve["params"], few), []).append(curve)
    return {title: _best(layout, own) for title, own in panels.items()}


def _best(layout: FigureLayout, curves: Sequence[Item]) -> Sequence[Item]:
    kept = layout.keep_first(sorted(curves, key=_merit, reverse=True), _MOST_LINES, "best lines")
    return [curve for curve in curves if curve in kept]


def _x_axis(axes: Axes, values: Sequence[Any], room: int) -> dict[str, float]:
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
