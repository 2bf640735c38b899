"""Measurements with words around them: a limit, an "about" or a unit."""

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import AS_WRITTEN, AddNote
from foldwise.refusal import listing, quote

# Up to so many integers may be the steps of a scale, or classes.
MOST_LEVELS = 10

_PROBED_TEXTS = 200
_LIMIT = r"^(?:[<>]=?|[≤≥＜＞]) ?"
_ABOUT = r"^(?:(?i:about|approx\.?|approximately|around)|[Cc]a\.?|[~≈]) ?"  # CA 2144 is a code.
_NUMBER = r"[-+−]?[\d.,]*\d"
# A number with a leading zero, as in 007A, is part of a code.
_WITH_UNIT = r"^(?P<number>[-+]?(?:[1-9][\d.,]*|0|0?[.,]\d+))(?P<space> ?)(?P<unit>[\pL°][\pL°/]{0,11}[23]?)$"


def strip_qualifiers(texts: pa.Array, note: AddNote) -> pa.Array:
    """Reads <0.6 as 0.6 and "about 0.7" as 0.7. On a scale such as 0, 1, 2, >2 the sign is part of a label."""
    for qualifier, reading in (
        (_ABOUT, "estimates were read as their number"),
        (_LIMIT, "values past a limit were read as the limit"),
    ):
        is_qualified = pc.match_substring_regex(texts, qualifier + _NUMBER)
        if not is_qualified.true_count:
            continue
        exact = texts.filter(pc.match_substring_regex(texts, f"^{_NUMBER}"))
        stripped = pc.if_else(is_qualified, pc.replace_substring_regex(texts, qualifier, ""), texts)
        if len(exact) and (
            qualifier == _ABOUT or (_are_measured(exact) and not _joins_levels(texts, stripped))
        ):
            note(f"{reading}: {listing(texts.filter(is_qualified).unique().to_pylist())}. {AS_WRITTEN}")
            texts = stripped
    return texts


def _joins_levels(texts: pa.Array, stripped: pa.Array) -> bool:
    """Whether two of a few values would become one, as 4 and >4 would on a scale of dilutions."""
    levels = pc.count_distinct(stripped).as_py()
    return bool(levels <= MOST_LEVELS and levels < pc.count_distinct(texts).as_py())


def strip_unit(texts: pa.Array, note: AddNote) -> pa.Array:
    """Takes off a unit that every number has. Among a few integers, as in 2D and 3D, it needs a space."""
    if not find_units(texts):
        return texts
    numbers, spaces, units = pc.extract_regex(texts, _WITH_UNIT).flatten()
    names = units.drop_null().unique().to_pylist()
    has_bare_numbers = pc.match_substring_regex(texts, f"^{_NUMBER}$").true_count
    if len(names) != 1 or has_bare_numbers:
        return texts
    if not pc.equal(spaces, " ").true_count:
        # Integers with one capital, as in 12A, are as often seats or wards as amperes.
        may_be_code = len(names[0]) == 1 and names[0].isupper()
        if not (_has_fractions if may_be_code else _are_measured)(numbers.drop_null()):
            return texts
    note(f"the unit {quote(names[0])} was taken off the numbers. {AS_WRITTEN}")
    return pc.if_else(units.is_valid(), numbers, texts)


def find_units(texts: pa.Array) -> list[str]:
    """The distinct words that follow a number, among the first texts."""
    units = pc.extract_regex(texts[:_PROBED_TEXTS], _WITH_UNIT).flatten()[2]
    return list(units.drop_null().unique().to_pylist())


def are_quantities(texts: pa.Array) -> bool:
    """Whether each text is a measured number, with or without a unit."""
    numbers = pc.coalesce(pc.extract_regex(texts, _WITH_UNIT).flatten()[0], texts).drop_null()
    return not pc.match_substring_regex(numbers, f"^{_NUMBER}$").false_count and _are_measured(numbers)


def _are_measured(numbers: pa.Array) -> bool:
    return _has_fractions(numbers) or len(numbers.unique()) > MOST_LEVELS


def _has_fractions(numbers: pa.Array) -> bool:
    return bool(pc.match_substring_regex(numbers, r"[.,]\d*[1-9]").true_count)
