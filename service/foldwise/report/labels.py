"""Fits users' text into the room that a picture or a table has for it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise
from os.path import commonprefix

WIDEST_WORD = 20
_BREAK = re.compile(rf"\(|[^\s(]{{{WIDEST_WORD}}}(?=[^\s(])")
# Persian, the Indic scripts and emoji are spelled with these.
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"


def text_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def as_one_line(text: str) -> str:
    """Put a blank for each line break and control character."""
    return "".join(
        character if character.isprintable() or character in _JOINERS else " " for character in text
    )


def join_words(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def split_at_breaks(name: str) -> list[str]:
    """Split a name where a table may break it: after a bracket, and inside a word that is too long for a column."""
    ends = [0, *(found.end() for found in _BREAK.finditer(name)), len(name)]
    return [name[start:end] for start, end in pairwise(ends)]


def shorten(text: str, width: int = 30, keep_end: bool = True) -> str:
    """Cut text to one line that XML can hold. It keeps both ends, since names often differ only in the last."""
    text = as_one_line(text)
    if text_width(text) <= width:
        return text
    cuts = (f"{text[:n]}…{text[-n:] * keep_end}" for n in range(width, 0, -1))
    return next((cut for cut in cuts if text_width(cut) <= width), "…")


def shorten_distinctly(names: Sequence[str], width: int) -> dict[str, str]:
    """Give each name as a short line. Where two would read the same, each shows the words in which it differs."""
    lines = {name: shorten(name, width) for name in names}
    for alike in _alike(lines):
        in_common = [0, *(len(commonprefix(pair)) for pair in pairwise(alike)), 0]  # noqa: RUF071
        for name, shared in zip(alike, map(max, pairwise(in_common)), strict=True):
            start = max(name.rfind(" ", 0, shared) + 1, shared - width // 4)
            lines[name] = shorten("…" * bool(start) + name[start:], width, keep_end=False)
    for alike in _alike(lines):
        lines |= {name: f"{shorten(name, width - 4)} #{at}" for at, name in enumerate(alike, 1)}
    return lines


def _alike(lines: dict[str, str]) -> list[list[str]]:
    runs = (list(run) for _, run in groupby(sorted(lines, key=lambda name: (lines[name], name)), lines.get))
    return [run for run in runs if len(run) > 1]


def fold_names(names: Sequence[str], width: int) -> dict[str, str]:
    """Shorten names, but break a swept model's into lines, since a cut could hide the value that sets it apart."""
    return shorten_distinctly(names, width) | {
        name: wrap_words(shorten(name, 4 * width).replace("(", "( ", 1), width).replace("( ", "(", 1)
        for name in names
        if text_width(name) > width and "=" in name
    }


def wrap_words(text: str, width: int) -> str:
    lines = [""]
    for word in text.split():
        word = shorten(word, width)
        if lines[-1] and text_width(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return "\n".join(lines)
