"""Solves one pair of classes, or a regression, as libsvm does: the same choices, shrinking and order of operations.

Only the kernel's values are computed in another way. Both round them to 32 bits, which nearly always hides
the difference, so the two solvers mostly take the very same steps, and always stop by the same rule.

A row's weight is libsvm's y·alpha, and its residual is -y·G: its label less its decision value without the
intercept. A step raises the weight of a row with a high residual, and lowers that of one with a low one.

A regression has each row of the table twice, once for each side of its tube. The two share a line of the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, kernel, subroutine
from foldwise_worker.engine.kernels.svm.arithmetic import (
    find_last,
    from_bits,
    sort_key,
    to_bits,
)
from foldwise_worker.engine.kernels.svm.cache import (
    KernelCache,
    find_slot,
    gather,
    make_cache,
    raise_to,
)

_STEPS_BETWEEN_SHRINKING = 1000
_STEPS_BETWEEN_PAUSES = 1000
_SHORT_LINE = 1024  # A narrower cache would gain nothing.
_LEAST_CURVATURE = 1e-12
_NO_KEY = -(2**63) + 1
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("active", "countdown", "has_unshrunk", "is_narrowed", "is_permuted")]
)


class _Solution(NamedTuple):
    # By row:
    labels: Floats
    bounds: Floats  # A weight lies between zero and its bound.
    weights: Floats
    sources: Array  # The row of the cache's table.
    # By row of the cache's table:
    bounded_sums: Floats  # What the rows at their bounds add to the decision value.
    # By place. The active rows come first:
    rows: Array
    positions: Array  # The row's position in a line of the cache in use.
    residuals: Floats
    diagonal: Floats
    can_rise: Array
    can_fall: Array
    keys: Array
    lines: Array  # The kernel's values of the two rows of a step.
    progress: Array


def solve(
    whole: KernelCache, labels: Floats, bounds: Floats, tol: float, shrinks: bool
) -> tuple[Floats, float]:
    """Each row's weight, and the intercept. A bound is the row's C, with the sign of its side."""
    state, narrow = _start(whole, labels, bounds), whole
    progress = state.progress[0]
    while not _advance(state, whole, narrow, tol, shrinks):
        active = progress["active"]
        width = len((narrow if progress["is_narrowed"] else whole).members)
        # Lines of the active rows alone are quicker to fill and to read, and more of them fit.
        if width > _SHORT_LINE and 2 * active <= width:
            narrow = make_cache(whole.formula, whole.x, state.sources[state.rows[:active]])
            state.positions[:active], progress["is_narrowed"] = np.arange(active), True
    return state.weights, _find_intercept(state)


def _start(cache: KernelCache, labels: Floats, bounds: Floats) -> _Solution:
    rows, formula = len(bounds), cache.formula
    sources = np.arange(rows, dtype=np.uint32) % len(cache.x)
    diagonal = (
        np.ones(rows)
        if formula.is_rbf
        else raise_to(formula.gamma * cache.squares[sources] + formula.coef0, formula.degree)
    )
    return _Solution(
        labels=labels,
        bounds=bounds,
        weights=np.zeros(rows),
        sources=sources,
        bounded_sums=np.zeros(len(cache.x)),
        rows=np.arange(rows, dtype=np.uint32),
        positions=sources.copy(),
        residuals=labels.copy(),
        diagonal=diagonal,
        can_rise=bounds > 0,
        can_fall=bounds < 0,
        keys=np.empty(rows, np.int64),
        lines=np.empty((2, rows), np.float32),
        progress=np.array(
            [(rows, min(rows, _STEPS_BETWEEN_SHRINKING) + 1, 0, 0, rows > len(cache.x))], _PROGRESS
        ),
    )


def _find_intercept(state: _Solution) -> float:
    free = state.residuals[state.can_rise & state.can_fall]
    if len(free):
        return free.cumsum()[-1] / len(free)  # `sum` would add in another order.
    return (state.residuals[state.can_rise].max() + state.residuals[state.can_fall].min()) / 2


@kernel
def _advance(state: _Solution, whole: KernelCache, narrow: KernelCache, tol: float, shrinks: bool) -> bool:
    """Whether the solution is reached, after a limited number of steps."""
    progress = state.progress[0]
    for _ in range(_STEPS_BETWEEN_PAUSES):
        progress.countdown -= 1
        if progress.countdown == 0:
            progress.countdown = min(len(state.rows), _STEPS_BETWEEN_SHRINKING)
            if shrinks:
                _shrink(state, whole, tol)
        while True:
            cache = narrow if progress.is_narrowed else whole
            rising, falling = _choose_pair(state, cache, whole, tol)
            if falling >= 0:
                break
            if progress.active == len(state.rows):
                return True
            _activate_all(state, whole)
            progress.countdown = 1
        _load_line(state, cache, whole, falling, state.lines[1])
        _step(state, whole, rising, falling, shrinks)
    return False


@inlined
def _choose_pair(state: _Solution, cache: KernelCache, whole: KernelCache, tol: float) -> tuple[int, int]:
    """The places of the rows to raise and to lower. The second is -1 if the active rows are solved."""
    keys, top = state.keys[: state.progress[0].active], _NO_KEY
    for place in range(len(keys)):
        key = sort_key(state.residuals[place])
        keys[place] = key = key if state.can_rise[place] else _NO_KEY
        top = max(top, key)
    if top == _NO_KEY:
        return -1, -1
    rising = find_last(keys, top)
    _load_line(state, cache, whole, rising, state.lines[0])
    highest, own, top, widest = state.residuals[rising], state.diagonal[rising], _NO_KEY, 0
    for place in range(len(keys)):
        gap = highest - state.residuals[place]
        gain = gap * gap / _curvature(own, state.diagonal[place], state.lines[0, place])
        can_pair = state.can_fall[place] & (gap > 0)
        keys[place] = key = to_bits(gain) if can_pair else _NO_KEY
        top, widest = max(top, key), max(widest, to_bits(gap) if can_pair else 0)
    return rising, find_last(keys, top) if from_bits(widest) >= tol else -1


@inlined
def _curvature(first: float, second: float, between: float) -> float:
    curvature = first + second - 2.0 * between
    return curvature if curvature > 0 else _LEAST_CURVATURE


@inlined
def _step(state: _Solution, whole: KernelCache, rising: int, falling: int, shrinks: bool) -> None:
    """Move weight from one row to the other, as far as it gains and their bounds allow."""
    first, second = state.rows[rising], state.rows[falling]
    curvature = _curvature(state.diagonal[rising], state.diagonal[falling], state.lines[0, falling])
    move = (state.residuals[rising] - state.residuals[falling]) / curvature
    raised, lowered = state.weights[first] + move, state.weights[second] - move
    total = state.weights[first] + state.weights[second]
    ceiling, floor = max(state.bounds[first], 0.0), min(state.bounds[second], 0.0)
    if total > ceiling + floor:
        if raised > ceiling:
            raised, lowered = ceiling, total - ceiling
    elif lowered < floor:
        raised, lowered = total - floor, floor
    rise, fall = raised - state.weights[first], lowered - state.weights[second]
    for place in range(state.progress[0].active):
        state.residuals[place] -= state.lines[0, place] * rise + state.lines[1, place] * fall
    for place, weight in ((rising, raised), (falling, lowered)):
        _set_weight(state, whole, place, weight, shrinks)


@inlined
def _set_weight(state: _Solution, whole: KernelCache, place: int, weight: float, shrinks: bool) -> None:
    row = state.rows[place]
    bound = state.bounds[row]
    was_bounded, is_bounded = abs(state.weights[row]) >= abs(bound), abs(weight) >= abs(bound)
    state.weights[row] = weight
    state.can_rise[place], state.can_fall[place] = weight < max(bound, 0.0), weight > min(bound, 0.0)
    if shrinks and was_bounded != is_bounded:
        line, change = (
            whole.lines[find_slot(whole, whole, state.sources[row])],
            bound if is_bounded else -bound,
        )
        for other in range(len(line)):
            state.bounded_sums[other] += change * line[other]


@inlined
def _shrink(state: _Solution, whole: KernelCache, tol: float) -> None:
    """Set aside the rows that no step is likely to choose."""
    progress, highest, lowest = state.progress[0], -math.inf, math.inf
    for place in range(progress.active):
        highest = max(highest, state.residuals[place] if state.can_rise[place] else -math.inf)
        lowest = min(lowest, state.residuals[place] if state.can_fall[place] else math.inf)
    if not progress.has_unshrunk and highest - lowest <= tol * 10:
        progress.has_unshrunk = True
        _activate_all(state, whole)
    for place in range(progress.active):
        if place < progress.active and _is_settled(state, place, highest, lowest):
            progress.active -= 1
            while progress.active > place and _is_settled(state, progress.active, highest, lowest):
                progress.active -= 1
            _swap_places(state, place, progress.active)
            progress.is_permuted = True


@inlined
def _is_settled(state: _Solution, place: int, highest: float, lowest: float) -> bool:
    """Whether the row is at a limit, and its residual presses it against that."""
    if not state.can_rise[place]:
        return state.residuals[place] > highest
    return not state.can_fall[place] and state.residuals[place] < lowest


@inlined
def _swap_places(state: _Solution, first: int, second: int) -> None:
    for numbers in (state.rows, state.positions):
        numbers[first], numbers[second] = numbers[second], numbers[first]
    for values in (state.residuals, state.diagonal):
        values[first], values[second] = values[second], values[first]
    for flags in (state.can_rise, state.can_fall):
        flags[first], flags[second] = flags[second], flags[first]


@subroutine
def _activate_all(state: _Solution, whole: KernelCache) -> None:
    """Bring back the rows that were set aside, with their residuals up to date."""
    progress = state.progress[0]
    rows, residuals = state.rows[progress.active :], state.residuals[progress.active :]
    for index in range(len(rows)):
        residuals[index] = state.labels[rows[index]] - state.bounded_sums[state.sources[rows[index]]]
    for place in range(progress.active if len(rows) else 0):
        if state.can_rise[place] and state.can_fall[place]:
            line, weight = (
                whole.lines[find_slot(whole, whole, state.sources[state.rows[place]])],
                state.weights[state.rows[place]],
            )
            for index in range(len(rows)):
                residuals[index] -= weight * line[state.sources[rows[index]]]
    for place in range(len(state.rows)):
        state.positions[place] = state.sources[state.rows[place]]
    progress.active, progress.is_narrowed = len(state.rows), False


@inlined
def _load_line(state: _Solution, cache: KernelCache, whole: KernelCache, place: int, values: Array) -> None:
    """Copy the kernel's values between one row and the active ones."""
    line, progress = cache.lines[find_slot(cache, whole, state.sources[state.rows[place]])], state.progress[0]
    if progress.is_permuted:
        gather(line, state.positions[: progress.active], values)
    else:
        for other in range(progress.active):
            values[other] = line[other]
