"""The held-out errors of a regression: predicted against actual, and residuals."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba

from foldwise.arrays import Floats, weights_in
from foldwise.findings.wording import format_amount
from foldwise.report.labels import shorten
from foldwise.report.pictures.layout import REFERENCE, FigureLayout, write_message
from foldwise.report.pictures.style import INK, size_points
from foldwise.report.pictures.ticks import needs_log_scale, set_ticks
from foldwise.results.leaderboard import Entry

_MOST_MODELS = 9
_MOST_POINTS = 3_000  # Beyond these, rows are counted in the cells of a grid.
_CELLS = 70
_BANDS = 12
_FEWEST_IN_A_BAND = 50
_NOT_FINITE = "Predictions that are not finite numbers are left out."


@dataclass(frozen=True)
class HeldOut:
    actual: Floats
    predicted: Floats
    weights: Floats | None


def predicted_actual(layout: FigureLayout) -> None:
    layout.title("Predicted against actual")
    entries = layout.keep_first(layout.picture.entries, _MOST_MODELS)
    across = 2 if len(entries) in (2, 4) else 3
    inches = 3.6 if len(entries) == 1 else {2: 3.0, 3: 2.3}[across]
    panels = layout.panels(len(entries), inches, across, sharex=True, sharey=True)
    actual = _read_held_out(layout, entries[0], finite_only=False).actual
    if is_log := needs_log_scale(actual):
        panels[0].set(xscale="log", yscale="log")
        layout.notes.append("Both axes are logarithmic.")
    low, high = _pad_range(actual, 0.08, is_log)
    for axes, entry in zip(panels, entries, strict=True):
        rows = _read_held_out(layout, entry)
        if ((rows.predicted < low) | (rows.predicted > high)).any():
            layout.notes.append("Predictions beyond an edge are drawn on it.")
        axes.set(xlim=(low, high), ylim=(low, high))
        _draw_rows(layout, axes, entry, rows.actual, rows.predicted.clip(low, high), rows.weights)
        axes.plot([low, high], [low, high], ":", color=INK, linewidth=1.1)
        score = layout.digits.write(entry.score["value"])
        axes.set_title(f"{layout.names(84 // across)[entry.name]}\n{layout.experiment.metric} {score}")
        for axis in (axes.xaxis, axes.yaxis):
            set_ticks(axis, 15 // across)
    target = shorten(entries[0].job.data.target, 18)
    layout.label(panels, f"actual {target}", f"predicted {target}")
    layout.notes.insert(0, "Held-out predictions. Those on the dotted line are exact.")


def residuals(layout: FigureLayout) -> None:
    (entry,) = layout.picture.entries
    layout.title(f"Residuals of {shorten(entry.name, 70)}")
    rows = _read_held_out(layout, entry)
    if not len(rows.actual):
        write_message(layout.panels(1, 2)[0], _NOT_FINITE)
        return
    axes, counts = layout.panels(2, 3.0, sharey=True, width_ratios=[4, 1])
    errors = rows.actual - rows.predicted
    if is_log := needs_log_scale(rows.predicted):
        axes.set_xscale("log")
    axes.set(xlim=_pad_range(rows.predicted, 0.04, is_log), ylim=_pad_range(np.append(errors, 0), 0.05))
    _draw_rows(layout, axes, entry, rows.predicted, errors, rows.weights)
    _draw_bands(layout, axes, rows.predicted, errors, rows.weights)
    counts.stairs(
        *np.histogram(errors, 40, axes.get_ylim(), weights=rows.weights),
        orientation="horizontal",
        fill=True,
        color=layout.colour(entry.name),
    )
    counts.set(xticks=[], xlabel="rows" if rows.weights is None else "weight")
    for own in (axes, counts):
        own.axhline(0, **REFERENCE)
    for axis in (axes.xaxis, axes.yaxis):
        set_ticks(axis, 7)
    layout.label([axes], f"predicted {shorten(entry.job.data.target)}", "actual − predicted")
    half, most = map(format_amount, _find_quantiles(np.abs(errors), (0.5, 0.9), rows.weights))
    layout.notes.insert(
        0,
        f"Half of the held-out errors are within {half}, and 90% within {most}. Above 0, the prediction was too low.",
    )


def _read_held_out(layout: FigureLayout, entry: Entry, finite_only: bool = True) -> HeldOut:
    """Read the first repeat's predictions, so that no row is drawn twice."""
    records, *later = entry.held_out()
    if later:
        layout.notes.append(f"From the first of {1 + len(later):,} repeats.")
    # The scorer takes these for too large as well.
    is_finite = np.abs(records["predicted"]) < 1e150
    if finite_only and not is_finite.all():
        layout.notes.append(_NOT_FINITE)
        records = records[is_finite]
    return HeldOut(records["actual"], records["predicted"], weights_in(records))


def _pad_range(values: Floats, share: float, is_log: bool = False) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if is_log:
        return low / (high / low) ** share, high * (high / low) ** share
    size = max(abs(low), abs(high))
    margin = share * (high - low if high - low > 1e-9 * size else size or 1)
    return low - margin, high + margin


def _draw_rows(
    layout: FigureLayout, axes: Axes, entry: Entry, x: Floats, y: Floats, weights: Floats | None
) -> None:
    """Draw rows inside the limits of the axes. However many they are, the file stays small and no outlier is lost."""
    colour = layout.colour(entry.name)
    if len(x) <= _MOST_POINTS:
        areas = size_points(len(x)) ** 2 * 0.7
        if weights is not None:
            areas = areas * (weights / weights.mean()).clip(0.1, 10)
            layout.notes.append("A point grows with its row's weight.")
        alpha = float(np.interp(len(x), (100, _MOST_POINTS), (0.7, 0.25)))
        axes.scatter(x, y, areas, colour, alpha=alpha, linewidths=0, clip_on=False, rasterized=len(x) > 300)
        return
    edges = [
        (np.geomspace if axis.get_scale() == "log" else np.linspace)(*axis.get_view_interval(), _CELLS + 1)
        for axis in (axes.xaxis, axes.yaxis)
    ]
    totals = np.histogram2d(x, y, edges, weights=weights)[0]
    shades = LinearSegmentedColormap.from_list("", [to_rgba(colour, 0.3), to_rgba(colour), to_rgba(INK)])
    axes.pcolormesh(*edges, np.ma.masked_equal(totals.T, 0), cmap=shades, norm=LogNorm(), rasterized=True)
    layout.notes.append(
        f"Shades show the {'number' if weights is None else 'weight'} of the rows in a cell, on a logarithmic scale."
    )


def _draw_bands(
    layout: FigureLayout, axes: Axes, predicted: Floats, errors: Floats, weights: Floats | None
) -> None:
    """Draw the median and the spread of the errors along the predictions, since a cloud hides both."""
    count = min(_BANDS, len(errors) // _FEWEST_IN_A_BAND)
    bands = np.quantile(predicted, np.linspace(0, 1, count + 1)[1:-1]).searchsorted(predicted)
    members = [bands == band for band in np.flatnonzero(np.bincount(bands) >= _FEWEST_IN_A_BAND)]
    if len(members) < 3:
        return
    x = [np.median(predicted[own]) for own in members]
    lines = [
        _find_quantiles(errors[own], (0.1, 0.5, 0.9), None if weights is None else weights[own])
        for own in members
    ]
    for line, style in zip(np.transpose(lines), ("--", "-", "--"), strict=True):
        axes.plot(x, line, style, color=INK, linewidth=1.1)
    layout.notes.append("The solid line is the median residual, and 80% lie between the dashed ones.")


def _find_quantiles(values: Floats, shares: tuple[float, ...], weights: Floats | None) -> Floats:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")
