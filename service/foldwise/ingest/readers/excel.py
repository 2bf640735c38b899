"""Workbooks: .xlsx and .xls."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetVisibleEnum,
)

from foldwise.ingest.readers import excel_trial
from foldwise.ingest.readers.excel_cells import (
    MergedRange,
    SheetRow,
    convert_to_seconds,
    fill_merged,
    find_time_columns,
)
from foldwise.ingest.readers.excel_strays import drop_stray_cells, read_xml_blocks
from foldwise.ingest.readers.grid import read_grid
from foldwise.ingest.readers.own_process import try_script
from foldwise.ingest.readers.sample import SAMPLED_ROWS
from foldwise.ingest.table import Table
from foldwise.ingest.upload import Upload, refuse_if_damaged
from foldwise.refusal import Refusal, listing, quote, suggest

_SHARED_TEXTS = re.compile(r".*sharedStrings.*\.xml", re.I)
_SHORTEST_CELL_XML = 20


def read(upload: Upload) -> Table:
    with refuse_if_damaged("workbook"):
        path = drop_stray_cells(upload)
        if _may_expand(upload):
            try_script(Path(excel_trial.__file__), path, upload, "workbook")
        sheet = _choose_sheet(_open(path), upload)
    if not sheet.height:
        return []
    upload.check_dense_size(max(0, sheet.height - SAMPLED_ROWS), sheet.width)
    rows = fill_merged(_read_rows(sheet), _read_merges(sheet))
    if time_columns := find_time_columns(partial(_read_rows, sheet)):
        upload.notes.add("Durations and times of day were read as seconds.")
        rows = convert_to_seconds(rows, time_columns)
    return read_grid(rows, upload)


def _may_expand(upload: Upload) -> bool:
    """Whether the library might take too much memory. It copies a shared text into each cell that has it."""
    if not upload.head.startswith(b"PK"):
        return True
    with zipfile.ZipFile(upload.path) as book:
        if "xl/workbook.xml" not in book.namelist():
            return True
        parts = filter(_SHARED_TEXTS.fullmatch, book.namelist())
        blocks = (block for part in parts for block in read_xml_blocks(book, part, b"si>"))
        longest = max((max(map(len, block.split(b"si>"))) for block in blocks), default=0)
        size = sum(part.file_size for part in book.infolist())
    return size + longest * (size // _SHORTEST_CELL_XML) > upload.most_expanded_bytes


def _open(path: Path) -> CalamineWorkbook:
    try:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise Refusal("The workbook has a password. Save it without one.") from error


def _choose_sheet(workbook: CalamineWorkbook, upload: Upload) -> CalamineSheet:
    names, asked = workbook.sheet_names, upload.options.sheet
    load = partial(_load_sheet, workbook)
    if asked is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if asked not in names and asked not in by_number:
            raise Refusal(f"The workbook has no sheet {quote(asked)}. {suggest(asked, names)}")
        return load(asked if asked in names else by_number[asked])
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    largest = max(map(load, visible or names), key=lambda sheet: sheet.height * sheet.width)
    if others := [name for name in names if name != largest.name]:
        upload.notes.add(
            f"Read the largest sheet, {quote(largest.name)}, and not {listing(others)}. Choose with sheet=."
        )
    return largest


def _load_sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _read_merges(sheet: CalamineSheet) -> list[MergedRange]:
    """The merged ranges, with columns counted as in `_read_rows`: from the first that is used."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []
    margin = sheet.start[1] if sheet.start else 0
    return [
        MergedRange(top, bottom, left - margin, min(right - margin, sheet.width - 1))
        for (top, left), (bottom, right) in ranges
        if 0 <= left - margin < sheet.width
    ]


def _read_rows(sheet: CalamineSheet) -> Iterator[SheetRow]:
    with refuse_if_damaged("workbook"):
        yield from sheet.iter_rows()
