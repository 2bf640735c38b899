"""The 95% interval of each score, by the method that the design calls for."""

from collections.abc import Sequence

import numpy as np

from foldwise.analysis import inference
from foldwise.analysis.bootstrap import SHARES, Bootstrap, needs_bootstrap
from foldwise.analysis.chance import beats_chance
from foldwise.analysis.design import MethodInput
from foldwise.arrays import Floats
from foldwise.catalog.metrics import METRICS, Counts, is_share_of_rows

# Low, high and the method's name, by metric.
Intervals = dict[str, tuple[float, float, str]]
Bounds = tuple[Floats, Floats]

# The share of the test rows at which Wilson's interval is taken, when it stands alone.
_WILSON_SHARE = {"holdout": 1.0, "pooled": 1 / 2}
_FOLDS_SHARE = 1 / 2
# A model that is not shown to beat chance keeps this much of its share, unless it had one test part.
_UNSKILLED_SHARE = 1 / 4


def intervals_of(board: MethodInput, bootstrap: Bootstrap | None) -> list[Intervals]:
    """For each entry. A bootstrap is made only for the metrics that something is decided by."""
    found: list[Intervals] = [{} for _ in board.entries]
    for method, metrics in _metrics_by_method(board).items():
        values = _field(board, metrics, "value")
        if bootstrap is None:
            low, high = _corrected_t(board, metrics, values)
        elif "bootstrap" in method:
            low, high = _bootstrapped(board, metrics, values, bootstrap)
        else:
            low, high = inference.wilson(values, _worth(board, metrics, _WILSON_SHARE[board.design.kind]))
        least, most = _ranges(board, metrics)
        low, high = np.clip(low, least, np.maximum(values, least)), np.clip(high, values, most)
        for own, lows, highs in zip(found, low.tolist(), high.tolist(), strict=True):
            own |= {name: (a, b, method) for name, a, b in zip(metrics, lows, highs, strict=True) if a <= b}
    return found


def _metrics_by_method(board: MethodInput) -> dict[str, list[str]]:
    design = board.design
    if design.kind == "folds":
        return {"corrected_t": list(board.metrics)}
    methods: dict[str, list[str]] = {}
    for name in board.metrics:
        if not needs_bootstrap(board, name):
            methods.setdefault("wilson" if design.kind == "holdout" else "wilson_halved", []).append(name)
        elif name in (board.metric, *board.also_bootstrapped):
            methods.setdefault("bootstrap" if design.groups is None else "group_bootstrap", []).append(name)
    return methods


def _field(board: MethodInput, metrics: Sequence[str], field: str) -> Floats:
    """Entries × metrics, with NaN for null."""
    return np.array([[entry.test[name][field] for name in metrics] for entry in board.entries], np.float64)


def _ranges(board: MethodInput, metrics: Sequence[str]) -> Bounds:
    highs = [
        board.most_of_a_row(it) if METRICS[it].needs_costs else METRICS[it].high or np.inf for it in metrics
    ]
    return np.array([METRICS[it].low for it in metrics]), np.array(highs)


def _corrected_t(board: MethodInput, metrics: Sequence[str], values: Floats) -> Bounds:
    folds = np.maximum(_field(board, metrics, "n"), 1)
    error = inference.corrected_error(_field(board, metrics, "std"), folds, board.design.ratio)
    margin = inference.student_margin(error, folds - 1)
    return _holding((values - margin, values + margin), _least_bounds(board, metrics, values, _FOLDS_SHARE))


def _bootstrapped(board: MethodInput, metrics: Sequence[str], values: Floats, bootstrap: Bootstrap) -> Bounds:
    bounds = np.full((2, *values.shape), np.nan)
    for column, name in enumerate(metrics):
        scored = np.flatnonzero(~np.isnan(values[:, column]))
        # One group says nothing of how groups differ.
        if len(scored) and bootstrap.units > 1:
            draws = np.array([bootstrap.draws[place].for_intervals[name] for place in scored])
            bounds[:, scored, column] = _of_draws(board, values[scored, column], draws, bootstrap.units)
    least = _least_bounds(board, metrics, values, SHARES[board.design.kind][0])
    return _holding((bounds[0], bounds[1]), least)


def _of_draws(board: MethodInput, values: Floats, draws: Floats, units: int) -> Bounds:
    low, high = inference.middle_95(draws)
    if board.design.groups is None:
        return low, high
    # Groups are often few, and then their spread is itself uncertain.
    stretch = inference.student_margin(1 / inference.Z, units - 1)
    return values - (values - low) * stretch, values + (high - values) * stretch


def _holding(first: Bounds, second: Bounds) -> Bounds:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _least_bounds(board: MethodInput, metrics: Sequence[str], values: Floats, share: float) -> Bounds:
    """Wilson's interval on the metric's range: folds or draws that all agree do not make a score certain."""
    design = board.design
    rows = np.array([[rows_behind(board, name) for name in metrics]] * len(board.entries))
    if "precision" in metrics:
        # It alone rests on the rows that each model flags.
        flagged = [it.counts.predicted[0, board.task.positive] / it.counts.rows[0] for it in board.entries]
        rows[:, metrics.index("precision")] = np.array(flagged) * design.rows
    rows = np.minimum(_worth(board, metrics, share), rows / design.clustering)
    least, most = _ranges(board, metrics)
    bounded = np.isfinite(most)
    span = np.where(bounded, most - least, 1.0)
    low, high = inference.wilson(np.where(bounded, (values - least) / span, 0), rows)
    # A loss with no upper end may at least rise as if the rows that Wilson allows for had each lost 1.
    start = np.where(bounded, least, values)
    return start + low * span, start + high * span


def _worth(board: MethodInput, metrics: Sequence[str], share: float) -> Floats:
    """Entries × metrics: how many independent rows the test rows are taken for."""
    rows = np.full((len(board.entries), len(metrics)), board.design.rows * share)
    if board.design.kind != "holdout":
        needs = [METRICS[name].needs for name in metrics]
        for line, entry in zip(rows, board.entries, strict=True):
            unskilled = {
                it: entry.config.reads_features and not beats_chance(board.design, entry, it)
                for it in set(needs)
            }
            line[[unskilled[it] for it in needs]] *= _UNSKILLED_SHARE
    return rows


def rows_behind(board: MethodInput, metric: str) -> float:
    """How many test rows a score rests on: recall on those of one class, a macro average mostly on rare ones.

    It is one over the loss from a wrong row, with each row weighted by that loss.
    """
    measure, design = METRICS[metric], board.design
    if measure.per_row or is_share_of_rows(metric):
        return design.rows
    present = np.flatnonzero(design.tested)
    sizes = design.tested[present]
    if len(present) < 2:
        return design.rows
    if measure.needs != "counts":
        return float(len(sizes) ** 2 / (1 / sizes).sum() / 2)
    perfect, *spoiled = measure.compute(_one_row_wrong(board))
    losses = np.abs(perfect - np.array(spoiled))[present] / ((measure.high or 1) - measure.low)
    return float((sizes * losses).sum() / (sizes * losses**2).sum())


def _one_row_wrong(board: MethodInput) -> Counts:
    """Perfect predictions; then, for each class, the same with one of its rows given to the largest other."""
    tested = board.design.tested
    second, largest = np.argsort(tested)[-2:]
    taken = np.eye(len(tested) + 1, len(tested), -1) * np.minimum(tested, 1)
    given = np.zeros_like(taken)
    given[1:, largest] = np.minimum(tested, 1)
    given[1 + largest, [largest, second]] = 0, 1
    actual = np.broadcast_to(tested, taken.shape)
    return Counts(actual - taken, actual, actual - taken + given, board.task.positive)
