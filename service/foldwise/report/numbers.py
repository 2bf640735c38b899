"""How numbers and parameters are written, in pictures and in the report."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from foldwise.results.items import Item
from foldwise.results.leaderboard import Leaderboard

MISSING = "–"


@dataclass(frozen=True)
class Digits:
    """How the numbers of one column are written, so that they line up."""

    decimals: int = 3

    @classmethod
    def for_metric(cls, board: Leaderboard, metric: str | None = None) -> "Digits":
        return cls()

    def write(self, value: float | None, sign: str = "") -> str:
        """Write a number, or a dash for null and for the lowest float, which marks a class that a model never saw."""
        if value is None or not abs(value) < 1e300:
            return MISSING
        return f"{value:{sign}z,.{self.decimals}f}".replace("-", "−")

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
