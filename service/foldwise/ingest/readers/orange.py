"""What the header of an Orange file declares: in a row of types and one of flags, or before each name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import Notes
from foldwise.ingest.table import Series, Table
from foldwise.ingest.typing.numbers import read_plain
from foldwise.refusal import listing

_TYPES = {
    **dict.fromkeys(("c", "continuous", "n", "numeric"), "continuous"),
    **dict.fromkeys(("d", "discrete", "categorical"), "discrete"),
    **dict.fromkeys(("s", "string", "text", "basket"), "string"),
    **dict.fromkeys(("t", "time"), "time"),
}
_ROLES = {"c": "class", "m": "meta", "w": "weight", "i": "ignore"}
_GAPS = pa.array(["?", "", ".", "~", "NA", "nan"])
_PREFIXED = re.compile(r"(?P<flags>[cmi][CDTS]?|[CDTS][cmi]?)#(?P<name>[^\W\d].*)")
_BETWEEN_FLAGS = re.compile(r"(?<!\\) +")


@dataclass(frozen=True)
class Declaration:
    type: str | None = None
    roles: frozenset[str] = frozenset()


def read_declarations(types: list[str], flags: list[str], data: list[list[str]]) -> list[Declaration]:
    """The declarations in the two lines below the names, or none if those are not Orange's."""
    # A list of labels declares a discrete column, and key=value is a remark on a column.
    if not all(cell in _TYPES or " " in cell or not cell for cell in types):
        return []
    words = [[word for word in _BETWEEN_FLAGS.split(cell) if word and "=" not in word] for cell in flags]
    roles = [frozenset(_ROLES.get(word, word) for word in cell) for cell in words]
    if not set().union(*roles) <= set(_ROLES.values()):
        return []
    fitting = sum(_is_type(cell, {row[index] for row in data}) for index, cell in enumerate(types))
    has_class = any(types) and any("class" in cell for cell in words)
    if 2 * fitting <= len(types) - types.count("") and not has_class:
        return []
    return [
        Declaration(_TYPES.get(cell, "discrete") if cell else None, role)
        for cell, role in zip(types, roles, strict=True)
    ]


def _is_type(cell: str, below: set[str]) -> bool:
    """Whether a cell declares its column's type. Data may have the labels c, d and t too, but they recur."""
    if cell in _TYPES:
        return cell not in below
    return " " in cell and not below.isdisjoint(cell.split()) and cell not in below


def apply_header(table: Table, declarations: Sequence[Declaration], notes: Notes) -> Table:
    """The table with its declared types and roles. With no `declarations`, the names may hold them."""
    if not declarations:
        table, declarations = _split_prefixes(table)
    if not declarations:
        return table
    notes.add("Read the types and roles of the columns from Orange's header.")
    kept, ignored, has_target = [], [], False
    for series, declared in zip(table, declarations, strict=True):
        if "ignore" in declared.roles:
            ignored.append(series.name)
            continue
        is_target = "class" in declared.roles and not has_target
        has_target = has_target or is_target
        # A second class would give the first away, and Orange learns from no string.
        mark = min(declared.roles, default="string" if declared.type == "string" else None)
        set_aside = f'the header marks it as "{mark}"' if mark and not is_target else None
        values = _as_declared(series, declared.type)
        kept.append(replace(series, values=values, is_target=is_target, set_aside=set_aside))
    if ignored:
        notes.add(f'Dropped {listing(ignored)}, which the header marks as "ignore".')
    return kept


def _split_prefixes(table: Table) -> tuple[Table, list[Declaration]]:
    """The table without prefixes such as that of cD#outcome, and what they declare.

    A lone C#minor is a name: some prefix must give a role, or all names have one.
    """
    found = [_PREFIXED.fullmatch(series.name or "") for series in table]
    if not (all(found) or any(not match["flags"].isupper() for match in found if match)):
        return table, []
    renamed, declarations = [], []
    for series, match in zip(table, found, strict=True):
        flags = match["flags"] if match else ""
        kind = next((_TYPES[flag.lower()] for flag in flags if flag.isupper()), None)
        declarations.append(Declaration(kind, frozenset(_ROLES[flag] for flag in flags if flag.islower())))
        renamed.append(replace(series, name=match["name"]) if match else series)
    return renamed, declarations


def _as_declared(series: Series, kind: str | None) -> pa.ChunkedArray:
    texts = pc.if_else(pc.is_in(pc.utf8_trim_whitespace(series.values), _GAPS), None, series.values)
    if kind in ("discrete", "string"):
        return pc.utf8_trim_whitespace(texts).dictionary_encode()
    numbers = read_plain(texts, ".") if kind == "continuous" else None
    return texts if numbers is None else numbers
