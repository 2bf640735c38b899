"""Workbooks: .xlsx and .xls."""

from collections.abc import Iterator, Sequence
from functools import partial

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from foldwise.datasets.readers.grid import read_grid
from foldwise.datasets.readers.layout import SAMPLED_ROWS
from foldwise.datasets.source import Source, refusing_damage
from foldwise.datasets.table import Table
from foldwise.refusal import Refusal, listing, quote, suggest


def read(source: Source) -> Table:
    with refusing_damage("workbook"):
        sheet = _choose_sheet(_open(source), source)
    if not sheet.height:
        return []
    source.check_expansion(max(0, sheet.height - SAMPLED_ROWS), sheet.width)
    return read_grid(_rows(sheet), source)


def _open(source: Source) -> CalamineWorkbook:
    try:
        with source.path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise Refusal("The workbook has a password. Save it without one.") from error


def _choose_sheet(workbook: CalamineWorkbook, source: Source) -> CalamineSheet:
    names, asked = workbook.sheet_names, source.options.sheet
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if asked is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if asked not in names and asked not in by_number:
            raise Refusal(f"The workbook has no sheet {quote(asked)}. {suggest(asked, names)}")
        return load(asked if asked in names else by_number[asked])
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    largest = max(map(load, visible or names), key=lambda sheet: sheet.height * sheet.width)
    if others := [name for name in names if name != largest.name]:
        source.notes.add(
            f"Read the largest sheet, {quote(largest.name)}, and not {listing(others)}. Choose with sheet=."
        )
    return largest


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    with refusing_damage("workbook"):
        yield from sheet.iter_rows()
