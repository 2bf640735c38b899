"""Pictures of the scores themselves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from foldwise.report.labels import shorten
from foldwise.report.pictures.layout import REFERENCE, FigureLayout, inches_for, name_right, name_rows
from foldwise.report.pictures.style import INK
from foldwise.report.pictures.ticks import set_ticks
from foldwise.results.leaderboard import Entry

_MOST_ROWS = 30
_MOST_DOTS = 100
_NAME_WIDTH = 44


def leaderboard(layout: FigureLayout) -> None:
    entries, baseline = layout.keep_first(layout.picture.entries, _MOST_ROWS), layout.picture.board.baseline
    has_intervals = any(entry.score["low"] is not None for entry in entries)
    layout.title("Scores" + " with their 95% intervals" * has_intervals)
    axes, of_baseline = _axes_for(layout, entries, baseline)
    for row, entry in enumerate(entries):
        colour, own = layout.colour(entry.name), entry.score
        if own["low"] is not None:
            axes.plot([own["low"], own["high"]], [row, row], color=colour, linewidth=2)
        axes.plot(own["value"], row, "o", color=colour, markersize=7, markeredgecolor="white")
    figures = [
        f"{layout.digits.write(entry.score['value'])}  {layout.digits.write_interval(entry.score)}"
        for entry in entries
    ]
    name_right(layout.figure.axes[-1], figures)
    name_rows(layout.figure.axes[0], [entry.name for entry in entries], _NAME_WIDTH)
    axes.set_xlabel(layout.metric_label)
    set_ticks(axes.xaxis, 5)
    if baseline:
        of_baseline.axvline(baseline.score["value"], **REFERENCE)
        layout.notes.append(
            f"The dotted line is the baseline, {layout.digits.write(baseline.score['value'])}."
        )
    if has_intervals:
        layout.notes.append("Overlap is no test: see the comparisons.")


def _axes_for(layout: FigureLayout, entries: Sequence[Entry], baseline: Entry | None) -> tuple[Axes, Axes]:
    """Make axes for the models and for the baseline. A distant baseline gets its own, or it would squash them."""
    inches = 0.5 + inches_for([entry.name for entry in entries], _NAME_WIDTH)
    ends = [
        entry.score[end]
        for entry in entries
        for end in ("low", "value", "high")
        if entry.score[end] is not None
    ]
    at, span = baseline.score["value"] if baseline else ends[0], max(ends) - min(ends)
    if min(ends) - span <= at <= max(ends) + span:
        (axes,) = layout.panels(1, inches)
        return axes, axes
    order = 1 if at < min(ends) else -1
    aside, axes = layout.panels(2, inches, sharey=True, width_ratios=[1, 7][::order])[::order]
    aside.set_xticks([at], [layout.digits.write(at)])
    aside.set_xlim(at - (abs(at) or 1), at + (abs(at) or 1))
    aside.grid(False, axis="x")
    right = layout.figure.axes[1]
    right.spines["left"].set_visible(False)
    right.tick_params(axis="y", length=0)
    layout.notes.append("The axis is broken.")
    return axes, aside


def splits(layout: FigureLayout) -> None:
    experiment, dataset = layout.experiment, layout.picture.board.dataset
    boards = layout.keep_first(experiment.by_dataset[dataset], 6, "first splits")
    layout.title("Each model under each split" if len(boards) > 1 else "The score of each fold")
    every = [*experiment.main_board(dataset).models, *layout.picture.entries]
    names = list(layout.keep_first(list(dict.fromkeys(entry.name for entry in every)), _MOST_ROWS))
    width = 36 if len(boards) > 1 else 70
    panels = layout.panels(len(boards), 0.7 + inches_for(names, width), sharex=True, sharey=True)
    for axes, board in zip(panels, boards, strict=True):
        for entry in board.models:
            if entry.name in names:
                _with_folds(axes, entry, names.index(entry.name), layout.colour(entry.name))
        floor = f"\nbaseline {layout.digits.write(board.baseline.score['value'])}" if board.baseline else ""
        axes.set_title(shorten(board.split, 20) + floor)
        name_rows(axes, names, width)
        set_ticks(axes.xaxis, 7 if len(boards) == 1 else 3)
    layout.label(panels, layout.metric_label, "")
    layout.notes.append(
        "A large dot is the score, and the small ones are its folds. A single test part and a pooled score have none."
    )


def _with_folds(axes: Axes, entry: Entry, row: int, colour: str) -> None:
    if entry.score["basis"] == "mean" and entry.score["n"] > 1:
        folds = np.array([fold["test"][entry.experiment.metric] for fold in entry.read("folds")], dtype=float)
        folds = np.sort(folds[np.isfinite(folds)])
        shown = folds[np.linspace(0, len(folds) - 1, min(len(folds), _MOST_DOTS)).round().astype(int)]
        heights = row + np.resize([0.0, 0.2, -0.2, 0.1, -0.1], len(shown))
        axes.plot(shown, heights, "o", color=colour, alpha=0.45, markeredgewidth=0)
    axes.plot(entry.score["value"], row, "o", color=colour, markersize=7.5, markeredgecolor="white")


def critical_difference(layout: FigureLayout) -> None:
    # Imported here, since no other picture needs scipy.stats.
    from foldwise.statistics.rankings import count_datasets_needed, find_cliques

    every = sorted(
        layout.experiment.read("rankings", split=layout.picture.split),
        key=lambda ranking: ranking["mean_rank"],
    )
    rows, first = layout.keep_first(every, _MOST_ROWS), every[0]
    layout.title(f"Mean rank over {first['datasets']} datasets")
    names = [ranking["model"] for ranking in rows]
    cliques = find_cliques(np.array([[name in ranking["tied_with"] for name in names] for ranking in rows]))
    ties, axes = layout.panels(
        2, 0.8 + inches_for(names, _NAME_WIDTH), sharey=True, width_ratios=[9, 1 + len(cliques) / 3]
    )[::-1]
    for row, ranking in enumerate(rows):
        axes.plot(ranking["mean_rank"], row, "o", color=layout.colour(ranking["model"]), markersize=7)
        axes.annotate(
            f"{ranking['mean_rank']:.2f}",
            (ranking["mean_rank"], row),
            (7, 0),
            textcoords="offset points",
            va="center",
        )
    axes.set(xlim=(0.8, len(every) + 0.5), xlabel=f"mean rank by {first['metric']} (1 is the best)")
    name_rows(axes, names, _NAME_WIDTH)
    for column, clique in enumerate(cliques):
        ties.plot([column, column], [clique[0] - 0.15, clique[-1] + 0.15], color=INK, linewidth=3)
    ties.set(xlim=(-1, len(cliques)), xticks=[])
    ties.set_title("not told apart" if cliques else "", loc="center")
    ties.set_axis_off()
    layout.notes.append(
        "A bar joins models that Friedman's and Wilcoxon's tests cannot tell apart. "
        f"Friedman's p is {first['friedman_p']:.2g}."
    )
    if first["datasets"] < (needed := count_datasets_needed(len(every))):
        layout.notes.append(
            f"There are too few datasets to tell: {len(every)} models take at least {needed}."
        )
    # A bar cannot skip a model, so it may leave out one that is tied with the leader.
    joined = cliques[0].stop if cliques and cliques[0].start == 0 else 1
    if apart := [shorten(name, _NAME_WIDTH) for name in names[joined:] if name in first["tied_with"]]:
        layout.notes.append(f"Nor can they tell the leader from {', '.join(apart)}.")
