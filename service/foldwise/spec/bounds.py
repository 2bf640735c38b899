"""Refuses a spec that is too large, before validation makes an object or an error of each value."""

import re
from itertools import accumulate

from foldwise.refusal import Refusal
from foldwise.settings import Limits

_STRINGS = re.compile(rb'"(?>[^"\\]++|\\.)*+"?', re.DOTALL)
_DEPTH_CHANGES = {**dict.fromkeys(b"[{", 1), **dict.fromkeys(b"]}", -1)}
_OTHER_BYTES = bytes(set(range(256)) - _DEPTH_CHANGES.keys())


def check_text(body: bytes, limits: Limits) -> None:
    outside_strings = _STRINGS.sub(b"", body)
    brackets = outside_strings.translate(None, _OTHER_BYTES)
    if (
        levels := max(accumulate(map(_DEPTH_CHANGES.__getitem__, brackets)), default=0)
    ) > limits.max_spec_depth:
        raise Refusal.at(
            "",
            f"The body nests {levels:,} levels deep; the limit is {limits.max_spec_depth} (max_spec_depth). "
            "Check its brackets: a spec needs few levels.",
        )
    check_limit("", outside_strings.count(b",") + 1, "values", limits.max_spec_values)


def check_lists(parsed: object, limits: Limits) -> None:
    most = {"datasets": limits.max_datasets, "splits": limits.max_splits, "models": limits.max_models}
    for name, limit in most.items():
        if isinstance(parsed, dict) and isinstance(parsed.get(name), list):
            check_limit(f"/{name}", len(parsed[name]), name, limit)


def check_limit(pointer: str, count: int, noun: str, limit: int) -> None:
    if count > limit:
        raise Refusal.at(
            pointer,
            f"The spec has {count:,} {noun}; the limit is {limit:,}. Divide it into smaller experiments.",
        )
