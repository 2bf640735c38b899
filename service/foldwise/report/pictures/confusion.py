"""The confusion matrix of one model."""

import numpy as np
from matplotlib.axes import Axes

from foldwise.arrays import Floats
from foldwise.catalog.metrics import ratio
from foldwise.evaluation.tasks import Classification
from foldwise.findings.wording import percent
from foldwise.report.labels import shorten, text_width
from foldwise.report.numbers import Digits
from foldwise.report.pictures.layout import FigureLayout, name_columns, name_right, name_rows, write
from foldwise.report.pictures.style import INK

_MOST_CLASSES = 30
_MOST_WITH_SHARES = 10


def confusion(layout: FigureLayout) -> None:
    (entry,) = layout.picture.entries
    layout.title(f"Confusion matrix of {shorten(entry.name, 70)}")
    task = entry.job.task
    assert isinstance(task, Classification)
    if task.is_weighted:
        counts = task.confusion(entry.held_out(), weighted=True)
    else:
        counts = np.array(
            [list(row["predicted_as"].values()) for row in entry.read("classes")], dtype=np.float64
        )
    digits = Digits.for_size(counts.max()) if task.is_weighted else Digits(0)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))
    by_errors = np.argsort(counts.diagonal() - counts.sum(axis=1), kind="stable").tolist()
    shown = sorted(layout.keep_first(by_errors, _MOST_CLASSES, "classes with the most errors,"))
    counts, shares, size = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)], len(shown)

    labels = [task.classes[code] for code in shown]
    slanted_inches = 0.05 * min(20, max(map(text_width, labels))) * (size > 4)
    (axes,) = layout.panels(1, min(1.2 + 0.42 * size + slanted_inches, 6.4))
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    _write_cells(axes, counts, shares, digits)
    name_rows(axes, labels, 20)
    name_columns(axes, labels, room=min(90, 18 * size))
    axes.set(xlabel="predicted", ylabel="actual", ylim=(size - 0.5, -0.5))
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
    if size <= _MOST_WITH_SHARES:
        axes.set_aspect(0.55 if size < 6 else "auto")
    else:
        name_right(axes, [_share(share) for share in shares.diagonal()], "recall")
    layout.notes.append(
        f"{'Summed weights' if task.is_weighted else 'Counts'} of held-out predictions, over all repeats. "
        "Shades are shares of the actual class."
    )


def _share(share: float) -> str:
    return percent(share).replace("under ", "<").replace("over ", ">")


def _write_cells(axes: Axes, counts: Floats, shares: Floats, digits: Digits) -> None:
    """Write the counts into the matrix. Among many classes, zeros are left out."""
    has_room = len(counts) <= _MOST_WITH_SHARES
    points = min(8.5, 560 / len(counts) / max(len(digits.write(counts.max())), 3))
    for actual, predicted in np.argwhere(counts + has_room):
        share, text = shares[actual, predicted], digits.write(counts[actual, predicted])
        text += f"\n{_share(share)}" if has_room and share else ""
        ink = "white" if share > 0.55 else INK if share else "#9aa5b1"
        write(axes, predicted, actual, text, fontsize=points, color=ink)
