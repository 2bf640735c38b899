"""How scores and names are written in findings and in the conclusion."""

from collections.abc import Sequence

from foldwise.refusal import quote

_MOST_NAMED = 5


def figure(score: float) -> str:
    return f"{score:,.3f}"


def gap(difference: float) -> str:
    """A difference never reads as none."""
    return "less than 0.001" if 0 < difference < 0.0005 else figure(difference)


def named(names: Sequence[str]) -> str:
    """As in a sentence: "a", "b" and "c"."""
    shown = [quote(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
