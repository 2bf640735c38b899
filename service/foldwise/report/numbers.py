"""How numbers and parameters are written, in pictures and in the report."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def score(value: float | None, sign: str = "") -> str:
    """Write a score, or a dash for null and for the lowest float, which marks a class that a model never saw."""
    if value is None or not abs(value) < 1e300:
        return "–"
    return f"{value:{sign}z,.3f}".replace("-", "−")


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"[{score(low)}, {score(high)}]"


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else score(value)


def setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)


def settings(params: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    return ", ".join(f"{name}={setting(params[name])}" for name in (params if names is None else names))
