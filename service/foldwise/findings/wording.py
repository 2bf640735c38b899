"""How scores and names are written in findings and in the conclusion."""

from collections.abc import Sequence

from foldwise.catalog.metrics import METRICS
from foldwise.refusal import quote

_MOST_NAMED = 5


def format_amount(amount: float) -> str:
    """Write a number in the target's units to four significant digits, or to its last whole one."""
    if not 1e-6 <= abs(amount) < 1e15:
        return f"{amount:z.4g}"
    exponent = int(f"{amount:.3e}".partition("e")[2])
    return f"{amount:,.{max(3 - exponent, 0)}f}"


def format_score(score: float, metric: str | None = None) -> str:
    """Write a score. Name its metric wherever that may be in the target's units."""
    return format_amount(score) if _has_units(metric) or abs(score) >= 1000 else f"{score:z,.3f}"


def format_gap(difference: float, metric: str | None = None) -> str:
    """Write a difference so that a small one never reads as none."""
    is_tiny = 0 < difference < 0.0005 and not _has_units(metric)
    return "less than 0.001" if is_tiny else format_score(difference, metric)


def _has_units(metric: str | None) -> bool:
    return metric is not None and METRICS[metric].in_target_units


def percent(share: float) -> str:
    """Write a share so that some never reads as 0%, nor less than all as 100%."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def join_names(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Write names as in a sentence: "a", "b" and "c"."""
    shown = [quote(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def explain_ranking_metric(metric: str, positive_label: str | None) -> str:
    """Say how to read a leaderboard of two classes by a ranking metric. Any other gets no words."""
    guessing = {"average_precision": "their share of the rows", "roc_auc": "0.5"}.get(metric)
    if guessing is None or positive_label is None:
        return ""
    return (
        f"{metric} measures how well a model's scores put the rows of {quote(positive_label)} first, whatever the "
        f"threshold. Guessing scores about {guessing}, and the best possible is 1."
    )


def lower_first(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
