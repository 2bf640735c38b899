from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from foldwise.findings.check import Check, Notice
from foldwise.findings.remedies import is_allowed
from foldwise.findings.stages import ScoredLearner
from foldwise.refusal import quote

# Of two values, each is an end.
_FEWEST_VALUES = 3


def find(stage: ScoredLearner) -> Iterator[Notice]:
    """Look at what tuning chose in most folds, and at the values of the clear best of a sweep."""
    entry, config = stage.entry, stage.entry.config
    yield from _find_edges(f"{quote(entry.name)} chose", stage, "tune", config.tune, entry.chosen)
    if entry.sweep and len(members := entry.board.sweeps[entry.sweep["name"]]) > 1:
        best, second, *_ = members
        if entry is best and best.score["value"] != second.score["value"]:
            axes = {name: [member.config.settings[name] for member in members] for name in config.settings}
            subject = f"The best of the sweep {quote(entry.sweep['name'])} has"
            yield from _find_edges(subject, stage, "sweep", axes, [config.settings])


def _find_edges(
    subject: str,
    stage: ScoredLearner,
    field: str,
    axes: Mapping[str, Sequence[Any]],
    chosen: Sequence[Mapping[str, Any]],
) -> Iterator[Notice]:
    kind, grid = stage.entry.config.kind, stage.written.at(field)
    for name, values in axes.items():
        numbers = sorted({value for value in values if type(value) in (int, float)})
        # Null is "no limit", which lies beyond the largest number. Boosters write that as a depth of 0 or -1.
        endless = [number for number in numbers if name == "max_depth" and number <= 0]
        numbers, unlimited = numbers[len(endless) :], None in values or bool(endless)
        is_drawn = field == "tune" and stage.entry.config.drawn and isinstance(grid[name], dict)
        if len(numbers) + unlimited < _FEWEST_VALUES:
            continue
        for end, value in [("smallest", numbers[0]), ("largest", numbers[-1])][: 1 if unlimited else 2]:
            times = sum(params.get(name) == value for params in chosen)
            if times > len(chosen) / 2 and _can_extend(kind, name, value, end):
                if field == "tune" and _count_clear_wins(stage, name, value) <= len(chosen) / 2:
                    continue
                folds = f" in {times:,} of {len(chosen):,} folds" if len(chosen) > 1 else ""
                beyond = _extrapolate(kind, name, *(numbers[:2] if end == "smallest" else numbers[:-3:-1]))
                tried = {repr(each): each for each in values}.values()
                yield Notice(
                    "info",
                    f"{subject} {name} = {quote(value)}{folds}, the {end} value that was tried. "
                    "A better one may lie beyond it, so extend the range.",
                    {"parameter": name, "value": value, "end": end},
                    fix=None if beyond is None or is_drawn else grid.set({name: [*tried, beyond]}),
                )


def _count_clear_wins(stage: ScoredLearner, name: str, value: float) -> int:
    """Count the folds that chose a value by its score. In a tie, the first value wins for no reason."""
    metric, wins = stage.entry.board.metric, 0
    for _, of_fold in groupby(stage.entry.read("candidates"), itemgetter("repeat", "fold")):
        scored = [candidate for candidate in of_fold if candidate["validation"]]
        best = next((candidate["validation"][metric] for candidate in scored if candidate["selected"]), None)
        tied = [candidate["params"][name] for candidate in scored if candidate["validation"][metric] == best]
        wins += all(other == value for other in tied)
    return wins


def _can_extend(kind: str, name: str, value: float, end: str) -> bool:
    step = 1 if isinstance(value, int) else max(abs(value) * 1e-6, 1e-300)
    return is_allowed(kind, name, value + (step if end == "largest" else -step))


def _extrapolate(kind: str, name: str, edge: float, inner: float) -> float | None:
    """Give a value one more step beyond the edge: by the same factor if that is allowed, else by the same sum."""
    for value in (edge * edge / inner if edge * inner > 0 else edge, 2 * edge - inner):
        value = (
            round(value)
            if isinstance(edge, int) and isinstance(inner, int) and value >= 1
            else float(f"{value:.3g}")
        )
        if (value - edge) * (edge - inner) > 0 and is_allowed(kind, name, value):
            return value
    return None


CHECK = Check(
    code="best_at_grid_edge",
    meaning="The chosen value is at an end of a range that could be extended.",
    gravity=30,
    stages={ScoredLearner: find},
)
