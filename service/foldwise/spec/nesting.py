"""Refuses a body that nests too deeply, before any of it is parsed."""

import re
from itertools import accumulate

from foldwise.refusal import Refusal

_STRINGS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS = {**dict.fromkeys(b"[{", 1), **dict.fromkeys(b"]}", -1)}
_OTHER_BYTES = bytes(set(range(256)) - _STEPS.keys())


def check_nesting(body: bytes, most_levels: int) -> None:
    brackets = _STRINGS.sub(b"", body).translate(None, _OTHER_BYTES)
    if (levels := max(accumulate(map(_STEPS.__getitem__, brackets)), default=0)) > most_levels:
        raise Refusal.at(
            "",
            f"The body nests {levels:,} levels deep; the limit is {most_levels} (max_spec_depth). "
            "Check its brackets: a spec needs few levels.",
        )
