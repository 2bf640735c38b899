"""Training and validation scores against a parameter."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from foldwise.catalog.metrics import METRICS
from foldwise.refusal import quote
from foldwise.report.labels import shorten
from foldwise.report.numbers import settings
from foldwise.report.pictures.draws import draw_draws
from foldwise.report.pictures.layout import FigureLayout, Look, columns
from foldwise.report.pictures.parameter_axis import CHOICE, DROPPED, place_values
from foldwise.report.pictures.style import MUTED, pick_colour
from foldwise.report.pictures.ticks import set_ticks
from foldwise.results.items import Item
from foldwise.results.validation import (
    Setting,
    find_commonest,
    is_sampled,
    list_tried,
    make_curves,
    sweep_curves,
)

_MOST_LINES = 8
_MOST_PANELS = 3
_TRAINING: Look = {"linestyle": "--", "linewidth": 1}


def validation(layout: FigureLayout) -> None:
    picture, entry = layout.picture, layout.picture.entries[0]
    layout.title(f"{'Sweep' if picture.is_of_sweep else 'Tuning'} of {quote(shorten(picture.model or ''))}")
    if picture.is_of_sweep:
        layout.notes.append(
            "Each point is a model of the leaderboard. Picking the best of them uses up the test rows."
        )
        _draw_curves(layout, sweep_curves(picture.entries), [])
        return
    tried = list_tried(entry)
    layout.notes.append(_describe_choice(find_commonest(tried, layout.experiment.metric)))
    if any(own.dropped for own in tried):
        layout.notes.append(
            "Where halving dropped a candidate, its score is from fewer inner folds, and so is rougher."
        )
    if is_sampled(entry.config):
        draw_draws(layout, entry, tried)
    else:
        layout.notes += ["Lines are means over the folds, and bands one standard deviation."] * (
            len(tried[0].scores) > 1
        )
        curves = make_curves(tried, layout.experiment.metric)
        _draw_curves(layout, curves, [own.params for own in tried if own.was_always_dropped])


def _draw_curves(layout: FigureLayout, every: Sequence[Item], dropped: Sequence[Item]) -> None:
    picture = layout.picture
    groups = _panels(layout, every)
    panels = layout.panels(len(groups), 2.7, sharey=True)
    shown = [curve for curves in groups.values() for curve in curves]
    by_line = list(dict.fromkeys(name for curves in groups.values() for name in _varying(curves)))
    colours: dict[str, str] = {}
    for axes, (title, curves) in zip(panels, groups.items(), strict=True):
        positions = place_values(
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
            _line(axes, curve, positions, colours.setdefault(name, own), dropped)
    layout.label(panels, every[0]["label"], layout.metric_label)
    lines = [(shorten(name, 95), {"color": colour}) for name, colour in colours.items() if name]
    hollow = [("dropped early in every fold", DROPPED | {"color": MUTED})] if dropped else []
    layout.legend_below([*lines, *_key(shown, picture.is_of_sweep), *hollow])


def _line(axes: Axes, curve: Item, positions: dict[str, float], colour: str, dropped: Sequence[Item]) -> None:
    x = [positions[json.dumps(point["x"])] for point in curve["points"]]
    y, std, train, selected = columns(curve, "y", "std", "train", "selected")
    axes.fill_between(x, y - std, y + std, color=colour, alpha=0.12, linewidth=0)
    axes.plot(x, train, color=colour, marker="." if len(x) == 1 else "", **_TRAINING)
    axes.plot(x, y, color=colour, marker="o", markersize=3.5 if len(x) < 30 else 1.5)
    is_dropped = [{curve["label"]: point["x"], **curve["params"]} in dropped for point in curve["points"]]
    axes.plot(np.compress(is_dropped, x), y[is_dropped], color=colour, **DROPPED)
    axes.plot(np.compress(selected > 0, x), y[selected > 0], zorder=3, **CHOICE)


def _key(curves: Sequence[Item], is_of_sweep: bool) -> Iterator[tuple[str, Look]]:
    yield "test" if is_of_sweep else "validation", {"color": MUTED, "marker": "o"}
    if any(point["train"] is not None for curve in curves for point in curve["points"]):
        yield "training", {"color": MUTED, **_TRAINING}
    if not is_of_sweep:
        yield "chosen", CHOICE


def _describe_choice(commonest: Setting) -> str:
    chosen, folds = settings(commonest.params), len(commonest.scores)
    if folds == 1:
        return f"Chosen inside the training part: {chosen}."
    return f"Chosen most often, in {commonest.selected:,} of {folds:,} folds: {chosen}."


def _merit(curve: Item) -> tuple[int, float]:
    """Give how often a curve's best point was chosen, and then its score."""
    sign = METRICS[curve["metric"]].sign
    return max((own["selected"], -np.inf if own["y"] is None else sign * own["y"]) for own in curve["points"])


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
    most_chosen = max(curves, key=_merit)
    further = _varying(curves)[1:]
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
