"""The classes' sizes, and the columns that tell most about the class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from foldwise.arrays import Codes, Floats
from foldwise.evaluation.data.source import MISSING
from foldwise.report.labels import shorten_distinctly, text_width
from foldwise.report.pictures.layout import FigureLayout, draw_box, name_rows
from foldwise.report.pictures.leading_columns import Feature, find_leading, read_sample
from foldwise.report.pictures.style import FAINT, MOST_COLOURS, pick_colour
from foldwise.report.pictures.ticks import set_ticks

_MOST_CLASSES = 26
_MOST_VALUES = 4
# Greys by lightness, since colour stands for the class.
_VALUE_SHADES = ("#323f4b", "#7b8794", "#b0bac5", "#dde2e7", "#ffffff")


def features(layout: FigureLayout) -> None:
    layout.title("Classes and leading columns")
    rows, taken = read_sample(layout)
    y = rows.y[taken]
    strongest = find_leading(rows, taken, y)
    by_size = np.argsort(-rows.class_counts, kind="stable").tolist()
    codes = sorted(layout.keep_first(by_size, _MOST_CLASSES, "largest classes"))
    # Rows are named, so colours that came round again would only mislead.
    colours = [pick_colour(code if len(rows.classes) <= MOST_COLOURS else 0) for code in codes]
    has_legend = not all(feature.is_numeric for feature in strongest)
    counts, *panels = layout.panels(
        1 + len(strongest), 0.8 + 0.55 * has_legend + 0.14 * len(codes), sharey=True
    )
    bars = counts.barh(range(len(codes)), rows.class_counts[codes], 0.7, color=colours)
    counts.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=7)
    counts.set(title="rows", xlim=(0, 1.3 * rows.class_counts.max()), xticks=[])
    counts.spines["bottom"].set_visible(False)
    titles = shorten_distinctly([feature.name for feature in strongest], 24)
    for axes, feature in zip(panels, strongest, strict=True):
        if feature.is_numeric:
            _boxes(axes, feature, y, codes, colours)
        else:
            _shares(axes, feature, y, codes)
        axes.set_title(titles[feature.name])
    for axes in (counts, *panels):
        name_rows(axes, [rows.classes[code] for code in codes], 18)
        axes.grid(False, axis="y")
    layout.notes.insert(0, "The columns that tell most about the class, each taken alone.")
    if any(feature.is_numeric for feature in strongest):
        layout.notes.insert(1, "A box holds the middle half of a class's values, and its whiskers 90%.")


def _boxes(axes: Axes, feature: Feature, y: Codes, codes: Sequence[int], colours: Sequence[str]) -> None:
    values: Floats = feature.coded.values.to_numpy().astype(np.float64)
    for row, code in enumerate(codes):
        own = feature.coded.codes[(y == code) & (feature.coded.codes != MISSING)]
        if len(own):
            draw_box(axes, values[own], row, colours[row])
    set_ticks(axes.xaxis, 4)


def _shares(axes: Axes, feature: Feature, y: Codes, codes: Sequence[int]) -> None:
    names = ["(missing)", *feature.coded.labels]
    table = np.array(
        [np.bincount(feature.coded.codes[y == code] + 1, minlength=len(names)) for code in codes]
    )
    shares = table / table.sum(axis=1, keepdims=True).clip(1)
    commonest = sorted(np.argsort(-table.sum(axis=0), kind="stable")[:_MOST_VALUES])
    lines = shorten_distinctly([names[at] for at in commonest], 24)
    parts = [(lines[names[at]], shares[:, at]) for at in commonest if table[:, at].any()]
    if table[:, commonest].sum() < table.sum():
        parts.append(("(others)", shares.sum(axis=1) - shares[:, commonest].sum(axis=1)))
    left, bars = np.zeros(len(codes)), []
    for (_, share), shade in zip(parts, _VALUE_SHADES, strict=False):
        edge = "#9aa5b1" if shade == _VALUE_SHADES[-1] else FAINT
        bars.append(
            axes.barh(range(len(codes)), share, 0.7, left=left, color=shade, edgecolor=edge, linewidth=0.4)
        )
        left = left + share
    axes.set(xlim=(0, 1), xticks=[])
    axes.spines["bottom"].set_visible(False)
    across = max(1, 40 // (5 + max(text_width(name) for name, _ in parts)))
    compact = {"fontsize": 7, "handlelength": 0.9, "handletextpad": 0.4, "columnspacing": 0.8, "borderpad": 0}
    axes.legend(
        bars,
        [name for name, _ in parts],
        loc="upper left",
        bbox_to_anchor=(-0.02, 0),
        ncols=across,
        **compact,
    )
