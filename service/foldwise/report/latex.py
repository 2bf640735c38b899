"""Writes the overview as LaTeX tables, which need no package and compile under any engine."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, repeat

from foldwise.report.grid import Row, Value
from foldwise.report.labels import WIDEST_WORD, as_one_line, split_at_breaks
from foldwise.report.overview import Overview

_HEAD = r"""% Include this file with \input. It needs no package, and takes the rules of booktabs if that is loaded.
\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
"""
_OTHER_SCRIPTS = r"""% XeLaTeX and LuaLaTeX set a name as it is written, given a font that has it.
% pdfLaTeX gets the second form. If your preamble lets it set the script,
% add \newcommand{\foldwisetext}[2]{#1} to it.
\providecommand{\foldwisetext}[2]{\ifdefined\Umathchar#1\else#2\fi}
"""
# In characters of \small, on the narrow page of the class `article`.
_PAGE_WIDTH = 74
_PAGE_LINES = 36

# The letters that look Latin have no command.
_GREEK_SYMBOLS = {
    letter: "\\" + (name.title() if letter.isupper() else name)
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_MATH = {
    **{"<": "<", ">": ">", "|": "|", "−": "-", "²": "^2", "³": "^3", "°": r"^\circ", "†": r"^\dagger"},
    **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "±": r"\pm", "×": r"\times", "·": r"\cdot"},
    **{"→": r"\rightarrow", "←": r"\leftarrow", "∞": r"\infty", "µ": r"\mu", "ℓ": r"\ell"},
}
_COMMANDS = {
    **{special: f"\\{special}" for special in "#$%&_{}"},
    **{symbol: f"${command}$" for symbol, command in _MATH.items()},
    # After the end of a row, these two would be read as its options.
    **{"[": "{[}", "*": "{*}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "–": r"\textendash{}"},
}
# What pdfLaTeX sets by itself, and what it sets only in the font encoding T1.
_NEEDS_T1 = "ÐðÞþĐđŊŋĄąĘęĮįŲų«»„"
_PLAIN = re.compile("[ -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț—‘’“”…€™]")
_LIGATURE = re.compile(r"([-',])(?=\1)")


def write_latex(overviews: Iterable[Overview]) -> str:
    tables = "".join(f"\n{_write_table(overview)}" for overview in overviews)
    return _HEAD + _OTHER_SCRIPTS * (r"\foldwisetext" in tables) + tables


def escape(text: str) -> str:
    """Give LaTeX that prints the text as it is."""
    line = unicodedata.normalize("NFC", as_one_line(text))
    return "".join(
        _LIGATURE.sub(r"\1{}", "".join(_COMMANDS.get(character, character) for character in run))
        if is_plain
        else _escape_other_script("".join(run))
        for is_plain, run in groupby(line, _is_plain)
    )


def _is_plain(character: str) -> bool:
    return character in _COMMANDS or (bool(_PLAIN.match(character)) and character not in _NEEDS_T1)


def _escape_other_script(run: str) -> str:
    # A Greek letter on its own is a symbol, as in λ=0.1.
    if run in _GREEK_SYMBOLS:
        return f"${_GREEK_SYMBOLS[run]}$"
    for_pdflatex = r"\allowbreak".join(
        rf"{{\fontencoding{{T1}}\selectfont {character}}}"
        if character in _NEEDS_T1
        else f"{{[U+{ord(character):04X}]}}"
        for character in run
    )
    return rf"\foldwisetext{{{run}}}{{{for_pdflatex}}}"


def _write_table(overview: Overview) -> str:
    """Write one table, or several under one number if it is longer than a page."""
    pages: list[list[str]] = [[]]
    room = _PAGE_LINES
    for part in overview.grid.fit_across(_PAGE_WIDTH, _measure):
        heading = 1 + max(map(_count_lines, part.columns))
        each = max(_count_lines(row.name) + row.has_intervals for row in part.rows)
        step = max(1, (_PAGE_LINES - heading) // each)
        for start in range(0, len(part.rows), step):
            rows = part.rows[start : start + step]
            height = heading + each * len(rows)
            if pages[-1] and height > room:
                pages.append([])
                room = _PAGE_LINES
            pages[-1] += [r"\par\medskip", *_write_tabular(part.row_title, part.columns, rows)]
            room -= height
    captions = chain(
        [rf"\caption{{{escape(overview.caption)}}}"], repeat(r"\addtocounter{table}{-1}\caption{Continued.}")
    )
    return "".join(
        "\n".join([r"\begin{table}[htbp]", r"\centering\small", caption, *lines, "\\end{table}\n"])
        for caption, lines in zip(captions, pages, strict=False)
    )


def _write_tabular(title: str, columns: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{l{'c' * len(columns)}}}"
    yield r"\toprule"
    yield _write_row(title, (_write_name(name, r"\centering") for name in columns))
    for row in rows:
        if row is rows[0] or row.is_summary:
            yield r"\midrule"
        yield _write_row(_write_name(row.name, r"\raggedright"), map(_write_value, row.values))
        if row.has_intervals:
            yield _write_row("", (rf"{{\scriptsize {escape(value.interval)}}}" for value in row.values))
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _write_row(first: str, others: Iterable[str]) -> str:
    return " & ".join([first, *others]) + r" \\"


def _write_name(name: str, alignment: str) -> str:
    """Write a name, on several lines if it is long."""
    if _count_lines(name) <= 1:
        return escape(name)
    breakable = r"\allowbreak{}".join(map(escape, split_at_breaks(name)))
    return rf"\parbox[b]{{{WIDEST_WORD / 2:g}em}}{{{alignment} {breakable}\strut}}"


def _count_lines(name: str) -> int:
    return math.ceil(_measure(name) / WIDEST_WORD)


def _measure(name: str) -> int:
    """Give a name's width under pdfLaTeX, where it is the widest."""
    return sum(1 if _is_plain(letter) or letter in _NEEDS_T1 else len("[U+0000] ") for letter in name)


def _write_value(value: Value) -> str:
    text = escape(value.text)
    return {"best": rf"\textbf{{{text}}}", "tie": rf"{text}\rlap{{$^\dagger$}}", "": text}[value.mark]
