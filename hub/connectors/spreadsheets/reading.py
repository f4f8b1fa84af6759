"""A file's bytes as sheets of text. It runs in a converter's worker."""

import io
from datetime import date, datetime
from typing import NamedTuple

from hub.connectors.convert.delimited import read_delimited
from hub.connectors.convert.formats import is_workbook
from hub.connectors.convert.office.number_formats import general
from hub.connectors.convert.result import ConversionError
from hub.connectors.spreadsheets.formulas import as_typed

MAX_ROWS = 20_000
MAX_COLUMNS = 5_000
ROWS_ABOVE_HEADER = 50

Rows = dict[int, list[str]]
"""The rows that hold something, by the number that a spreadsheet shows."""


class Book(NamedTuple):
    sheets: dict[str, Rows]
    warnings: list[str]


def read_book(data: bytes, *, one_column: bool = False) -> Book:
    if is_workbook(data):
        book = Book(_read_workbook(data), [])
    else:
        rows, warnings = read_delimited(data, one_column=one_column)
        rows = {number: [as_typed(cell) for cell in row] for number, row in rows.items()}
        book = Book({"": rows} if rows else {}, warnings)
    if not book.sheets:
        raise ConversionError("This file is empty.")
    return book


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ConversionError(
            f"One import takes at most {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns, and this has "
            f"{rows:,} of {columns:,}. Split it into several files."
        )


def _read_workbook(data: bytes) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for each in workbook.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(each.name, load_merged_cells=True)
                lines = sheet.to_python(skip_empty_area=False)
                # A cell that is merged downwards speaks for each of its rows.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for line in lines[top + 1 : bottom + 1]:
                        line[left : left + 1] = lines[top][left : left + 1]
                cells = ((n, [_text(c) for c in line]) for n, line in enumerate(lines, 1))
                if rows := {number: row for number, row in cells if any(map(str.strip, row))}:
                    sheets[each.name[:500]] = rows
    except CalamineError:
        raise ConversionError(
            "This is not a workbook that can be read: it is damaged, needs a password, or is "
            "another kind of document. Save a plain copy as .xlsx or .csv."
        ) from None
    return sheets


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\0", "")
    if isinstance(cell, float):
        return general(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return cell.isoformat() if isinstance(cell, date) else str(cell)
