"""Which row of a sheet holds its headings."""

from itertools import islice
from statistics import median_low
from typing import NamedTuple

from hub.connectors.spreadsheets.reading import ROWS_ABOVE_HEADER, Rows
from hub.connectors.spreadsheets.vocabulary import HEADINGS, plain
from hub.protocol.transfer import ImportOptions

_KNOWN = {name for names in HEADINGS.values() for name in names}


class Header(NamedTuple):
    row: int
    names_a_title: bool
    is_guessed: bool
    """Nothing in it is a heading that hub knows, so only its width speaks for it."""


def find_header(rows: Rows, options: ImportOptions) -> Header:
    chosen = options.columns.get("title")
    titles = {plain(chosen)} if chosen else set(HEADINGS["title"])
    top = {n: {plain(c) for c in row} - {""} for n, row in islice(rows.items(), ROWS_ABOVE_HEADER)}
    widths = [len(names) for names in top.values()]
    widest, usual = max(widths), median_low(widths[1:] or widths)

    def likeness(number: int) -> tuple[bool, int, int]:
        names = top[number]
        # A lone "Summary" may be the sheet's own title, unless most rows are as narrow.
        is_wide = 2 * len(names) > (usual if names & titles else widest)
        is_likely = is_wide or len(names & _KNOWN) > 1 or names == {"title"}
        return is_likely, len(names & (_KNOWN | titles)), len(names) if names & titles else 0

    number = max(top, key=likeness)
    return Header(number, bool(top[number] & titles), not top[number] & _KNOWN)
