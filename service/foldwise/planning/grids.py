"""Writes out the ranges, sweeps and candidates of a model."""

import json
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy.stats import loguniform, uniform
from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.catalog.learners import grid_parameters
from foldwise.catalog.values import LARGEST_INTEGER
from foldwise.refusal import Refusal, pointer_to, quote
from foldwise.spec.models import Grid, Range

Axes = Mapping[str, Sequence[Any]]


def expand_grid(
    kind: str, grid: Grid, field: str, most: int, drawn: int | None = None
) -> dict[str, list[Any]]:
    """A grid's values, refused before they are written out if there are more than `most` combinations."""
    for name, axis in grid.items():
        if isinstance(axis, Range) and axis.is_continuous:
            or_draws = ", or the model needs `draws`" if field == "tune" else ""
            needs = (
                "A `log` range needs a `count`"
                if axis.log
                else "A range between fractions needs a `step` or a `count`"
            )
            raise Refusal.at(pointer_to(field, name), f"{needs}{or_draws}. Add one.")
    lengths = [_length(axis) for axis in grid.values()]
    size = math.prod(lengths)
    if min(size, drawn or size) > most or max(lengths, default=0) > most or size > LARGEST_INTEGER:
        remedy = "Use fewer values, or set `draws`." if field == "tune" and not drawn else "Use fewer values."
        raise Refusal.at(
            f"/{field}", f"The grid has {_format_size(size)} combinations; the limit is {most:,}. {remedy}"
        )
    return {
        name: _allowed_values(kind, name, axis, pointer_to(field, name)) if isinstance(axis, Range) else axis
        for name, axis in sorted(grid.items())
    }


def draw_candidates(kind: str, grid: Grid, draws: int, seed: int, most: int) -> list[dict[str, Any]]:
    """The candidates of a grid with a continuous range, as RandomizedSearchCV draws them. Equal ones count once."""
    if draws > most:
        raise Refusal.at("/draws", f"draws is {draws:,}; the limit is {most:,} candidates. Use fewer.")
    ranges = {name: axis for name, axis in grid.items() if isinstance(axis, Range) and axis.is_continuous}
    listed = expand_grid(kind, {name: grid[name] for name in grid if name not in ranges}, "tune", most, draws)
    distributions = {
        name: loguniform(axis.start, axis.to) if axis.log else uniform(axis.start, axis.to - axis.start)
        for name, axis in ranges.items()
        if axis.start < axis.to
    }
    points = {name: [axis.start] for name, axis in ranges.items() if name not in distributions}
    drawn = list(ParameterSampler(listed | points | distributions, draws, random_state=seed))
    for name, axis in ranges.items():
        # The ends show whether the whole range is allowed, which the draws may not.
        values = [float(axis.start), float(axis.to), *(float(candidate[name]) for candidate in drawn)]
        allowed = _read_as_parameter(kind, name, axis, values, pointer_to("tune", name))
        for candidate, value in zip(drawn, allowed[2:], strict=True):
            candidate[name] = value
    return list({repr(candidate): dict(sorted(candidate.items())) for candidate in drawn}.values())


def _format_size(size: int) -> str:
    return f"{size:,}" if size < 10**15 else "countless"


def _length(axis: list[Any] | Range) -> int:
    if not isinstance(axis, Range):
        return len(axis)
    return (
        axis.count or int((_as_decimal(axis.to) - _as_decimal(axis.start)) / _as_decimal(axis.step or 1)) + 1
    )


def _as_decimal(number: float) -> Decimal:
    """The number as it was typed, so that 0.1 to 0.3 by 0.1 ends at 0.3."""
    return Decimal(str(number))


def _allowed_values(kind: str, name: str, axis: Range, pointer: str) -> list[Any]:
    return list(dict.fromkeys(_read_as_parameter(kind, name, axis, _expand_range(axis), pointer)))


def _read_as_parameter(kind: str, name: str, axis: Range, values: list[float], pointer: str) -> list[Any]:
    """A range's values in the parameter's type. Between whole numbers they are rounded, if fractions are refused."""
    readings: list[list[Any]] = [values]
    if isinstance(axis.start, int) and isinstance(axis.to, int):
        readings = [[int(value) if value.is_integer() else value for value in values]]
        if axis.count or axis.is_continuous:
            readings.append([round(value) for value in values])
    for reading in readings:
        try:
            return _list_adapter(kind, name).validate_python(reading, strict=True)
        except ValidationError as error:
            wrong = error.errors()[0]["input"]
    rule = grid_parameters(kind)[name].values.rule
    raise Refusal.at(
        pointer, f"The range holds {quote(wrong)}, but {name} should be {rule}. Change the range."
    )


def _expand_range(axis: Range) -> list[float]:
    if axis.count is None:
        return [
            float(_as_decimal(axis.start) + position * _as_decimal(axis.step or 1))
            for position in range(_length(axis))
        ]
    spaced = np.geomspace if axis.log else np.linspace
    return [float(f"{value:.14g}") for value in spaced(axis.start, axis.to, axis.count)]


@cache
def _list_adapter(kind: str, name: str) -> TypeAdapter[list[Any]]:
    value = grid_parameters(kind)[name].values.annotation
    return TypeAdapter(list[value])  # type: ignore[valid-type]


def combinations(axes: Axes) -> list[dict[str, Any]]:
    return list(ParameterGrid(dict(axes)))


def swept_name(name: str, kind: str, values: Mapping[str, Any]) -> str:
    if not values:
        return name
    return f"{name}({', '.join(f'{key}={_format_value(kind, key, value)}' for key, value in values.items())})"


def _format_value(kind: str, name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    # 1.0 keeps its point only where 1 is another value: for max_features one means all, the other one.
    is_share = value == 1.0 and isinstance(value, float) and _keeps_whole_numbers(kind, name)
    return json.dumps(value) if is_share else json.dumps(value).removesuffix(".0")


def _keeps_whole_numbers(kind: str, name: str) -> bool:
    return isinstance(_list_adapter(kind, name).validate_python([1], strict=True)[0], int)
