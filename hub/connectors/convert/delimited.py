"""CSV and its relatives, as spreadsheets and people save them. Values stay exactly as written."""

import csv
import io
import re
from collections import Counter
from itertools import chain, islice, takewhile

from hub.connectors.convert import markdown as md
from hub.connectors.convert.encodings import decode
from hub.connectors.convert.result import ConversionError, Converted, finish
from hub.safety.escaping import escape, escape_inline

# On a tie the first wins: a comma is the likeliest of these to be part of a value, as in 12,50.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 500_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\1*\r?\n', re.IGNORECASE)
_END = "\0"
_NEVER_TYPED = "\x1f"

csv.field_size_limit(2**31 - 1)


def read_delimited(
    data: bytes, *, one_column: bool = False
) -> tuple[dict[int, list[str]], list[str]]:
    """The rows that hold something, by the number that a spreadsheet shows, and warnings."""
    text, warnings = decode(data)
    text = text.replace(_END, "")
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    elif one_column:
        separator = _NEVER_TYPED
    else:
        separator = max(_SEPARATORS, key=lambda option: _fit(text[:_SAMPLE_CHARS], option))
    return _read_rows(text, separator), warnings


def csv_to_markdown(data: bytes) -> Converted:
    numbered, warnings = read_delimited(data)
    rows = list(numbered.values())
    titles = _count_titles(rows)
    blocks = [escape(" ".join(filter(None, row))) for row in rows[:titles]]
    table = md.table([escape_inline(value) for value in row] for row in rows[titles:])
    return finish(md.join_blocks([*blocks, table]), warnings)


def _fit(sample: str, separator: str) -> float:
    """How well a separator cuts the rows into equal numbers of fields, from 0 to 1."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [row for row in islice(reader, _SAMPLE_ROWS) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    # A wrong separator leaves the quotes around fields in their values.
    stray_quotes = sum(any(value.count('"') % 2 for value in row) for row in rows)
    split = widths.total() + max(widths.values())
    return (split - stray_quotes / 2) / (2 * len(rows))


def _read_rows(text: str, separator: str) -> dict[int, list[str]]:
    # The reader lets an unclosed quote swallow the rest. A last line of our own shows if one did.
    lines = chain(io.StringIO(text, newline=""), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: dict[int, list[str]] = {}
    line, cells = 1, 0
    for number, row in enumerate(reader, 1):
        if row == [_END]:
            return rows
        if row and row[-1].endswith(_END):
            break
        values = [value.strip() for value in row]
        if any(values):
            rows[number] = values
            cells += len(values)
            md.check_size(cells)
        line = reader.line_num + 1
    raise ConversionError(
        f"The row on line {line:,} opens a quotation mark that is never closed. The file is "
        'truncated, or that mark needs doubling ("").'
    )


def _count_titles(rows: list[list[str]]) -> int:
    """How many rows stand above the header: those of one value, or of at most half its fields."""
    sample = rows[:_SAMPLE_ROWS]
    widths = Counter(len(row) for row in sample if sum(map(bool, row)) > 1)
    if 2 * widths.total() < len(sample) or not widths:
        return 0
    width = max(widths, key=lambda fields: (widths[fields], fields))
    is_title = (row[0] and (not any(row[1:]) or 2 * len(row) <= width) for row in sample)
    return sum(1 for _ in takewhile(bool, is_title))
