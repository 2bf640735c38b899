"""The confusion matrix of one model."""

import numpy as np

from foldwise.report.pictures.sheet import Sheet, name_columns, name_rows
from foldwise.report.pictures.style import INK, short
from foldwise.spec.findings import percent
from foldwise.spec.metrics import ratio

_MOST_CLASSES = 30
_MOST_WITH_SHARES = 10


def confusion(sheet: Sheet) -> None:
    (entry,) = sheet.picture.entries
    sheet.title(f"Confusion matrix of {short(entry.name)}")
    rows = list(entry.read("classes"))
    counts = np.array([list(row["predicted_as"].values()) for row in rows], dtype=np.float64)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))
    by_errors = np.argsort(counts.diagonal() - counts.sum(axis=1), kind="stable").tolist()
    shown = sorted(sheet.leading(by_errors, _MOST_CLASSES, "classes with the most errors,"))
    counts, shares, size = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)], len(shown)

    (axes,) = sheet.panels(1, min(1.2 + 0.42 * size, 6.4))
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(
        edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5
    )
    digits = len(f"{counts.max():,.0f}")
    points = min(8.5, 560 / size / max(digits, 3))
    for actual, predicted in zip(*np.nonzero(counts + (size <= _MOST_WITH_SHARES)), strict=True):
        share, text = shares[actual, predicted], f"{counts[actual, predicted]:,.0f}"
        if size <= _MOST_WITH_SHARES and share:
            text += "\n" + percent(share).replace("under ", "<").replace("over ", ">")
        ink = "white" if share > 0.6 else INK
        axes.text(
            predicted, actual, text, ha="center", va="center", fontsize=points, color=ink, in_layout=False
        )
    labels = [rows[code]["label"] for code in shown]
    name_rows(axes, labels, 20)
    name_columns(axes, labels, room=90)
    axes.set(xlabel="predicted", ylabel="actual", ylim=(size - 0.5, -0.5))
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
    bar = sheet.figure.colorbar(
        mesh, format="{x:.0%}", label="share of the actual class", aspect=10 + size, pad=0.02
    )
    bar.outline.set_visible(False)
    sheet.notes.append("Counts of held-out predictions. A row counts once in each repeat that tests it.")
