"""Small calculations, written so that the compiler can vectorise the loops that use them."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from foldwise_worker.engine.kernels.compiling import Array, inlined

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@inlined
def sort_key(value: float) -> int:
    """An integer that sorts as the float does. The compiler vectorises the maximum of integers alone."""
    bits = to_bits(value)
    return bits ^ ((bits >> 63) & (2**63 - 1))


@inlined
def find_last(keys: Array, key: int) -> int:
    last = 0
    for place in range(len(keys)):
        last = max(last, place if keys[place] == key else 0)
    return last


@inlined
def exp(exponent: float) -> float:
    """e to a power that is not far above zero. Unlike the C library's, the compiler can vectorise it."""
    exponent = max(exponent, -700.0)
    twos = np.floor(exponent * 1.4426950408889634 + 0.5)
    # ln 2 is in two parts, so that the first product is exact.
    rest = exponent - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = _multiply_add(series, rest, coefficient)
    return series * from_bits((np.int64(twos) + 1023) << 52)


@intrinsic
def _multiply_add(typing: Any, first: Any, second: Any, term: Any) -> Any:
    """`first * second + term`, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(builder.fmul(*args[:2], flags=["contract"]), args[2], flags=["contract"])

    return types.float64(types.float64, types.float64, types.float64), generate


@inlined
def to_bits(value: float) -> Any:
    return np.float64(value).view(np.int64)


@inlined
def from_bits(bits: Any) -> Any:
    return np.int64(bits).view(np.float64)
