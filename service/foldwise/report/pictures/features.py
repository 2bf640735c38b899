"""The classes' sizes, and the columns that tell most about the class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from foldwise.arrays import Codes, Floats
from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.source import MISSING, Coded
from foldwise.report.labels import shorten_distinctly, text_width
from foldwise.report.pictures.layout import FigureLayout, name_rows
from foldwise.report.pictures.style import FAINT, INK, MOST_COLOURS, pick_colour
from foldwise.store.sources import open_job_source

_MOST_ROWS = 5_000
_MOST_COLUMNS = 5
_MOST_CLASSES = 26
_MOST_VALUES = 4
_BINS = 8
# Greys by lightness, since colour stands for the class.
_VALUE_SHADES = ("#323f4b", "#7b8794", "#b0bac5", "#dde2e7", "#ffffff")


@dataclass(frozen=True)
class Feature:
    name: str
    coded: Coded
    is_numeric: bool


def features(layout: FigureLayout) -> None:
    layout.title("Classes and leading columns")
    job = layout.picture.entries[0].job
    rows = select_rows(open_job_source(layout.database, job.data), job.data)
    taken: Codes = np.arange(len(rows))
    if len(rows) > _MOST_ROWS:
        taken = _sample(rows, job.model.seed)
        layout.notes.append(
            f"Columns are drawn from a sample of {len(taken):,} rows (seed {job.model.seed})."
        )
    y = rows.y[taken]
    strongest = nlargest(_MOST_COLUMNS, _features(rows, taken), key=lambda feature: _association(feature, y))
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


def _sample(rows: Rows, seed: int) -> Codes:
    """Draw rows at random, those of a rare class more often, so that it still has a distribution."""
    chance = np.maximum(
        _MOST_ROWS / len(rows), np.minimum(100, _MOST_ROWS / len(rows.classes)) / rows.class_counts
    )
    return np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < chance[rows.y])


def _features(rows: Rows, taken: Codes) -> Iterator[Feature]:
    positions = pa.array(rows.positions[taken])
    for role in (Role.NUMBER, Role.ZERO_ONE, Role.CATEGORY):
        columns = columns_with(rows.data.roles, rows.source, role)
        for column, values in zip(columns, rows.source.read_each(columns), strict=True):
            if column.type != "date" or role == Role.CATEGORY:
                yield Feature(column.name, Coded.of(values.take(positions)), role == Role.NUMBER)


def _association(feature: Feature, y: Codes) -> float:
    """Give chi-square less its degrees of freedom, so that many values are no merit."""
    codes = feature.coded.codes + 1
    if feature.is_numeric:
        codes = np.sort(codes)[(len(codes) - 1) * np.arange(1, _BINS) // _BINS].searchsorted(codes)
    classes = y.max() + 1
    table = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes).reshape(-1, classes)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(y)
    return float(((table - expected) ** 2 / expected).sum()) - (table.shape[0] - 1) * (table.shape[1] - 1)


def _boxes(axes: Axes, feature: Feature, y: Codes, codes: Sequence[int], colours: Sequence[str]) -> None:
    values: Floats = feature.coded.values.to_numpy().astype(np.float64)
    for row, code in enumerate(codes):
        own = feature.coded.codes[(y == code) & (feature.coded.codes != MISSING)]
        if len(own):
            least, low, middle, high, most = np.quantile(values[own], (0.05, 0.25, 0.5, 0.75, 0.95))
            axes.plot([least, most], [row, row], color=colours[row], linewidth=1)
            axes.plot([low, high], [row, row], color=colours[row], linewidth=7, solid_capstyle="butt")
            axes.plot(middle, row, "|", color=INK, markersize=7)
    axes.xaxis.set_major_locator(MaxNLocator(4))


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
