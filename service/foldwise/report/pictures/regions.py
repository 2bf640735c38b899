"""The rows of a classification on a plane: a model's regions, and the projections of a dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from foldwise.arrays import Codes, Floats
from foldwise.report.labels import shorten, shorten_distinctly
from foldwise.report.pictures.layout import FigureLayout, Look
from foldwise.report.pictures.planes import (
    RING,
    draw_rings,
    find_best_model,
    lay_out_boundaries,
    lay_out_projections,
)
from foldwise.report.pictures.style import MOST_COLOURS, pick_colour, pick_marker, size_points
from foldwise.report.pictures.tags import MOST_NAMED, make_tags, tag_clusters, tag_regions
from foldwise.results.items import Item

_NO_ROOM = "A tag that would cover another is left out."


def decision_boundary(layout: FigureLayout) -> None:
    layout.title("Decision boundaries")
    classes = layout.picture.board.task.classes
    # Many classes are named in the picture, which takes room.
    for axes, name, piece in lay_out_boundaries(layout, most_across=2 if len(classes) > MOST_COLOURS else 3):
        _regions(axes, piece, classes)
        if tags := make_tags(classes):
            layout.notes.append("A tag stands in the region where its class is predicted.")
            if not tag_regions(axes, np.array(piece["regions"]), tags):
                layout.notes.append(_NO_ROOM)
        axes.set_title(f"{name}\n{piece['errors']:,} of {piece['tested']:,} wrong")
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
    size = size_points(len(train) + len(test))
    _points(axes, train, np.array(piece["train"]["actual"]), 0.55 * size, alpha=0.7, markeredgewidth=0)
    _points(axes, test, np.array(piece["test"]["actual"]), size, markeredgecolor="white", markeredgewidth=0.3)
    draw_rings(axes, test[piece["is_wrong"]], size)


def projection(layout: FigureLayout) -> None:
    layout.title("The rows by class")
    (entry,) = layout.picture.entries
    (piece,), classes = layout.pieces(entry, "projection"), entry.job.task.classes
    is_wrong, actual = _errors(layout, piece), np.array(piece["actual"])
    for axes, at in lay_out_projections(layout, piece):
        _points(axes, at, actual, size_points(len(at)), alpha=0.8, markeredgewidth=0)
        draw_rings(axes, at[is_wrong], size_points(len(at)))
        if (tags := make_tags(classes)) and not tag_clusters(axes, at, actual, tags):
            layout.notes.append(_NO_ROOM)
    _legend(layout, classes, "wrong")


def _errors(layout: FigureLayout, piece: Item) -> list[bool]:
    """Mark the rows that the best model got wrong."""
    if (best := find_best_model(layout)) is None:
        return [False] * len(piece["rows"])
    records = np.concatenate(best.held_out())
    layout.notes.append(
        f"Rings mark the held-out rows that {shorten(best.name)} got wrong under {shorten(best.board.split)}."
    )
    return np.isin(piece["rows"], records["row"][records["actual"] != records["predicted"]]).tolist()


def _points(axes: Axes, at: Floats, actual: Codes, size: float, **look: Any) -> None:
    """Draw the points, the commonest class first, so that it hides no other."""
    codes, counts = np.unique(actual, return_counts=True)
    for code in codes[np.argsort(-counts, kind="stable")]:
        axes.plot(*at[actual == code].T, **_class_look(code) | look, markersize=size)


def _class_look(code: int) -> Look:
    return {"marker": pick_marker(code), "color": pick_colour(code), "linestyle": ""}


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
    layout.legend_below([*looks, (error, RING | {"markersize": 7, "markeredgewidth": 0.7})])
