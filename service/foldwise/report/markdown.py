"""Writes the overview as Markdown, in the tables that GitHub and Pandoc read."""

import re
from collections.abc import Iterable

from foldwise.report.grid import Value
from foldwise.report.labels import as_one_line
from foldwise.report.overview import TIE, Overview

# An underscore inside a word means nothing, and is in most models' names. The last two would start a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$^@#{}]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def write_markdown(overviews: Iterable[Overview]) -> str:
    return "\n".join(map(_write_table, overviews))


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", as_one_line(text))


def _write_table(overview: Overview) -> str:
    grid = overview.grid
    rows = [
        [grid.row_title, *map(escape, grid.columns)],
        [":---", *["---:"] * len(grid.columns)],
        *([escape(row.name), *map(_write_value, row.values)] for row in grid.rows),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{escape(overview.caption)}\n"


def _write_value(value: Value) -> str:
    marked = {"best": f"**{value.text}**", "tie": value.text + TIE, "": value.text}[value.mark]
    return f"{marked} {value.interval}".rstrip()
