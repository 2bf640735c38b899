"""Rows on a plane: a model's regions, and the projections of a dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from foldwise.arrays import Codes, Floats
from foldwise.report.labels import shorten, shorten_distinctly
from foldwise.report.pictures.layout import FigureLayout, Look
from foldwise.report.pictures.style import INK, MOST_COLOURS, pick_colour, pick_marker
from foldwise.report.pictures.tags import MOST_NAMED, make_tags, tag_clusters, tag_regions
from foldwise.results.items import Item

_MOST_PANELS = 12
_NO_ROOM = "A tag that would cover another is left out."
_ERROR: Look = {"marker": "o", "fillstyle": "none", "color": INK, "linestyle": ""}


def decision_boundary(layout: FigureLayout) -> None:
    layout.title("Decision boundaries")
    best = layout.keep_first(
        sorted(layout.picture.entries, key=lambda entry: entry.rank or np.inf), _MOST_PANELS
    )
    entries = [entry for entry in layout.picture.entries if entry in best]
    classes = entries[0].job.task.classes
    # Many classes are named in the picture, which takes room.
    across = min(len(entries), 2 if len(entries) == 4 or len(classes) > MOST_COLOURS else 3)
    panels = layout.panels(len(entries), {1: 3.8, 2: 3.0, 3: 2.5}[across], across)
    for axes, entry in zip(panels, entries, strict=True):
        (piece,) = layout.pieces(entry, "decision_boundary")
        _regions(axes, piece, classes)
        if tags := make_tags(classes):
            layout.notes.append("A tag stands in the region where its class is predicted.")
            if not tag_regions(axes, np.array(piece["regions"]), tags):
                layout.notes.append(_NO_ROOM)
        axes.set_title(
            f"{layout.names(84 // across)[entry.name]}\n{piece['errors']:,} of {piece['tested']:,} wrong"
        )
        if piece["is_guide"]:
            layout.notes.insert(
                0,
                "Only a guide: each model was fitted anew on two principal components of its columns, so these are "
                "not the errors of the leaderboard.",
            )
    layout.notes.append("Small points are the training rows of one fold, and large ones its held-out rows.")
    _legend(layout, classes, "held out, wrong")


def _regions(axes: Axes, piece: Item, classes: Sequence[str]) -> None:
    tints = to_rgba_array([pick_colour(code) for code in range(len(classes))], alpha=0.22)
    (left, right), (bottom, top) = piece["extent"]
    axes.imshow(
        tints[np.array(piece["regions"])],
        origin="lower",
        extent=(left, right, bottom, top),
        aspect="auto",
        interpolation="none",
    )
    train, test = (np.array(piece[side]["at"], dtype=np.float64) for side in ("train", "test"))
    size = _size_for(len(train) + len(test))
    _points(axes, train, np.array(piece["train"]["actual"]), 0.55 * size, alpha=0.7, markeredgewidth=0)
    _points(axes, test, np.array(piece["test"]["actual"]), size, markeredgecolor="white", markeredgewidth=0.3)
    _ring(axes, test[piece["is_wrong"]], size)
    axes.set(
        xlabel=shorten(piece["axes"][0]),
        ylabel=shorten(piece["axes"][1]),
        xlim=(left, right),
        ylim=(bottom, top),
    )
    axes.grid(False)
    if piece["is_guide"]:
        axes.set(xticks=[], yticks=[])


def projection(layout: FigureLayout) -> None:
    layout.title("The rows by class")
    (entry,) = layout.picture.entries
    (piece,), classes = layout.pieces(entry, "projection"), entry.job.task.classes
    is_wrong, actual = _errors(layout, piece), np.array(piece["actual"])
    titles = {"pca": f"PCA, {sum(piece['explained']):.0%} of the variance", "tsne": "t-SNE"}
    for axes, (method, title) in zip(layout.panels(2, 3.1), titles.items(), strict=True):
        at = np.array(piece[method], dtype=np.float64)
        _points(axes, at, actual, _size_for(len(at)), alpha=0.8, markeredgewidth=0)
        _ring(axes, at[is_wrong], _size_for(len(at)))
        if (tags := make_tags(classes)) and not tag_clusters(axes, at, actual, tags):
            layout.notes.append(_NO_ROOM)
        axes.set(title=title, xticks=[], yticks=[])
    layout.notes.append(
        "From standardised columns. In t-SNE, the sizes of clusters and the gaps between them mean little."
    )
    _legend(layout, classes, "wrong")


def _errors(layout: FigureLayout, piece: Item) -> list[bool]:
    """Mark the rows that the best model got wrong. Another split may have other rows, if there is a test file."""
    picture = layout.picture
    board = layout.experiment.main_board(picture.board.dataset)
    if board.entries[0].job.data != picture.entries[0].job.data:
        board = picture.board
    if not board.models:
        return [False] * len(piece["rows"])
    records = np.concatenate(board.models[0].held_out())
    layout.notes.append(
        f"Rings mark the held-out rows that {shorten(board.models[0].name)} got wrong under {shorten(board.split)}."
    )
    return np.isin(piece["rows"], records["row"][records["actual"] != records["predicted"]]).tolist()


def _size_for(points: int) -> float:
    return float(np.interp(points, (30, 200, 1000), (6, 4.4, 3)))


def _points(axes: Axes, at: Floats, actual: Codes, size: float, **look: Any) -> None:
    """Draw the points, the commonest class first, so that it hides no other."""
    codes, counts = np.unique(actual, return_counts=True)
    for code in codes[np.argsort(-counts, kind="stable")]:
        axes.plot(*at[actual == code].T, **_class_look(code) | look, markersize=size)


def _class_look(code: int) -> Look:
    return {"marker": pick_marker(code), "color": pick_colour(code), "linestyle": ""}


def _ring(axes: Axes, at: Floats, size: float) -> None:
    """Draw rings around points, lighter where they are many."""
    width = float(np.interp(len(at), (10, 100, 300), (0.7, 0.35, 0.12)))
    axes.plot(*at.T, **_ERROR, markersize=size + 2, markeredgewidth=width)


def _legend(layout: FigureLayout, classes: Sequence[str], error: str) -> None:
    tags = make_tags(classes)
    names = shorten_distinctly(classes, 20 if tags else 26).values() if tags != classes else ()
    if len(classes) > MOST_NAMED:
        names = ()
        layout.notes.append(f"The {len(classes):,} classes are too many to name, and some look alike.")
    looks = [
        (f"{tags[code]}: {name}" if tags else name, _class_look(code) | {"markersize": 5})
        for code, name in enumerate(names)
    ]
    layout.legend_below([*looks, (error, _ERROR | {"markersize": 7, "markeredgewidth": 0.7})])
