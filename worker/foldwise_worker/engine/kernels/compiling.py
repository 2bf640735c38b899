"""How functions are compiled.

Compiled code allocates nothing: its caller passes every array, in C order. Numba then need not count
references, which would cost more than the work of a short function.

An index is cast to `unsigned` in a hot loop to spare the test for a negative one.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

unsigned: Any = np.uint64
KERNELS: list[Any] = []

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A compiled function that Python calls."""
    # The name gives each version its own cache file. Numba would miss a change in another file,
    # and fail on a cache that names a class which no longer exists.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder for the cache can be written to.
        compiled = numba.njit(**_OPTIONS)(function)
    KERNELS.append(compiled)
    return compiled


def subroutine(function: Function) -> Function:
    """A compiled function that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A subroutine that is called too often to pay for passing its arguments."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
