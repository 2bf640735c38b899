"""Sorts a node's rows by one column, and leaves ties in the very order that scikit-learn's introsort does.

An entry has a row's rank in its upper half and the row in its lower half. Only ranks are compared. The moves
are scikit-learn's, but computed without branches, which a processor would guess wrong half of the time.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from foldwise_worker.engine.kernels.compiling import Array, inlined, subroutine, unsigned

ROW = 2**32 - 1
SHORT = 16  # scikit-learn sorts fewer rows than this by insertion.
MOST_RANKS = 2**31 // SHORT


@subroutine
def sort_entries(entries: Array, start: int, stop: int, stack: Array, keys: Array, copies: Array) -> None:
    """Sort from `start` to `stop`. `entries` must go on for one more place, which is read and not used."""
    height, allowed = 0, 2 * int(math.log2(stop - start)) if stop - start >= SHORT else 0
    while True:
        while stop - start >= SHORT and allowed > 0:
            allowed -= 1
            below, above = _partition(entries, start, stop)
            stack[height, 0], stack[height, 1], stack[height, 2] = above, stop, allowed
            height, stop = height + 1, below
        if stop - start >= SHORT:
            _heapsort(entries[start:stop])
        elif stop - start > 1:
            _sort_short(entries[start:stop], keys, copies)
        if not height:
            return
        height -= 1
        start, stop, allowed = stack[height, 0], stack[height, 1], stack[height, 2]


@inlined
def _partition(entries: Array, start: int, stop: int) -> tuple[int, int]:
    """Where the entries equal to the pivot begin and end, once the lower are before and the higher after."""
    entry, middle, last = entries[start], entries[(start + stop) // 2], entries[stop - 1]
    highest = max(min(entry, middle), min(max(entry, middle), last)) | ROW
    lowest, below, place, above = highest - ROW, start, start, stop
    for _ in range(stop - start):
        # Each is -1 or 0, and so chooses between two values as a mask.
        is_lower, is_higher = (entry - lowest) >> 63, (highest - entry) >> 63
        ahead, behind = entries[unsigned(place + 1)], entries[unsigned(above - 1)]
        target = _choose(is_lower, below, place)
        entries[unsigned(place)] = entries[unsigned(target)]
        entries[unsigned(_choose(is_higher, above - 1, target))] = entry
        entry = _choose(is_higher, behind, ahead)
        below, place, above = below - is_lower, place + 1 + is_higher, above + is_higher
    return below, above


@inlined
def move_marked_last(entries: Array, start: int, stop: int) -> None:
    """Part the entries of rank 0 from those of rank 1, each of which changes places with the last one unseen."""
    entry, place, above = entries[start], start, stop
    for _ in range(stop - start):
        is_marked = -(entry >> 32)
        ahead, behind = entries[unsigned(place + 1)], entries[unsigned(above - 1)]
        entries[unsigned(_choose(is_marked, above - 1, place))] = entry
        entry = _choose(is_marked, behind, ahead)
        place, above = place + 1 + is_marked, above + is_marked


@intrinsic
def _choose(typing: Any, mask: Any, if_set: Any, otherwise: Any) -> Any:
    """One of two integers, marked as unpredictable so that the compiler makes no branch of it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(builder.icmp_signed("!=", args[0], args[0].type(0)), args[1], args[2])
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.int64, types.int64, types.int64), generate


@inlined
def _sort_short(entries: Array, keys: Array, copies: Array) -> None:
    """Insertion keeps ties in order, and so does putting each entry after all those with a lower key."""
    for place in range(SHORT):
        keys[place] = 2**31 - 1
    for place in range(len(entries)):
        copies[place], keys[place] = entries[place], (entries[place] >> 32) * SHORT + place
    for place in range(len(entries)):
        entries[unsigned(_count_lower(keys, keys[place]))] = copies[place]


@intrinsic
def _count_lower(typing: Any, keys: Any, key: Any) -> Any:
    """How many of the keys are below one, by a vector comparison, which Numba would not make."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line, first = ir.VectorType(ir.IntType(32), SHORT), ir.IntType(32)(0)
        data = context.make_array(keys)(context, builder, args[0]).data
        others = builder.load(builder.bitcast(data, line.as_pointer()), align=4, typ=line)
        own = builder.shuffle_vector(
            builder.insert_element(line(None), args[1], first), line(None), line(None)
        )
        lower = builder.bitcast(builder.icmp_signed("<", others, own), ir.IntType(SHORT))
        return builder.zext(builder.ctpop(lower), ir.IntType(64))

    return types.int64(keys, types.int32), generate


@inlined
def _heapsort(entries: Array) -> None:
    for root in range((len(entries) - 2) // 2, -1, -1):
        _sift_down(entries, root, len(entries))
    for end in range(len(entries) - 1, 0, -1):
        entries[0], entries[end] = entries[end], entries[0]
        _sift_down(entries, np.int64(0), end)


@inlined
def _sift_down(entries: Array, root: Any, end: int) -> None:
    while True:
        highest = root
        for child in range(2 * root + 1, min(2 * root + 3, end)):
            if entries[highest] >> 32 < entries[child] >> 32:
                highest = child
        if highest == root:
            return
        entries[root], entries[highest] = entries[highest], entries[root]
        root = highest
