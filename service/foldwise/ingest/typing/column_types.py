"""Deciding whether a column of text holds numbers, dates or categories."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.description import ColumnNote
from foldwise.ingest.notes import TOO_LONG, AddNote, counted
from foldwise.ingest.table import Series, Table, count_rows, is_text
from foldwise.ingest.typing import dates, measurements, numbers
from foldwise.ingest.typing.categories import as_category, clean_declared_category, infer_category
from foldwise.ingest.typing.cells import DistinctTexts
from foldwise.ingest.typing.gap_codes import replace_gap_codes
from foldwise.ingest.typing.numbering import is_numbering
from foldwise.ingest.upload import Upload
from foldwise.refusal import listing

_MOST_UNREADABLE = 0.05
_FEW_VALUES = 20
_FEW_UNITS = 3
_OPEN_ENDED = r"^([<>]=? ?\d+|\d+ ?\+)$"
_CORRECT_THEM = "correct or empty those cells, and upload the file again."
_THREADS = 2
_ROWS_WORTH_A_THREAD = 20_000


def assign_types(table: Table, upload: Upload) -> Table:
    mark = upload.options.decimal or numbers.detect_decimal_mark(table)
    if mark == ",":
        upload.notes.add("The comma is the decimal mark. The option decimal overrides this.")

    def try_plain(position: int) -> pa.ChunkedArray | None:
        values = table[position].values
        plain = numbers.read_plain(values, mark) if is_text(values) else None
        return None if plain is None or numbers.are_codes(values, plain) else plain

    with ThreadPoolExecutor(_THREADS) as threads:
        map_columns = threads.map if count_rows(table) >= _ROWS_WORTH_A_THREAD else map
        # Each column is replaced in turn, so that text and numbers are never both held whole.
        for position, plain in enumerate(map_columns(try_plain, range(len(table)))):
            values = _ColumnTyper(table[position], upload, mark).convert(plain)
            table[position] = replace(table[position], values=values)
    return table


@dataclass(frozen=True)
class _ColumnTyper:
    series: Series
    upload: Upload
    file_mark: str | None

    @property
    def name(self) -> str:
        return str(self.series.name)

    @property
    def note(self) -> AddNote:
        return partial(self.upload.notes.about, self.name)

    def convert(self, plain: pa.ChunkedArray | None) -> pa.ChunkedArray:
        """The column as numbers, dates or labels. `plain` has its numbers, if `read_plain` gave any."""
        values = self._read() if plain is None else plain
        is_float = pa.types.is_floating(values.type)
        if is_float and is_text(self.series.values) and not self.upload.options.as_written:
            texts = self.series.values
            if plain is None:
                cells = DistinctTexts.from_cells(texts).without_gap_words()
                texts = cells.expand(cells.texts)
            if is_numbering(self.name, texts, self.note):
                return texts
        if (is_float or pa.types.is_integer(values.type)) and not self.series.is_target:
            return replace_gap_codes(self.name, values, self.upload)
        return values

    def _read(self) -> pa.ChunkedArray:
        values = self.series.values
        if is_text(values):
            return self._infer(DistinctTexts.from_cells(values))
        if pa.types.is_dictionary(values.type):
            return clean_declared_category(values)
        if pa.types.is_temporal(values.type):
            return dates.normalize_dates(values, self.name)
        return numbers.normalize_numbers(values)

    def _infer(self, cells: DistinctTexts) -> pa.ChunkedArray:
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
        labels = replace(cells, texts=numbers.restore_labels(cells.texts))
        return infer_category(labels, self.note, self.upload.options.as_written)

    def _as_numbers(self, cells: DistinctTexts) -> pa.ChunkedArray | None:
        plain = numbers.read_plain(pa.chunked_array([cells.texts]), self.file_mark)
        if plain is not None:
            return cells.expand(plain)
        # These notes apply only if the column turns out to be numbers.
        pending: list[ColumnNote] = []

        def hold_note(text: str, is_doubt: bool = False) -> None:
            pending.append(ColumnNote(text=text, is_doubt=is_doubt))

        texts = self._strip_to_numbers(cells, hold_note)
        standardized = numbers.standardize(texts, ".")
        if not _are_mostly_read(cells, standardized):
            self._note_category(cells, standardized, "numbers")
            return None
        mark = self.upload.options.decimal or numbers.choose_decimal_mark(texts, self.file_mark, self.series)
        values = numbers.read_exact(standardized if mark == "." else numbers.standardize(texts, mark))
        if values is None:
            self.note(TOO_LONG)
            return None
        if self.file_mark != "," and pc.any(pc.match_substring(texts, ",")).as_py():
            proven = numbers.find_proven_marks(texts)
            role = "the decimal mark" if mark == "," or "," in proven else "a thousands separator"
            is_guess = self.file_mark is None and len(proven) != 1
            hold_note(
                f'the comma was read as {role}. If that is wrong, upload with "decimal=," or "decimal=.".',
                is_guess,
            )
        for held in pending:
            self.note(held.text, held.is_doubt)
        self._note_unreadable(cells, standardized, "number")
        return cells.expand(values)

    def _strip_to_numbers(self, cells: DistinctTexts, note: AddNote) -> pa.Array:
        # A declared target's labels, such as "<5" and "5 mg", are its classes.
        if self.upload.options.as_written or self.series.is_target:
            return numbers.strip_formatting(cells, note)
        unqualified = replace(cells, texts=measurements.strip_qualifiers(cells.texts, note))
        return measurements.strip_unit(numbers.strip_formatting(unqualified, note), note)

    def _as_dates(self, cells: DistinctTexts) -> pa.ChunkedArray | None:
        timestamps = pc.if_else(dates.look_like_dates(cells.texts), cells.texts, None)
        if _are_mostly_read(cells, timestamps):
            timestamps = dates.read_dates(timestamps, self.name, self.upload.options.day_first, self.note)
        if not _are_mostly_read(cells, timestamps):
            self._note_category(cells, timestamps, "dates")
            return None
        self._note_unreadable(cells, timestamps, "date")
        return dates.normalize_dates(cells.expand(timestamps), self.name)

    def _note_category(self, cells: DistinctTexts, parsed: pa.Array, kind: str) -> None:
        """Says why a column with many numbers or dates is a category."""
        units = measurements.find_units(cells.texts) if kind == "numbers" else []
        if 0 < len(units) <= _FEW_UNITS and measurements.are_quantities(cells.texts):
            self.note(
                f"read as a category, because numbers are followed by {listing(units)}. "
                "If they are measurements, write them in one unit and upload the file again.",
                is_doubt=True,
            )
            return
        is_unreadable = _find_unreadable(cells, parsed)
        unreadable = cells.texts.filter(is_unreadable)
        is_minority = 2 * cells.count(is_unreadable) <= cells.count(cells.texts.is_valid())
        # Many different words are codes, as ticket numbers are, and 0, 1, 2, 3+ is a scale.
        are_few = len(unreadable) <= _FEW_VALUES
        distinct = pc.count_distinct(parsed).as_py()
        is_scale = (
            distinct <= measurements.MOST_LEVELS
            and not pc.match_substring_regex(unreadable, _OPEN_ENDED).false_count
        )
        if is_minority or (are_few and distinct > _FEW_VALUES):
            seen = f"read as a category, because beside {kind} it holds {_list_texts(cells, is_unreadable)}."
            is_doubt = are_few and not is_scale
            self.note(f"{seen} If it should be {kind}, {_CORRECT_THEM}" if is_doubt else seen, is_doubt)

    def _note_unreadable(self, cells: DistinctTexts, parsed: pa.Array, kind: str) -> None:
        is_unreadable = _find_unreadable(cells, parsed)
        if unreadable := cells.count(is_unreadable):
            self.note(
                f"{counted(unreadable, 'cell')} with no {kind} became missing: {_list_texts(cells, is_unreadable)}. "
                f"To settle it, {_CORRECT_THEM}",
                is_doubt=True,
            )


def _are_mostly_read(cells: DistinctTexts, parsed: pa.Array) -> bool:
    """Whether the texts that could not be read are few enough to be typos rather than categories."""
    if parsed.null_count == len(parsed):
        return False
    unreadable, filled = cells.count(_find_unreadable(cells, parsed)), cells.count(cells.texts.is_valid())
    return not unreadable or (
        unreadable <= _MOST_UNREADABLE * filled and pc.count_distinct(parsed).as_py() > _FEW_VALUES
    )


def _find_unreadable(cells: DistinctTexts, parsed: pa.Array) -> pa.Array:
    return pc.and_(cells.texts.is_valid(), parsed.is_null())


def _list_texts(cells: DistinctTexts, chosen: pa.Array) -> str:
    return listing(cells.texts.filter(chosen).unique().to_pylist())
