"""Python source from values. A user's text gets into a script only through `repr`, and never into a comment."""

from dataclasses import dataclass
from typing import Any

_WIDTH = 110
_INDENT = "    "


@dataclass(frozen=True)
class Raw:
    """Source text that is printed as it is. It must not hold a user's text, except through `repr`."""

    text: str


@dataclass(frozen=True)
class Bracketed:
    """A call, list, tuple or dict, which can be broken over lines."""

    opening: str
    members: list[tuple[str, Any]]  # Each value with what stands before it.
    closing: str
    separator: str = ","


def call(function: str, /, *args: Any, **named: Any) -> Bracketed:
    """The source of a call. Named arguments that are None are left out."""
    given = [(f"{name}=", value) for name, value in named.items() if value is not None]
    return Bracketed(f"{function}(", [*(("", value) for value in args), *given], ")")


def column_expression(name: str) -> Raw:
    """A script's expression for one column of the rows in use."""
    return Raw(f"table[{name!r}][rows]")


def statement(start: str, value: Any, indent: str = "") -> str:
    """The source of `start` followed by a value, on one line if it fits."""
    value, line = _as_bracketed(value), indent + start + format_on_one_line(value)
    if len(line) <= _WIDTH or not isinstance(value, Bracketed):
        return line
    members = [
        statement(before, member, indent + _INDENT) + value.separator for before, member in value.members
    ]
    if not any(isinstance(_as_bracketed(member), Bracketed) for _, member in value.members):
        members = _fill_lines(members)
    return "\n".join([indent + start + value.opening, *members, indent + value.closing])


def _fill_lines(members: list[str]) -> list[str]:
    lines = members[:1]
    for member in members[1:]:
        longer = f"{lines[-1]} {member.lstrip()}"
        lines[-1:] = [longer] if len(longer) <= _WIDTH else [lines[-1], member]
    return lines


def _as_bracketed(value: Any) -> Any:
    if isinstance(value, tuple) and len(value) > 1:
        return Bracketed("(", [("", member) for member in value], ")")
    if isinstance(value, list):
        return Bracketed("[", [("", member) for member in value], "]")
    if isinstance(value, dict):
        return Bracketed("{", [(f"{key!r}: ", member) for key, member in value.items()], "}")
    return value


def format_on_one_line(value: Any) -> str:
    value = _as_bracketed(value)
    if isinstance(value, Bracketed):
        members = (before + format_on_one_line(member) for before, member in value.members)
        return value.opening + f"{value.separator} ".join(members) + value.closing
    return value.text if isinstance(value, Raw) else repr(value)
