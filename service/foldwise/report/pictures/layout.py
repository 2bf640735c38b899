"""What every picture has: a title, panels, a legend, and notes on how to read it."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from foldwise.arrays import Floats
from foldwise.catalog.metrics import METRICS
from foldwise.findings.wording import join_names
from foldwise.report.labels import fold_names, shorten, shorten_distinctly, text_width, wrap_words
from foldwise.report.numbers import Digits
from foldwise.report.pictures.style import DASHES, INK, MODEL_COLOURS, MUTED
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import Picture
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry
from foldwise.store.database import Database

T = TypeVar("T")
Look = dict[str, Any]

REFERENCE: Look = {"color": MUTED, "linestyle": ":", "linewidth": 1.1}
_WIDTH_INCHES = 7.2
_LINE_INCHES = 0.16
_MARGIN = 0.008
_WIDEST_BESIDE = 40


class FigureLayout:
    def __init__(self, database: Database, experiment: StoredExperiment, picture: Picture) -> None:
        self.database = database
        self.experiment = experiment
        self.picture = picture
        self.figure = Figure(figsize=(_WIDTH_INCHES, 0.5), layout="constrained")
        # Between the title and the notes.
        self.body = self.figure.add_subfigure(self.figure.add_gridspec()[0])
        self.notes: list[str] = []

    @property
    def metric_label(self) -> str:
        metric = self.experiment.metric
        return metric if METRICS[metric].direction == "higher" else f"{metric} (lower is better)"

    @cached_property
    def digits(self) -> Digits:
        return Digits.for_metric(self.picture.board)

    def title(self, text: str) -> None:
        where = [shorten(name, 28) for name in (self.picture.dataset, self.picture.split) if name is not None]
        whole = wrap_words(f"{text} · {', '.join(where)}", 84)
        self.figure.suptitle(whole, x=_MARGIN, ha="left", multialignment="left", fontsize=10.5)

    def panels(self, count: int, inches: float, columns: int = 3, **options: Any) -> list[Axes]:
        """Make panels, in rows that are each `inches` high."""
        columns = 2 if count == 4 and columns == 3 else min(count, columns)
        rows = math.ceil(count / columns)
        self._grow(rows * inches)
        grid = list(self.body.subplots(rows, columns, squeeze=False, **options).flat)
        for unused in grid[count:]:
            unused.remove()
        for last_of_column in grid[max(0, count - columns) : count]:
            last_of_column.tick_params(labelbottom=True)
        return grid[:count]

    def label(self, panels: Sequence[Axes], x: str, y: str) -> None:
        """Label the axes at the outer edges only."""
        columns = panels[0].get_gridspec().ncols  # type: ignore[union-attr]
        for axes in panels[(len(panels) - 1) // columns * columns :]:
            axes.set_xlabel(x)
        for axes in panels[::columns]:
            axes.set_ylabel(y)

    def label_below(self, text: str) -> None:
        """Label the horizontal axes of all panels at once, since a narrow panel has no room for a long label."""
        self.body.supxlabel(text, fontsize="medium")

    def legend(self, looks: Sequence[tuple[str, Look]], title: str | None = None) -> None:
        """Put a legend beside the panel, unless long names would squeeze it."""
        if max(text_width(name) for name, _ in looks) > _WIDEST_BESIDE:
            self.legend_below(looks, title)
        else:
            self._add_legend(looks, loc="outside right center", title=title, borderaxespad=0.6)

    def legend_below(self, looks: Sequence[tuple[str, Look]], title: str | None = None) -> None:
        """Put a legend below, for when the panels need the whole width."""
        fit = max(1, 105 // (max(text_width(name) for name, _ in looks) + 7))
        rows = math.ceil(len(looks) / fit)
        self._grow(0.1 + _LINE_INCHES * (rows + bool(title)))
        self._add_legend(looks, loc="outside lower center", title=title, ncols=math.ceil(len(looks) / rows))

    def _add_legend(self, looks: Sequence[tuple[str, Look]], **options: Any) -> None:
        self.body.legend(
            [Line2D([], [], **look) for _, look in looks],
            [name for name, _ in looks],
            alignment="left",
            **options,
        )

    def keep_first(self, things: Sequence[T], most: int, which: str = "best models") -> Sequence[T]:
        if len(things) > most:
            self.notes.append(f"Shown are the {most} {which} of {len(things):,}.")
        return things[:most]

    def pieces(self, entry: Entry, diagnostic: str) -> list[Item]:
        pieces = entry.pieces(diagnostic)
        self.notes += [note for piece in pieces for note in piece["notes"]]
        return pieces

    def look(self, model: str) -> Look:
        """Give a model's colour and dashes, which follow the spec's order and so are the same in every picture."""
        if (place := self._places.get(model)) is None:
            return {"color": MUTED, "linestyle": "-"}
        round_, colour = divmod(place, len(MODEL_COLOURS))
        return {"color": MODEL_COLOURS[colour], "linestyle": DASHES[round_ % len(DASHES)]}

    def names(self, width: int) -> dict[str, str]:
        """Give the names of the picture's models, fitted as titles."""
        return fold_names([entry.name for entry in self.picture.entries], width)

    def colour(self, model: str) -> str:
        return self.look(model)["color"]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {
            entry.name: at
            for at, entry in enumerate(self.picture.board.entries)
            if not entry.link.is_baseline
        }

    def write_notes(self) -> None:
        if text := wrap_words(" ".join(dict.fromkeys([*self.notes, *self._explain_absences()])), 130):
            self._grow(_LINE_INCHES * (text.count("\n") + 1))
            self.figure.supxlabel(
                text, x=_MARGIN, ha="left", multialignment="left", fontsize=7.5, color=MUTED
            )

    def _explain_absences(self) -> Iterator[str]:
        by_reason: dict[str, list[str]] = {}
        for model, reason in self.picture.absent.items():
            by_reason.setdefault(reason, []).append(shorten(model))
        return (f"Left out, {reason}: {join_names(models, 3)}." for reason, models in by_reason.items())

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)


def inches_for(names: Sequence[str], width: int, row: float = 0.26) -> float:
    """Give the height of the rows that `name_rows` names."""
    return len(names) * (
        row + 0.13 * max((text.count("\n") for text in fold_names(names, width).values()), default=0)
    )


def name_rows(axes: Axes, names: Sequence[str], width: int) -> None:
    """Name the rows from the top down."""
    axes.set_yticks(range(len(names)), list(fold_names(names, width).values()))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def name_right(axes: Axes, figures: Sequence[str], title: str = "") -> None:
    """Write a second column beside the rows."""
    right = axes.secondary_yaxis("right", ylabel=title)
    right.set_yticks(range(len(figures)), figures)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def name_columns(axes: Axes, names: Sequence[str], room: int) -> None:
    """Name the columns, slanted unless they fit in `room` characters side by side."""
    names = list(map(shorten_distinctly(names, 20).__getitem__, names))
    fits = (max(map(text_width, names)) + 1) * len(names) <= room
    slant: Look = {} if fits else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **slant)


def draw_box(axes: Axes, values: Floats, row: int, colour: str) -> None:
    """Draw the median of some values, their middle half as a box, and 90% of them as whiskers."""
    least, low, middle, high, most = np.quantile(values, (0.05, 0.25, 0.5, 0.75, 0.95))
    axes.plot([least, most], [row, row], color=colour, linewidth=1)
    axes.plot([low, high], [row, row], color=colour, linewidth=7, solid_capstyle="butt")
    axes.plot(middle, row, "|", color=INK, markersize=7)


def columns(curve: Item, *names: str) -> list[Floats]:
    """Give fields of a curve's points as arrays. Null becomes NaN, which is not drawn."""
    return [np.array([point[name] for point in curve["points"]], dtype=np.float64) for name in names]


def write(axes: Axes, x: float, y: float, text: str, **look: Any) -> None:
    axes.text(x, y, text, ha="center", va="center", in_layout=False, **look)


def write_message(axes: Axes, text: str) -> None:
    """Write a message in place of what cannot be drawn."""
    write(axes, 0.5, 0.5, wrap_words(text, 30), transform=axes.transAxes)
