"""How numbers and parameters are written, in pictures and in the report."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from foldwise.catalog.metrics import METRICS
from foldwise.results.items import Item
from foldwise.results.leaderboard import Leaderboard

MISSING = "–"
# Beyond either, a number is written with an exponent.
_MOST_DECIMALS = 9
_MOST_DIGITS = 15


@dataclass(frozen=True)
class Digits:
    """How the numbers of one column are written, so that they line up."""

    decimals: int = 3

    @classmethod
    def for_size(cls, size: float) -> "Digits":
        """Give the digits that show a number of this size to four significant ones, or to its last whole one."""
        return cls(max(0, 3 - int(f"{size:.3e}".partition("e")[2]))) if math.isfinite(size) else cls()

    @classmethod
    def for_metric(cls, board: Leaderboard, metric: str | None = None) -> "Digits":
        """Give the digits of a leaderboard's column. In the target's units, they follow the lowest error."""
        metric = metric or board.metric
        errors = [value for entry in board.entries if (value := entry.value(metric)) is not None]
        if not METRICS[metric].in_target_units or not errors:
            return cls()
        # The error of a perfect model is rounding, and its digits are of no interest.
        of_baseline = board.baseline and board.baseline.value(metric)
        return cls.for_size(max(min(errors), (of_baseline or 0) / 1000))

    def write(self, value: float | None, sign: str = "") -> str:
        """Write a number, or a dash for null and for the lowest float, which marks a class that a model never saw."""
        if value is None or not abs(value) < 1e300:
            return MISSING
        is_too_long = self.decimals > _MOST_DECIMALS or abs(value) >= 10.0 ** (_MOST_DIGITS - self.decimals)
        form = ".3e" if is_too_long and value else f",.{min(self.decimals, _MOST_DECIMALS)}f"
        return f"{value:{sign}z{form}}".replace("-", "−")

    def write_interval(self, bounded: Item) -> str:
        """Write the interval of a score or of a comparison, or nothing if it has none."""
        return (
            "" if bounded["low"] is None else f"[{self.write(bounded['low'])}, {self.write(bounded['high'])}]"
        )


def score(value: float | None) -> str:
    """Write a number that has no unit, such as a share."""
    return Digits().write(value)


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else score(value)


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "< 1 ms"
    if seconds < 0.9995:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:,.1f} min"


def setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)


def settings(params: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    return ", ".join(f"{name}={setting(params[name])}" for name in (params if names is None else names))
