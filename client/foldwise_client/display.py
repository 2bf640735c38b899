"""A result as a notebook or `print` shows it: the conclusion, the leaderboards, and what needs attention."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from html import escape

from foldwise_client.leaderboards import Leaderboard, format_number, printable
from foldwise_client.service import Json

_WIDTH = 100
_BOUNDS = {"min": "at least", "max": "at most"}


def describe_requirement(row: Json) -> str:
    """A sentence on one item of the table `requirements`."""
    bounds = " and ".join(
        f"{words} {row[bound]:g}" for bound, words in _BOUNDS.items() if row.get(bound) is not None
    )
    observed = "has no value" if row["observed"] is None else f"is {format_number(row['observed'])}"
    measure = row["metric"]
    # A service of an earlier release has no `against`.
    if row.get("against"):
        where = f" in experiment {row['against_experiment']}" if row["against_experiment"] else ""
        measure += f" minus that of {row['against']}{where}"
    return (
        f"{'met' if row['passed'] else 'NOT MET'}: {row['model']} on {row['dataset']}, {row['split']}: "
        f"{measure} ({row['on']}) {observed}, and must be {bounds}. {row['reason'] or ''}"
    ).rstrip()


def write_text(headline: str, boards: Sequence[Leaderboard], warnings: Sequence[str]) -> str:
    listed = [_wrap(f"- {warning}", "  ") for warning in warnings]
    return "\n\n".join(filter(None, [_wrap(headline), *map(_write_text_table, boards), "\n".join(listed)]))


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(printable(text), _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _write_text_table(board: Leaderboard) -> str:
    table = [board.header, *board.rows]
    widths = [max(map(len, column)) for column in zip(*table)]
    aligns = [str.ljust if name == "model" else str.rjust for name in board.header]
    lines = (
        "  ".join(align(cell, width) for align, cell, width in zip(aligns, row, widths)) for row in table
    )
    return "\n".join([board.title, *(line.rstrip() for line in lines)])


def write_html(headline: str, boards: Sequence[Leaderboard], warnings: Sequence[str]) -> str:
    tables = "".join(map(_write_html_table, boards))
    # The classes keep a notebook from reading the text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(headline)}</p>{tables}'
        f"<ul>{_wrap_each('li', warnings)}</ul></div>"
    )


def _write_html_table(board: Leaderboard) -> str:
    rows = "".join(f"<tr>{_wrap_each('td', row)}</tr>" for row in board.rows)
    return (
        f"<table><caption>{escape(board.title)}</caption>"
        f"<thead><tr>{_wrap_each('th', board.header)}</tr></thead><tbody>{rows}</tbody></table>"
    )


def _wrap_each(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
