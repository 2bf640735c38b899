"""Deciding whether a column of text holds numbers, dates or categories."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets import dates, numbers
from foldwise.datasets.categories import as_category, infer_category
from foldwise.datasets.cells import Cells
from foldwise.datasets.notes import counted
from foldwise.datasets.source import Source
from foldwise.datasets.table import Series, Table, count_rows, is_text
from foldwise.refusal import listing

_MOST_STRAYS = 0.05
_FEW_VALUES = 20
_THREADS = 2
_ROWS_WORTH_A_THREAD = 20_000


def assign_types(table: Table, source: Source) -> Table:
    mark = source.options.decimal or numbers.survey_mark(table)
    if mark == ",":
        source.notes.add("The comma is the decimal mark. The option decimal overrides this.")

    def try_plain(position: int) -> pa.ChunkedArray | None:
        values = table[position].values
        plain = numbers.read_plain(values, mark) if is_text(values) else None
        return None if plain is None or numbers.are_codes(values, plain) else plain

    with ThreadPoolExecutor(_THREADS) as threads:
        each = threads.map if count_rows(table) >= _ROWS_WORTH_A_THREAD else map
        # Each column is replaced in turn, so that text and numbers are never both held whole.
        for position, plain in enumerate(each(try_plain, range(len(table)))):
            values = _Typing(table[position], source, mark).typed_values() if plain is None else plain
            table[position] = replace(table[position], values=values)
    return table


@dataclass(frozen=True)
class _Typing:
    series: Series
    source: Source
    file_mark: str | None

    @property
    def name(self) -> str:
        return str(self.series.name)

    @property
    def note(self) -> Callable[[str], None]:
        return partial(self.source.notes.about, self.name)

    def typed_values(self) -> pa.ChunkedArray:
        values = self.series.values
        if is_text(values):
            return self._infer(Cells.of(values))
        if pa.types.is_dictionary(values.type):
            return as_category(Cells.of(values.cast(pa.string())))
        if pa.types.is_temporal(values.type):
            return dates.settle_dates(values, self.name)
        return numbers.settle_numbers(values)

    def _infer(self, cells: Cells) -> pa.ChunkedArray:
        present = cells.without_gap_words()
        if present.texts.null_count == len(present.texts):
            is_gaps_only = pc.count_distinct(cells.texts).as_py() <= 1
            return as_category(present if is_gaps_only else cells)
        if pc.match_substring_regex(present.starts, "[0-9０-９]").true_count:
            values = self._as_numbers(present)
            if values is not None and numbers.are_codes(pa.chunked_array([present.texts]), values):
                self.note("read as a category, to keep the zeros at the start of its codes.")
                return as_category(present)
            if values is not None or (values := self._as_dates(present)) is not None:
                return values
        return infer_category(replace(cells, texts=numbers.as_labels(cells.texts)), self.note)

    def _as_numbers(self, cells: Cells) -> pa.ChunkedArray | None:
        plain = numbers.read_plain(pa.chunked_array([cells.texts]), self.file_mark)
        if plain is not None:
            return cells.spread(plain)
        remarks: list[str] = []
        texts = numbers.undress(cells, remarks.append)
        respelled = numbers.respell(texts, ".")
        if not self._mostly(cells, respelled, "numbers"):
            self._note_unit(cells)
            return None
        mark = self.source.options.decimal or numbers.choose_mark(texts, self.file_mark, self.series)
        values = numbers.read_exact(respelled if mark == "." else numbers.respell(texts, mark))
        if values is None:
            self.note("kept as text, because its integers are too long to be exact as numbers.")
            return None
        if self.file_mark != "," and pc.any(pc.match_substring(texts, ",")).as_py():
            is_decimal = mark == "," or "," in numbers.proven_marks(texts)
            role = "the decimal mark" if is_decimal else "a thousands separator"
            remarks.append(f"the comma was read as {role}. The option decimal overrides this.")
        for remark in remarks:
            self.note(remark)
        self._note_strays(cells, respelled, "number")
        return cells.spread(values)

    def _as_dates(self, cells: Cells) -> pa.ChunkedArray | None:
        alike = pc.if_else(dates.look_like_dates(cells.texts), cells.texts, None)
        if not self._mostly(cells, alike, "dates"):
            return None
        moments = dates.read_dates(alike, self.name, self.source.options.day_first, self.note)
        if not self._mostly(cells, moments, "dates"):
            return None
        self._note_strays(cells, moments, "date")
        return dates.settle_dates(cells.spread(moments), self.name)

    def _mostly(self, cells: Cells, read: pa.Array, kind: str) -> bool:
        """Whether the texts that could not be read are few enough to be slips rather than categories."""
        if read.null_count == len(read):
            return False
        is_stray = _strays(cells, read)
        strays, filled = cells.count(is_stray), cells.count(cells.texts.is_valid())
        if not strays or (strays <= _MOST_STRAYS * filled and pc.count_distinct(read).as_py() > _FEW_VALUES):
            return True
        if 2 * strays <= filled:
            self.note(f"read as a category, because beside {kind} it holds {_list(cells, is_stray)}.")
        return False

    def _note_strays(self, cells: Cells, read: pa.Array, kind: str) -> None:
        is_stray = _strays(cells, read)
        if strays := cells.count(is_stray):
            self.note(f"{counted(strays, 'cell')} with no {kind} became missing: {_list(cells, is_stray)}.")

    def _note_unit(self, cells: Cells) -> None:
        parts = pc.extract_regex(cells.texts.drop_null(), r"^-?[\d.,]+ ?(?P<unit>[^\d\s.,]{1,8})$")
        if len(parts) > 2 and not parts.null_count and len(units := parts.field(0).unique()) == 1:
            self.note(f"read as a category, because each number is followed by {listing(units.to_pylist())}.")


def _strays(cells: Cells, read: pa.Array) -> pa.Array:
    return pc.and_(cells.texts.is_valid(), read.is_null())


def _list(cells: Cells, chosen: pa.Array) -> str:
    return listing(cells.texts.filter(chosen).unique().to_pylist())
