"""Finds the parameters whose best value stands at an end of a range that could go on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from foldwise.catalog.learners import LEARNERS
from foldwise.spec.models import grid_parameters
from foldwise_worker.analysis.board import Board

# Of two values, each is an end.
_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Edge:
    parameter: str
    value: float
    end: str
    times: int
    tuned: bool


def edges_of(board: Board, place: int) -> Iterator[Edge]:
    """What the entry's tuning chose in most folds, and its own values if it is the clear best of a sweep."""
    entry = board.entries[place]
    yield from _edges(entry.config.kind, entry.config.tune, entry.chosen, tuned=True)
    sweep = board.sweeps.get(entry.sweep or "", [])
    if len(sweep) > 1 and sweep[0] == place and board.scores[place] != board.scores[sweep[1]]:
        settings = [board.entries[it].config.settings for it in sweep]
        axes = {name: [it[name] for it in settings] for name in entry.config.settings}
        yield from _edges(entry.config.kind, axes, [entry.config.settings], tuned=False)


def _edges(
    kind: str, axes: Mapping[str, Sequence[Any]], chosen: Sequence[Mapping[str, Any]], tuned: bool
) -> Iterator[Edge]:
    for name, values in axes.items():
        numbers = sorted({it for it in values if type(it) in (int, float)})
        # Null is "no limit", which lies beyond the largest number.
        unlimited = None in values
        if len(numbers) + unlimited < _FEWEST_VALUES:
            continue
        for end, value in [("smallest", numbers[0]), ("largest", numbers[-1])][: 1 if unlimited else 2]:
            times = sum(it.get(name) == value for it in chosen)
            if times > len(chosen) / 2 and _goes_on(kind, name, value, end):
                yield Edge(name, value, end, times, tuned)


def _goes_on(kind: str, name: str, value: float, end: str) -> bool:
    step = 1 if isinstance(value, int) else max(abs(value) * 1e-6, 1e-300)
    try:
        _adapter(kind, name).validate_python(value + (step if end == "largest" else -step), strict=True)
    except ValidationError:
        return False
    return True


@cache
def _adapter(kind: str, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(grid_parameters(LEARNERS[kind])[name].values.annotation)
