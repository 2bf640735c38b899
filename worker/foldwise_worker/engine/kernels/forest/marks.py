"""Lists the ranks that occur in a node in ascending order, through a bitmap and with no sort."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from foldwise_worker.engine.kernels.compiling import Array, inlined, unsigned


class Marks(NamedTuple):
    """The bitmaps are all zero between uses."""

    ranks: Array  # A bit for each rank that occurs.
    words: Array  # A bit for each word of `ranks` that has one.
    present: Array  # The ranks that occur.


def allocate_marks(width: int) -> Marks:
    """Marks for a column of up to `width` distinct values."""
    return Marks(
        np.zeros(width // 64 + 1, np.uint64),
        np.zeros(width // 64**2 + 1, np.uint64),
        np.empty(width, np.uint32),
    )


@inlined
def bit(place: Any) -> Any:
    return unsigned(1) << unsigned(place & 63)


@inlined
def mark(marks: Marks, rank: Any) -> None:
    marks.ranks[unsigned(rank >> 6)] |= bit(rank)
    marks.words[unsigned(rank >> 12)] |= bit(rank >> 6)


@inlined
def list_marked(marks: Marks, width: int) -> int:
    """The number of marked ranks. Fills in `marks.present`, and clears the bitmaps."""
    count = 0
    for group in range((width >> 12) + 1):
        words, marks.words[group] = marks.words[group], 0
        while words:
            word = group * 64 + np.int64(trailing_zeros(words))
            bits, marks.ranks[word] = marks.ranks[word], 0
            while bits:
                marks.present[unsigned(count)] = word * 64 + np.int64(trailing_zeros(bits))
                count += 1
                bits &= bits - unsigned(1)
            words &= words - unsigned(1)
    return count
