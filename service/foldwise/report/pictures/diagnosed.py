"""Learning curves and importances, with a panel for each model."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from foldwise.report.pictures.layout import FigureLayout, columns, inches_for, name_rows, write_message
from foldwise.report.pictures.style import MUTED
from foldwise.report.pictures.ticks import set_ticks
from foldwise.results.spread import importances, learning_curves

_MOST_MODELS = 6
_MOST_FEATURES = 12
_NAME_WIDTH = 26


def learning(layout: FigureLayout) -> None:
    layout.title("Learning curves")
    entries = layout.keep_first(layout.picture.entries, _MOST_MODELS)
    panels = layout.panels(len(entries), 2.6 if len(entries) < 3 else 1.9, sharex=True, sharey=True)
    for axes, entry in zip(panels, entries, strict=True):
        (curve,), colour = learning_curves(entry), layout.colour(entry.name)
        if (folds := len(layout.pieces(entry, "learning_curve"))) > 1:
            over = "repeats" if entry.job.basis == "pooled" else "folds"
            layout.notes.append(f"Bands are one standard deviation over {folds} {over}.")
        elif entry.job.basis == "pooled":
            layout.notes.append(
                "Held-out predictions are scored together, as on the leaderboard, so there is no band."
            )
        for mean, spread, style in (("y", "std", "o-"), ("train", "train_std", "--")):
            x, y, std = columns(curve, "x", mean, spread)
            axes.fill_between(x, y - std, y + std, color=colour, alpha=0.13, linewidth=0)
            axes.plot(x, y, style, color=colour)
        axes.set_title(layout.names(28)[entry.name])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        set_ticks(axes.yaxis, 6)
    layout.label(panels, "training rows", layout.metric_label)
    layout.legend_below(
        [("held out", {"color": MUTED, "marker": "o"}), ("training", {"color": MUTED, "linestyle": "--"})]
    )


def importance(layout: FigureLayout) -> None:
    layout.title("What each model relies on")
    entries = layout.keep_first(layout.picture.entries, _MOST_MODELS)
    tables = [{row["feature"]: row for row in importances(entry)} for entry in entries]
    every = list(dict.fromkeys(name for table in tables for name in table))
    every.sort(key=lambda name: -sum(table[name]["mean"] for table in tables if name in table))
    names = layout.keep_first(every, _MOST_FEATURES, "leading columns")
    inches = 0.7 + max(0.7, inches_for(names, _NAME_WIDTH, row=0.17))
    panels = layout.panels(len(entries), inches, sharex=True, sharey=True)
    for axes, entry, table in zip(panels, entries, tables, strict=True):
        layout.pieces(entry, "importance")
        axes.set_title(layout.names(26 if len(entries) < 3 else 20)[entry.name])
        if not table:
            write_message(axes, f"{layout.experiment.metric} is undefined in every fold.")
            continue
        mean, std = (
            np.array([table.get(name, {}).get(field) for name in names], dtype=float)
            for field in ("mean", "std")
        )
        axes.barh(
            range(len(names)),
            mean,
            0.65,
            xerr=std,
            color=layout.colour(entry.name),
            error_kw={"linewidth": 0.8},
        )
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.grid(False, axis="y")
        set_ticks(axes.xaxis, 4 if len(entries) < 3 else 3)
        name_rows(axes, names, _NAME_WIDTH)
    layout.label_below(f"worsening of {layout.experiment.metric}")
    layout.notes.insert(
        0,
        "Each column is shuffled among the held-out rows; whiskers are one standard deviation over shuffles and "
        "folds. Columns that stand in for each other can all look unimportant.",
    )
