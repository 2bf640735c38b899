"""Deciding whether a column of text holds numbers, dates or categories."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.description import ColumnNote
from foldwise.ingest.notes import Note, counted
from foldwise.ingest.source import Source
from foldwise.ingest.table import Series, Table, count_rows, is_text
from foldwise.ingest.typing import dates, measurements, numbers
from foldwise.ingest.typing.categories import as_category, declared_category, infer_category
from foldwise.ingest.typing.cells import Cells
from foldwise.ingest.typing.gap_codes import settle_gap_codes
from foldwise.ingest.typing.numbering import is_numbering
from foldwise.refusal import listing

_MOST_STRAYS = 0.05
_FEW_VALUES = 20
_FEW_UNITS = 3
_OPEN_ENDED = r"^([<>]=? ?\d+|\d+ ?\+)$"
_CORRECT_THEM = "correct or empty those cells, and upload the file again."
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
            values = _Typing(table[position], source, mark).typed_values(plain)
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
    def note(self) -> Note:
        return partial(self.source.notes.about, self.name)

    def typed_values(self, plain: pa.ChunkedArray | None) -> pa.ChunkedArray:
        """`plain` has the numbers, if the quick way could read them."""
        values = self._read() if plain is None else plain
        is_float = pa.types.is_floating(values.type)
        if is_float and is_text(self.series.values) and not self.source.options.as_written:
            texts = self.series.values
            if plain is None:
                cells = Cells.of(texts).without_gap_words()
                texts = cells.spread(cells.texts)
            if is_numbering(self.name, texts, self.note):
                return texts
        if (is_float or pa.types.is_integer(values.type)) and not self.series.is_target:
            return settle_gap_codes(self.name, values, self.source)
        return values

    def _read(self) -> pa.ChunkedArray:
        values = self.series.values
        if is_text(values):
            return self._infer(Cells.of(values))
        if pa.types.is_dictionary(values.type):
            return declared_category(values)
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
        labels = replace(cells, texts=numbers.as_labels(cells.texts))
        return infer_category(labels, self.note, self.source.options.as_written)

    def _as_numbers(self, cells: Cells) -> pa.ChunkedArray | None:
        plain = numbers.read_plain(pa.chunked_array([cells.texts]), self.file_mark)
        if plain is not None:
            return cells.spread(plain)
        # These hold only if the column turns out to be numbers.
        remarks: list[ColumnNote] = []

        def hold(remark: str, is_doubt: bool = False) -> None:
            remarks.append(ColumnNote(text=remark, is_doubt=is_doubt))

        texts = self._undress(cells, hold)
        respelled = numbers.respell(texts, ".")
        if not _are_mostly(cells, respelled):
            self._note_category(cells, respelled, "numbers")
            return None
        mark = self.source.options.decimal or numbers.choose_mark(texts, self.file_mark, self.series)
        values = numbers.read_exact(respelled if mark == "." else numbers.respell(texts, mark))
        if values is None:
            self.note("kept as text, because its integers are too long to be exact as numbers.")
            return None
        if self.file_mark != "," and pc.any(pc.match_substring(texts, ",")).as_py():
            proven = numbers.proven_marks(texts)
            role = "the decimal mark" if mark == "," or "," in proven else "a thousands separator"
            is_guess = self.file_mark is None and len(proven) != 1
            hold(
                f'the comma was read as {role}. If that is wrong, upload with "decimal=," or "decimal=.".',
                is_guess,
            )
        for remark in remarks:
            self.note(remark.text, remark.is_doubt)
        self._note_strays(cells, respelled, "number")
        return cells.spread(values)

    def _undress(self, cells: Cells, note: Note) -> pa.Array:
        # A declared target's labels, such as "<5" and "5 mg", are its classes.
        if self.source.options.as_written or self.series.is_target:
            return numbers.undress(cells, note)
        unqualified = replace(cells, texts=measurements.without_qualifiers(cells.texts, note))
        return measurements.without_unit(numbers.undress(unqualified, note), note)

    def _as_dates(self, cells: Cells) -> pa.ChunkedArray | None:
        moments = pc.if_else(dates.look_like_dates(cells.texts), cells.texts, None)
        if _are_mostly(cells, moments):
            moments = dates.read_dates(moments, self.name, self.source.options.day_first, self.note)
        if not _are_mostly(cells, moments):
            self._note_category(cells, moments, "dates")
            return None
        self._note_strays(cells, moments, "date")
        return dates.settle_dates(cells.spread(moments), self.name)

    def _note_category(self, cells: Cells, read: pa.Array, kind: str) -> None:
        """Says why a column with many numbers or dates is a category."""
        units = measurements.find_units(cells.texts) if kind == "numbers" else []
        if 0 < len(units) <= _FEW_UNITS and measurements.are_quantities(cells.texts):
            self.note(
                f"read as a category, because numbers are followed by {listing(units)}. "
                "If they are measurements, write them in one unit and upload the file again.",
                is_doubt=True,
            )
            return
        is_stray = _strays(cells, read)
        strays = cells.texts.filter(is_stray)
        is_minority = 2 * cells.count(is_stray) <= cells.count(cells.texts.is_valid())
        # Many different words are codes, as ticket numbers are, and 0, 1, 2, 3+ is a scale.
        are_few = len(strays) <= _FEW_VALUES
        distinct = pc.count_distinct(read).as_py()
        is_scale = (
            distinct <= measurements.MOST_STEPS
            and not pc.match_substring_regex(strays, _OPEN_ENDED).false_count
        )
        if is_minority or (are_few and distinct > _FEW_VALUES):
            seen = f"read as a category, because beside {kind} it holds {_list(cells, is_stray)}."
            is_doubt = are_few and not is_scale
            self.note(f"{seen} If it should be {kind}, {_CORRECT_THEM}" if is_doubt else seen, is_doubt)

    def _note_strays(self, cells: Cells, read: pa.Array, kind: str) -> None:
        is_stray = _strays(cells, read)
        if strays := cells.count(is_stray):
            self.note(
                f"{counted(strays, 'cell')} with no {kind} became missing: {_list(cells, is_stray)}. "
                f"To settle it, {_CORRECT_THEM}",
                is_doubt=True,
            )


def _are_mostly(cells: Cells, read: pa.Array) -> bool:
    """Whether the texts that could not be read are few enough to be slips rather than categories."""
    if read.null_count == len(read):
        return False
    strays, filled = cells.count(_strays(cells, read)), cells.count(cells.texts.is_valid())
    return not strays or (strays <= _MOST_STRAYS * filled and pc.count_distinct(read).as_py() > _FEW_VALUES)


def _strays(cells: Cells, read: pa.Array) -> pa.Array:
    return pc.and_(cells.texts.is_valid(), read.is_null())


def _list(cells: Cells, chosen: pa.Array) -> str:
    return listing(cells.texts.filter(chosen).unique().to_pylist())
