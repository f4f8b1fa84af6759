"""A sheet of any spreadsheet format, and its Markdown."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from hub.connectors.convert import markdown, remarks
from hub.connectors.convert.result import ConversionError, Converted, finish
from hub.connectors.convert.unseen import LeftOut
from hub.safety.escaping import escape_inline, escape_line_starts

# A table this empty would be nearly all bars, so its cells are listed by address instead.
_SPARSE_SHARE = 0.02
_SMALL_TABLE = 20_000
_MOST_TITLES = 5


class Area(NamedTuple):
    """Rows and columns count from 1, and both ends are inside."""

    top: int
    left: int
    bottom: int
    right: int

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right


@dataclass
class Sheet:
    name: str
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    """Markdown by row and column. Empty cells take no room, however far off the last one is."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[Area] = field(default_factory=list)
    comments: list[tuple[int, int, str, str]] = field(default_factory=list)
    """Row, column, author and text."""
    extras: list[str] = field(default_factory=list)
    """Text boxes, charts, and the printed header and footer."""
    pictures: list[str] = field(default_factory=list)

    def shows(self, row: int, column: int) -> bool:
        return row not in self.hidden_rows and column not in self.hidden_columns


def address(row: int, column: int) -> str:
    letters = ""
    while column:
        column, rest = divmod(column - 1, 26)
        letters = chr(65 + rest) + letters
    return f"{letters}{row}"


def printed_margin(kind: str, text: str) -> str:
    """A "Header" or "Footer", unless its fields are all that it says."""
    text = " ".join(text.split())
    is_page_number = text.lower().strip(" -/") in ("", "page", "page of")
    return "" if is_page_number else f"{kind}: {escape_inline(text)}"


class Workbook:
    """Collects sheets as Markdown, so that only one sheet's cells are held at a time."""

    def __init__(self) -> None:
        self.left_out = LeftOut()
        self.warnings: list[str] = []
        self._blocks: list[str] = []
        self._has_text = self._has_pictures = False

    def add(self, sheet: Sheet) -> None:
        _spread_merged(sheet)
        self._drop_hidden(sheet)
        blocks = [*_cells(sheet.rows), *sheet.extras]
        blocks += [
            remarks.comment(author, text, on=address(row, column))
            for row, column, author, text in sheet.comments
            if sheet.shows(row, column)
        ]
        self._has_text |= any(blocks)
        self._has_pictures |= bool(sheet.pictures)
        self._blocks += [remarks.place("Sheet", sheet.name), *blocks, *sheet.pictures]

    def _drop_hidden(self, sheet: Sheet) -> None:
        dropped = [sheet.rows.pop(row, None) for row in sheet.hidden_rows]
        self.left_out["hidden row"] += sum(map(bool, dropped))
        columns: set[int] = set()
        for cells in sheet.rows.values() if sheet.hidden_columns else ():
            for column in sheet.hidden_columns.intersection(cells):
                del cells[column]
                columns.add(column)
        self.left_out["hidden column"] += len(columns)

    def finish(self) -> Converted:
        if not self._has_text:
            raise remarks.nothing_to_read(has_pictures=self._has_pictures)
        return finish(markdown.join_blocks(self._blocks), self.left_out.warnings() + self.warnings)


def _spread_merged(sheet: Sheet) -> None:
    """Shows a merged cell in each row that it covers, and drops the values that lie under it."""
    numbers = sorted(sheet.rows) if sheet.merged else []
    for area in sheet.merged:
        text = sheet.rows.get(area.top, {}).get(area.left, "")
        columns = range(area.left, area.right + 1)
        shown = next((c for c in columns if c not in sheet.hidden_columns), area.left)
        for number in numbers[bisect_left(numbers, area.top) : bisect_right(numbers, area.bottom)]:
            cells = sheet.rows[number]
            for column in columns if len(columns) < len(cells) else [*cells]:
                if column in columns:
                    cells.pop(column, None)
            if text and (
                number == area.top or (cells and len(text) <= markdown.MAX_REPEATED_CHARS)
            ):
                cells[shown] = text


def _cells(by_number: dict[int, dict[int, str]]) -> list[str]:
    numbers = [number for number in sorted(by_number) if by_number[number]]
    rows = [by_number[number] for number in numbers]
    # Lone cells above a wider row are titles, and must not pass for the table's header.
    first = next((n for n, row in enumerate(rows[: _MOST_TITLES + 1]) if len(row) > 1), 0)
    titles = [escape_line_starts(text) for row in rows[:first] for text in row.values()]
    rows = rows[first:]
    columns = sorted(set().union(*rows))
    size = len(rows) * len(columns)
    if size > _SMALL_TABLE and sum(map(len, rows)) < size * _SPARSE_SHARE:
        listed = [
            [address(number, column), row[column]]
            for number, row in zip(numbers[first:], rows, strict=True)
            for column in sorted(row)
        ]
        return [*titles, markdown.table([["Cell", "Value"], *listed])]
    blank = dict.fromkeys(columns, "")
    return [*titles, markdown.table(list((blank | row).values()) for row in rows)]


def check_cell_count(count: int) -> None:
    if count > markdown.MAX_TABLE_CELLS:
        raise ConversionError(
            f"A sheet has more than the limit of {markdown.MAX_TABLE_CELLS:,} cells. Split it up."
        )
