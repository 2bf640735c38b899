"""Ticks that stay short and apart, whether an axis is near 0.001 or near ten million."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from foldwise.arrays import Floats

# From which size on, the unit, and its sign.
_UNITS = ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))


def write_compactly(values: Sequence[float]) -> list[str]:
    """Write numbers in one unit, with the fewest decimals that keep them all."""
    largest = max(map(abs, values), default=0)
    if not 1e-5 <= largest < 1e12:
        return [f"{value * (abs(value) > 1e-9 * largest):z.6g}".replace("-", "−") for value in values]
    unit, sign = next((unit, sign) for least, unit, sign in _UNITS if largest >= least)
    scaled = np.array(values) / unit
    fitting = (at for at in range(12) if np.abs(scaled.round(at) - scaled).max() < 1e-12 * largest / unit)
    decimals = next(fitting, 12)
    return [f"{value:z.{decimals}f}{sign * bool(value)}".replace("-", "−") for value in scaled]


class _CompactFormatter(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return write_compactly([x])[0]


class _AlignedFormatter(_CompactFormatter):
    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return write_compactly(values)


def set_ticks(axis: Axis, most: int) -> None:
    """Give an axis round ticks, with at most this many steps between them."""
    if axis.get_scale() == "log":
        decades = np.ptp(np.log10(axis.get_view_interval()))
        axis.set_major_locator(
            LogLocator(subs=(1, 3) if 2 * decades <= most + 1 else (1,), numticks=most + 2)
        )
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(_CompactFormatter())
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(_AlignedFormatter())


def needs_log_scale(values: Floats) -> bool:
    """Tell whether a plain axis would squeeze half of the values into a corner, and a logarithmic one would not."""
    least, middle, most = np.quantile(values, (0, 0.5, 1))
    return bool(0 < 10 * least < most and middle - least < 0.1 * (most - least))
