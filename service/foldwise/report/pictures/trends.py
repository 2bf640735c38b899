"""The spread of a numeric target, and how it runs along the columns that tell most about it."""

import numpy as np
from matplotlib.axes import Axes

from foldwise.arrays import Floats
from foldwise.evaluation.data.source import MISSING
from foldwise.report.labels import shorten, shorten_distinctly
from foldwise.report.pictures.layout import FigureLayout, draw_box, name_rows
from foldwise.report.pictures.leading_columns import Feature, cut_into_bands, find_leading, read_sample
from foldwise.report.pictures.style import INK, pick_colour, size_points
from foldwise.report.pictures.ticks import needs_log_scale, set_ticks

_MOST_VALUES = 8
_BARS = 30


def features(layout: FigureLayout) -> None:
    layout.title("The target and leading columns")
    rows, taken = read_sample(layout)
    y, target = rows.y[taken], shorten(rows.data.target, 24)
    scale = "log" if needs_log_scale(rows.y) else "linear"
    strongest = find_leading(rows, taken, cut_into_bands(y))
    counts, *panels = layout.panels(1 + len(strongest), 2.1)
    edges = np.geomspace(rows.y.min(), rows.y.max(), _BARS + 1) if scale == "log" else _BARS
    counts.stairs(*np.histogram(rows.y, edges), fill=True, color=pick_colour(0))
    counts.set(title="rows", xlabel=target, xscale=scale)
    set_ticks(counts.xaxis, 4)
    set_ticks(counts.yaxis, 4)
    titles = shorten_distinctly([feature.name for feature in strongest], 24)
    for axes, feature in zip(panels, strongest, strict=True):
        axes.set_title(titles[feature.name])
        if feature.is_numeric:
            _draw_trend(axes, feature, y)
            axes.set(ylabel=target, yscale=scale)
            set_ticks(axes.yaxis, 5)
            layout.notes.append("A line follows the target's median.")
        else:
            _draw_boxes(layout, axes, feature, y)
            axes.set(xlabel=target, xscale=scale)
            layout.notes.append("A box holds the middle half of the target's values, and its whiskers 90%.")
        set_ticks(axes.xaxis, 3)
    layout.notes.insert(0, "The columns that tell most about the target, each taken alone.")


def _draw_trend(axes: Axes, feature: Feature, y: Floats) -> None:
    is_known = feature.coded.codes != MISSING
    x, y = feature.coded.numbers()[is_known], y[is_known]
    if not len(x):
        return
    alpha = float(np.interp(len(x), (100, 3000), (0.6, 0.15)))
    axes.scatter(
        x, y, 0.4 * size_points(len(x)) ** 2, pick_colour(0), alpha=alpha, linewidths=0, rasterized=True
    )
    bands = cut_into_bands(x)
    middles = [(np.median(x[bands == band]), np.median(y[bands == band])) for band in np.unique(bands)]
    axes.plot(*np.transpose(middles), color=INK, linewidth=1.2)


def _draw_boxes(layout: FigureLayout, axes: Axes, feature: Feature, y: Floats) -> None:
    names, codes = ["(missing)", *feature.coded.labels], feature.coded.codes + 1
    present, counts = np.unique(codes, return_counts=True)
    by_count = present[np.argsort(-counts, kind="stable")].tolist()
    shown = layout.keep_first(by_count, _MOST_VALUES, f"commonest values of {shorten(feature.name)},")
    ordered = sorted(shown, key=lambda code: -np.median(y[codes == code]))
    for row, code in enumerate(ordered):
        draw_box(axes, y[codes == code], row, pick_colour(0))
    name_rows(axes, [names[code] for code in ordered], 12)
    axes.grid(False, axis="y")
