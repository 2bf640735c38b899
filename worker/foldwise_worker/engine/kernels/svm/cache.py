"""Computes the kernel's values a line at a time, when the solver asks, and keeps the latest lines."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, inlined, subroutine, unsigned
from foldwise_worker.engine.kernels.svm.arithmetic import exp, find_last

CACHE_VALUES = 50 * 2**20  # 200 MiB, as SVC has.
_BLOCK = 1024  # Products that are summed at a time, within the processor's first cache.
_CACHE_COUNTS = np.dtype([("filled", np.int64), ("clock", np.int64)])


class KernelFormula(NamedTuple):
    """An RBF kernel, or (gamma·a·b + coef0) ** degree."""

    is_rbf: bool
    gamma: float
    coef0: float
    degree: int


class KernelCache(NamedTuple):
    """The kernel's values between the pair's rows and its members. The line longest unused makes room."""

    formula: KernelFormula
    x: Floats  # The pair's rows.
    squares: Floats
    members: Array
    member_columns: Floats  # Columns × members.
    member_squares: Floats
    lines: Array  # Slots × members.
    slots: Array  # Each row's slot, or -1.
    owners: Array  # Each slot's row.
    last_used: Array
    counts: Array
    products: Floats
    nonzero: Array


def make_cache(formula: KernelFormula, x: Floats, members: Array | None = None) -> KernelCache:
    """An empty cache, whose lines take no memory until they are used. By default all rows are members."""
    squares, chosen = np.einsum("ij,ij->i", x, x), slice(None) if members is None else members
    width = len(squares[chosen])
    slots = max(1, min(width, CACHE_VALUES // (width if members is None else 2 * width)))
    return KernelCache(
        formula,
        x,
        squares,
        members=np.arange(len(x), dtype=np.uint32)[chosen],
        member_columns=np.ascontiguousarray(x[chosen].T),
        member_squares=squares[chosen],
        lines=np.empty((slots, width), np.float32),
        slots=np.full(len(x), -1),
        owners=np.empty(slots, np.int64),
        last_used=np.empty(slots, np.int64),
        counts=np.zeros(1, _CACHE_COUNTS),
        products=np.empty(_BLOCK),
        nonzero=np.empty(x.shape[1], np.uint32),
    )


def raise_to(base: Any, degree: int) -> Any:
    """A power by repeated squaring, as libsvm takes it."""
    power = base if degree % 2 else base * 0.0 + 1.0
    while degree > 1:
        base, degree = base * base, degree // 2
        if degree % 2:
            power = power * base
    return power


_raise_to = inlined(raise_to)


@subroutine
def find_slot(cache: KernelCache, whole: KernelCache, row: int) -> int:
    """The slot with a row's line. A missing line is taken from the whole cache, or else computed."""
    counts, slot = cache.counts[0], cache.slots[row]
    if slot < 0:
        slot = _free_slot(cache)
        if whole.slots[row] >= 0:
            gather(whole.lines[whole.slots[row]], cache.members, cache.lines[slot])
        else:
            _compute_line(cache, row, cache.lines[slot])
        cache.slots[row], cache.owners[slot] = slot, row
    counts.clock += 1
    cache.last_used[slot] = counts.clock
    return slot


@inlined
def gather(line: Array, members: Array, values: Array) -> None:
    for index in range(len(members)):
        values[index] = line[members[index]]


@inlined
def _free_slot(cache: KernelCache) -> int:
    counts = cache.counts[0]
    if counts.filled < len(cache.owners):
        counts.filled += 1
        return counts.filled - 1
    oldest = counts.clock
    for slot in range(len(cache.owners)):
        oldest = min(oldest, cache.last_used[slot])
    slot = find_last(cache.last_used, oldest)
    cache.slots[cache.owners[slot]] = -1
    return slot


@inlined
def _compute_line(cache: KernelCache, row: int, line: Array) -> None:
    formula, own_square, count = cache.formula, cache.squares[row], 0
    for column in range(cache.x.shape[1]):
        cache.nonzero[count] = column
        count += cache.x[row, column] != 0
    for start in range(0, len(line), _BLOCK):
        values, squares = line[start : start + _BLOCK], cache.member_squares[start : start + _BLOCK]
        products = cache.products[: len(values)]
        _multiply(cache.x[row], cache.nonzero[:count], cache.member_columns, start, products)
        if formula.is_rbf:
            for index in range(len(values)):
                values[index] = exp(-formula.gamma * (own_square + squares[index] - 2 * products[index]))
        elif formula.degree == 1:
            for index in range(len(values)):
                values[index] = formula.gamma * products[index] + formula.coef0
        else:
            for index in range(len(values)):
                values[index] = _raise_to(formula.gamma * products[index] + formula.coef0, formula.degree)


@inlined
def _multiply(row: Floats, nonzero: Array, columns: Floats, start: int, products: Floats) -> None:
    """Take a row's products with the members from `start` on, four columns at a time."""
    for index in range(len(products)):
        products[index] = 0.0
    fours = len(nonzero) // 4 * 4
    for group in range(0, fours, 4):
        a, b, c, d = nonzero[group], nonzero[group + 1], nonzero[group + 2], nonzero[group + 3]
        row_a, row_b, row_c, row_d = row[a], row[b], row[c], row[d]
        for index in range(len(products)):
            member = unsigned(start + index)
            products[index] += (row_a * columns[a, member] + row_b * columns[b, member]) + (
                row_c * columns[c, member] + row_d * columns[d, member]
            )
    for column in nonzero[fours:]:
        value = row[column]
        for index in range(len(products)):
            products[index] += value * columns[column, unsigned(start + index)]
