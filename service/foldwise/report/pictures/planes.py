"""The panels of the pictures that show rows on a plane, whatever the task."""

import numpy as np
from matplotlib.axes import Axes

from foldwise.arrays import Floats
from foldwise.report.labels import shorten
from foldwise.report.pictures.layout import FigureLayout, Look
from foldwise.report.pictures.style import INK
from foldwise.report.pictures.ticks import set_ticks
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry

RING: Look = {"marker": "o", "fillstyle": "none", "color": INK, "linestyle": ""}
_MOST_PANELS = 12


def lay_out_boundaries(layout: FigureLayout, most_across: int) -> list[tuple[Axes, str, Item]]:
    """Make a panel for each model, and give it with the model's fitted name and its diagnostic's piece."""
    best = layout.keep_first(
        sorted(layout.picture.entries, key=lambda entry: entry.rank or np.inf), _MOST_PANELS
    )
    entries = [entry for entry in layout.picture.entries if entry in best]
    across = min(len(entries), 2 if len(entries) == 4 else most_across)
    panels = []
    for axes, entry in zip(
        layout.panels(len(entries), {1: 3.8, 2: 3.0, 3: 2.5}[across], across), entries, strict=True
    ):
        (piece,) = layout.pieces(entry, "decision_boundary")
        (xlabel, ylabel), (xlim, ylim) = map(shorten, piece["axes"]), piece["extent"]
        axes.set(xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim)
        axes.grid(False)
        if piece["is_guide"]:
            axes.set(xticks=[], yticks=[])
            layout.notes.insert(
                0,
                "Only a guide: each model was fitted anew on two principal components of its columns, so these are "
                "not the errors of the leaderboard.",
            )
        else:
            set_ticks(axes.xaxis, 12 // across)
            set_ticks(axes.yaxis, 6)
        panels.append((axes, layout.names(78 // across)[entry.name], piece))
    layout.notes.append("Small points are the training rows of one fold, and large ones its held-out rows.")
    return panels


def lay_out_projections(layout: FigureLayout, piece: Item) -> list[tuple[Axes, Floats]]:
    """Make a panel for each method, and give it with the places of the rows."""
    titles = {"pca": f"PCA, {sum(piece['explained']):.0%} of the variance", "tsne": "t-SNE"}
    panels = []
    for axes, (method, title) in zip(layout.panels(2, 3.1), titles.items(), strict=True):
        axes.set(title=title, xticks=[], yticks=[])
        panels.append((axes, np.array(piece[method], dtype=np.float64)))
    layout.notes.append(
        "From standardised columns. In t-SNE, the sizes of clusters and the gaps between them mean little."
    )
    return panels


def find_best_model(layout: FigureLayout) -> Entry | None:
    """Find the model whose errors a projection marks. Another split may have other rows, if there is a test file."""
    picture = layout.picture
    board = layout.experiment.main_board(picture.board.dataset)
    if board.entries[0].job.data != picture.entries[0].job.data:
        board = picture.board
    return next(iter(board.models), None)


def draw_rings(axes: Axes, at: Floats, size: float) -> None:
    """Draw rings around points, lighter where they are many."""
    width = float(np.interp(len(at), (10, 100, 300), (0.7, 0.35, 0.12)))
    axes.plot(*at.T, **RING, markersize=size + 2, markeredgewidth=width)
