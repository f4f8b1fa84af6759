"""Which row of a sheet holds its headings."""

from itertools import islice
from typing import NamedTuple

from hub.connectors.spreadsheets.reading import ROWS_ABOVE_HEADER, Rows
from hub.connectors.spreadsheets.vocabulary import HEADINGS, plain
from hub.protocol.transfer import ImportOptions

_KNOWN = {name for names in HEADINGS.values() for name in names}


class Header(NamedTuple):
    row: int
    names_a_title: bool
    rival: str | None = None
    """A lone "Task" or the like above it, which may as well head a list as name the sheet."""


def find_header(rows: Rows, options: ImportOptions) -> Header:
    chosen = options.columns.get("title")
    titles = {plain(chosen)} if chosen else set(HEADINGS["title"])
    top = {n: {plain(c) for c in row} - {""} for n, row in islice(rows.items(), ROWS_ABOVE_HEADER)}
    widest = max(map(len, top.values()))

    def likeness(number: int) -> tuple[bool, int, bool]:
        names = top[number]
        is_wide = 2 * len(names) > widest or len(names & _KNOWN) > 1
        return is_wide, len(names & (_KNOWN | titles)), bool(names & titles)

    best = max(top, key=likeness)
    lone = next((n for n, names in top.items() if n < best and names and names <= titles), None)
    if lone is None or top[best] & titles:
        return Header(best, bool(top[best] & titles))
    below = [len(names) > 1 for number, names in top.items() if number > lone]
    if chosen or _is_a_list(below, under_title=top[lone] == {"title"}):
        return Header(lone, True)
    return Header(best, False, next(filter(str.strip, rows[lone])).strip())


def _is_a_list(wide: list[bool], *, under_title: bool) -> bool:
    """Whether the wider rows are a few with a note beside them, and not the start of a table."""
    first = wide.index(True)
    could_be_headings = any(wide[first + 1 : first + 2]) or (first == 0 and not under_title)
    return 2 * sum(wide) < len(wide) and not could_be_headings
