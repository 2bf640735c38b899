"""Curves of held-out predictions, with the models overlaid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foldwise.report.labels import shorten_distinctly
from foldwise.report.numbers import score
from foldwise.report.pictures.layout import REFERENCE, FigureLayout, columns, write_message
from foldwise.results.curves import held_out_curves
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry

_MOST_MODELS = 8
_MOST_PANELS = 9
_FEWEST_IN_A_BIN = 10
_UNIT = (-0.02, 1.02)


@dataclass(frozen=True)
class Panel:
    title: str
    curves: list[tuple[Entry, Item]]


def roc(layout: FigureLayout) -> None:
    layout.title("ROC curves")
    for axes, _ in _overlay(layout, _by_class(layout), "false positive rate", "true positive rate", "area"):
        axes.plot([0, 1], [0, 1], **REFERENCE)
        axes.set(xlim=_UNIT, ylim=_UNIT)


def precision_recall(layout: FigureLayout) -> None:
    layout.title("Precision against recall")
    drawn = _overlay(
        layout, _by_class(layout), "recall", "precision", "average precision", drawstyle="steps-pre"
    )
    for axes, panel in drawn:
        axes.axhline(panel.curves[0][1]["chance"], **REFERENCE)
        axes.set(xlim=_UNIT, ylim=_UNIT)


def calibration(layout: FigureLayout) -> None:
    layout.title("Calibration")
    drawn = _overlay(
        layout, _by_class(layout), "predicted probability", "observed share", reference="perfect", linewidth=0
    )
    for axes, panel in drawn:
        axes.plot([0, 1], [0, 1], **REFERENCE)
        axes.set(xlim=_UNIT, ylim=_UNIT)
        for entry, curve in reversed(panel.curves):
            x, y, rows = columns(curve, "x", "y", "rows")
            is_sound = rows >= _FEWEST_IN_A_BIN
            axes.plot(x[is_sound], y[is_sound], linewidth=1.2, **layout.look(entry.name))
            axes.scatter(
                x,
                y,
                4 + 70 * np.sqrt(rows / rows.sum()),
                layout.colour(entry.name),
                linewidths=0,
                clip_on=False,
            )
    layout.notes.append(
        f"A dot is a bin, and grows with its rows. Lines join those with {_FEWEST_IN_A_BIN} or more."
    )


def threshold(layout: FigureLayout) -> None:
    layout.title("Score against the threshold")
    scales = {entry.config.scores for entry in layout.picture.entries}
    panels = [
        Panel(panel.title, own)
        for panel in _by_class(layout, _MOST_PANELS if len(scales) == 1 else 3)
        for scale in sorted(scales, reverse=True)
        if (own := [(entry, curve) for entry, curve in panel.curves if entry.config.scores == scale])
    ]
    metric = panels[0].curves[0][1]["metric"] if panels else ""
    for axes, panel in _overlay(
        layout, panels, "", metric, reference="best constant answer", shared=False, drawstyle="steps-pre"
    ):
        entry, curve = panel.curves[0]
        axes.axhline(curve["chance"], **REFERENCE)
        axes.set_xlabel("probability" if entry.config.scores == "probability" else "decision value")
        if entry.job.task.positive is not None:
            _mark_thresholds(layout, axes, panel)
    layout.notes.append(
        'A threshold picked from this picture has seen the test rows; "threshold": "tune" has not.'
    )


def _mark_thresholds(layout: FigureLayout, axes: Axes, panel: Panel) -> None:
    for entry, curve in panel.curves:
        used = entry.config.threshold
        if used == "tune":
            used = median(fold["params"]["threshold"] for fold in entry.read("folds"))
        elif used is None:
            used = 0.5 if entry.config.scores == "probability" else 0.0
        # Not read off the curve: a learner breaks a tie its own way, and a tuned threshold varies by fold.
        if scored := entry.test.get(curve["metric"]):
            axes.plot([used], [scored["pooled"]], "o", color=layout.colour(entry.name), markersize=5)
    layout.notes.append("A dot marks the threshold in use, and the score that it gave.")


def _by_class(layout: FigureLayout, most: int = _MOST_PANELS) -> list[Panel]:
    entries = layout.keep_first(layout.picture.entries, _MOST_MODELS)
    task = entries[0].job.task
    if task.positive is None:
        tested = [(row["f1"], code) for code, row in enumerate(entries[0].read("classes")) if row["support"]]
        hardest = [code for _, code in sorted(tested)]
        codes = sorted(
            layout.keep_first(hardest, most if len(hardest) <= most else min(most, 6), "hardest classes")
        )
    else:
        codes = [task.positive]
    curves = [
        (entry, curve) for entry in entries for curve in held_out_curves(entry, layout.picture.kind, codes)
    ]
    is_binary = task.positive is not None
    titles = shorten_distinctly(task.classes, 26 if is_binary else 18)
    panels = [
        Panel(
            f"{'positive: ' if is_binary else 'class ' * (len(label) < 4)}{titles[label]}",
            [(entry, curve) for entry, curve in curves if curve["label"] == label],
        )
        for label in (task.classes[code] for code in codes)
    ]
    layout.notes.append(
        "From all held-out predictions together"
        + ", each with its weight" * task.is_weighted
        + ("." if is_binary else ", for each class against the rest.")
    )
    return [panel for panel in panels if panel.curves]


def _overlay(
    layout: FigureLayout,
    panels: Sequence[Panel],
    x: str,
    y: str,
    area: str | None = None,
    reference: str = "chance",
    shared: bool = True,
    **line: Any,
) -> list[tuple[Axes, Panel]]:
    if not panels:
        write_message(layout.panels(1, 2)[0], "There is no curve: the held-out rows are all of one class.")
        return []
    inches, across = (2.8, 2) if len(panels) <= 2 else (1.9, 4 if len(panels) in (7, 8) else 3)
    drawn = layout.panels(len(panels), inches, across, sharex=shared, sharey=True)
    legend, names = {}, shorten_distinctly([entry.name for entry in layout.picture.entries], 80)
    for axes, panel in zip(drawn, panels, strict=True):
        axes.set_title(panel.title)
        if any(a["points"] == b["points"] for (_, a), (_, b) in combinations(panel.curves, 2)):
            layout.notes.append("Some curves are the same, and one hides the other.")
        # The best is drawn last, and so on top.
        for entry, curve in reversed(panel.curves):
            across_, up = columns(curve, "x", "y")
            # A class that a training part lacked has the lowest float for its decision value.
            real = np.abs(across_) < 1e300
            axes.plot(across_[real], up[real], **layout.look(entry.name) | line)
        for entry, curve in panel.curves:
            figure = f"{score(curve['area'])}  " if area and len(panels) == 1 else ""
            legend[entry] = figure + names[entry.name], layout.look(entry.name)
    layout.label(drawn, x, y)
    looks = [*legend.values(), (reference, REFERENCE)]
    if len(panels) == 1:
        layout.legend(looks, area)
    else:
        layout.legend_below(looks)
    return list(zip(drawn, panels, strict=True))
