"""Ranks each column once, so that no node of any tree has to sort."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array, kernel

_BLOCK_VALUES = 2**16  # Bounds the memory that sorting takes.


class Ranks(NamedTuple):
    ranks: Array  # Columns × rows: the position of a value among its column's distinct ones.
    values: Array  # The distinct values of all columns, in 32 bits, as scikit-learn's trees read them.
    starts: Array  # Where each column's begin in `values`, and where the last one's end.
    flags: Array  # Words × rows: the ranks of the columns with at most two values, a bit each.
    flag_places: Array  # Which bit each column has there, or -1.


def rank_columns(x: Floats) -> Ranks:
    """The ranks of a training part, which serve every tree and forest that is fitted on it."""
    rows, columns = x.shape
    ranks, counts = np.empty((columns, rows), np.uint32), np.empty(columns, np.int64)
    values, step = [], max(1, _BLOCK_VALUES // rows)
    for start in range(0, columns, step):
        block = slice(start, start + step)
        lines = np.array(x[:, block].T, np.float32, order="C")
        values.append(_rank_lines(lines, ranks[block], counts[block]))
    flagged = np.flatnonzero(counts <= 2)
    flags, flag_places = np.zeros((-(-len(flagged) // 64), rows), np.uint64), np.full(columns, -1)
    flag_places[flagged] = np.arange(len(flagged))
    _pack_flags(ranks, flagged, flags)
    return Ranks(ranks, np.concatenate(values), np.append(0, counts.cumsum()), flags, flag_places)


def _rank_lines(lines: Array, ranks: Array, counts: Array) -> Array:
    """The distinct values of each line, end to end. Fills in their counts and the ranks."""
    lowest, highest = lines.min(axis=1), lines.max(axis=1)
    needs_sort = ((lines != lowest[:, None]) & (lines != highest[:, None])).any(axis=1)
    values = np.empty(lines.size, np.float32)
    used = _fill_ranks(
        lines, lowest, highest, needs_sort, _sort_rows(lines[needs_sort]), ranks, counts, values
    )
    return values[:used].copy()


def _sort_rows(lines: Array) -> Array:
    """What `argsort` gives, but quickly among ties too: it sorts each value's bits with its row below them."""
    bits = lines.view(np.int32)
    keys = (bits ^ ((bits >> 31) & (2**31 - 1))).astype(np.int64)
    keys <<= 32
    keys |= np.arange(lines.shape[1])
    keys.sort()
    return keys.astype(np.uint32)


@kernel
def _fill_ranks(
    lines: Array,
    lowest: Array,
    highest: Array,
    needs_sort: Array,
    orders: Array,
    ranks: Array,
    counts: Array,
    values: Array,
) -> int:
    used = sorted_lines = 0
    for index in range(len(lines)):
        line, low, rank = lines[index], lowest[index], 0
        values[used] = previous = low
        if needs_sort[index]:
            for row in orders[sorted_lines]:
                rank += line[row] != previous
                values[used + rank] = previous = line[row]
                ranks[index, row] = rank
            sorted_lines += 1
        else:
            for row in range(len(line)):
                ranks[index, row] = line[row] != low
            rank += highest[index] != low
            values[used + rank] = highest[index]
        counts[index] = rank + 1
        used += rank + 1
    return used


@kernel
def _pack_flags(ranks: Array, flagged: Array, flags: Array) -> None:
    for place in range(len(flagged)):
        word, line = flags[place // 64], ranks[flagged[place]]
        for row in range(len(line)):
            word[row] |= np.uint64(line[row]) << np.uint64(place % 64)
