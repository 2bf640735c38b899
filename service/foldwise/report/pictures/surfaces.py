"""A regression's rows on a plane, coloured by the target: a model's surface, and the projections of a dataset."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from numpy.typing import NDArray

from foldwise.report.labels import shorten
from foldwise.report.numbers import Digits
from foldwise.report.pictures.layout import FigureLayout
from foldwise.report.pictures.planes import (
    draw_rings,
    find_best_model,
    lay_out_boundaries,
    lay_out_projections,
)
from foldwise.report.pictures.style import INK, size_points
from foldwise.report.pictures.ticks import needs_log_scale, set_ticks
from foldwise.results.items import Item

_RINGED_SHARE = 0.02


def decision_boundary(layout: FigureLayout) -> None:
    layout.title("Predicted surfaces")
    panels = lay_out_boundaries(layout, most_across=3)
    _, _, first = panels[0]
    scale = _add_colour_bar(
        layout, [axes for axes, _, _ in panels], first["train"]["actual"] + first["test"]["actual"]
    )
    digits = Digits.for_size(min((piece["rmse"] for _, _, piece in panels if piece["rmse"]), default=1))
    for axes, name, piece in panels:
        axes.imshow(
            scale.to_rgba(np.array(piece["surface"], dtype=np.float64).clip(*scale.get_clim())),
            origin="lower",
            extent=np.ravel(piece["extent"]).tolist(),
            aspect="auto",
        )
        size = size_points(len(piece["train"]["at"]) + len(piece["test"]["at"]))
        for side, share, edge in (("train", 0.55, 0.15), ("test", 1.1, 0.4)):
            at, colours = (
                np.array(piece[side]["at"], dtype=np.float64),
                scale.to_rgba(np.array(piece[side]["actual"])),
            )
            axes.scatter(
                at[:, 0],
                at[:, 1],
                (share * size) ** 2,
                colours,
                edgecolors=INK,
                linewidths=edge,
                rasterized=True,
            )
        axes.set_title(f"{name}\nrmse {digits.write(piece['rmse'])}")
    layout.notes.append("The ground has the colour of the prediction, and a point that of its actual value.")


def projection(layout: FigureLayout) -> None:
    (entry,) = layout.picture.entries
    layout.title(f"The rows by {shorten(entry.job.data.target, 40)}")
    (piece,) = layout.pieces(entry, "projection")
    is_ringed, panels = _find_largest_errors(layout, piece), lay_out_projections(layout, piece)
    colours = _add_colour_bar(layout, [axes for axes, _ in panels], piece["actual"]).to_rgba(
        np.array(piece["actual"])
    )
    for axes, at in panels:
        axes.scatter(at[:, 0], at[:, 1], size_points(len(at)) ** 2, colours, linewidths=0)
        draw_rings(axes, at[is_ringed], size_points(len(at)))


def _add_colour_bar(layout: FigureLayout, panels: Sequence[Axes], actual: Sequence[float]) -> ScalarMappable:
    """Add the target's scale of colours. The rarest values share its ends, or one outlier would take most of it."""
    values = np.array(actual)
    low, high = np.quantile(values, (0.01, 0.99))
    if low == high:
        low, high = values.min(), values.max()
    scale = ScalarMappable((LogNorm if needs_log_scale(values) else Normalize)(low, high), "viridis")
    target = shorten(layout.picture.entries[0].job.data.target)
    bar = layout.body.colorbar(scale, ax=panels, label=target, extend="both", aspect=30)
    set_ticks(bar.ax.yaxis, 7)
    return scale


def _find_largest_errors(layout: FigureLayout, piece: Item) -> NDArray[np.bool_]:
    if (best := find_best_model(layout)) is None:
        return np.zeros(len(piece["rows"]), dtype=bool)
    records = best.held_out()[0]
    errors = best.job.task.rank_errors(records)
    layout.notes.append(
        f"Rings mark rows among the {_RINGED_SHARE:.0%} largest held-out errors of {shorten(best.name)} "
        f"under {shorten(best.board.split)}."
    )
    return np.isin(
        piece["rows"], records["row"][errors > np.quantile(errors, 1 - _RINGED_SHARE, method="lower")]
    )
