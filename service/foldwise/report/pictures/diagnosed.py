"""Learning curves and importances, with a panel for each model."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from foldwise.report.pictures.layout import Sheet, columns, name_rows, say
from foldwise.report.pictures.style import MUTED
from foldwise.results.spread import importances, learning_curves

_MOST_MODELS = 6
_MOST_FEATURES = 12


def learning(sheet: Sheet) -> None:
    sheet.title("Learning curves")
    entries = sheet.leading(sheet.picture.entries, _MOST_MODELS)
    panels = sheet.panels(len(entries), 2.6 if len(entries) < 3 else 1.9, sharex=True, sharey=True)
    for axes, entry in zip(panels, entries, strict=True):
        (curve,), colour = learning_curves(entry), sheet.colour(entry.name)
        if (folds := len(sheet.pieces(entry, "learning_curve"))) > 1:
            over = "repeats" if entry.job.basis == "pooled" else "folds"
            sheet.notes.append(f"Bands are one standard deviation over {folds} {over}.")
        elif entry.job.basis == "pooled":
            sheet.notes.append(
                "Held-out predictions are scored together, as on the leaderboard, so there is no band."
            )
        for mean, spread, style in (("y", "std", "o-"), ("train", "train_std", "--")):
            x, y, std = columns(curve, "x", mean, spread)
            axes.fill_between(x, y - std, y + std, color=colour, alpha=0.13, linewidth=0)
            axes.plot(x, y, style, color=colour)
        axes.set_title(sheet.names(28)[entry.name])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
    sheet.label(panels, "training rows", sheet.metric_label)
    sheet.legend_below(
        [("held out", {"color": MUTED, "marker": "o"}), ("training", {"color": MUTED, "linestyle": "--"})]
    )


def importance(sheet: Sheet) -> None:
    sheet.title("What each model relies on")
    entries = sheet.leading(sheet.picture.entries, _MOST_MODELS)
    tables = [{row["feature"]: row for row in importances(entry)} for entry in entries]
    every = list(dict.fromkeys(name for table in tables for name in table))
    every.sort(key=lambda name: -sum(table[name]["mean"] for table in tables if name in table))
    names = sheet.leading(every, _MOST_FEATURES, "leading columns")
    panels = sheet.panels(len(entries), 0.7 + 0.17 * max(len(names), 4), sharex=True, sharey=True)
    for axes, entry, table in zip(panels, entries, tables, strict=True):
        sheet.pieces(entry, "importance")
        axes.set_title(sheet.names(26)[entry.name])
        if not table:
            say(axes, f"{sheet.experiment.metric} is undefined in every fold.")
            continue
        mean, std = (
            np.array([table.get(it, {}).get(field) for it in names], dtype=float) for field in ("mean", "std")
        )
        axes.barh(
            range(len(names)),
            mean,
            0.65,
            xerr=std,
            color=sheet.colour(entry.name),
            error_kw={"linewidth": 0.8},
        )
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.grid(False, axis="y")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        name_rows(axes, names, 26)
    sheet.label(panels, f"worsening of {sheet.experiment.metric}", "")
    sheet.notes.insert(
        0,
        "Each column is shuffled among the held-out rows; whiskers are one standard deviation over shuffles and "
        "folds. Columns that stand in for each other can all look unimportant.",
    )
