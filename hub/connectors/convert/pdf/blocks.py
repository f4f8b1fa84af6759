"""Writes a page's fragments as Markdown blocks, in reading order."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from hub.connectors.convert import markdown
from hub.connectors.convert.pdf.code import split_off_code
from hub.connectors.convert.pdf.columns import regions
from hub.connectors.convert.pdf.geometry import Rules
from hub.connectors.convert.pdf.grids import gather_boxed_tables, lift_turned_headings
from hub.connectors.convert.pdf.rows import BULLETS, Row, into_rows
from hub.connectors.convert.pdf.tables import stretches
from hub.connectors.convert.pdf.words import SLANTED, Layer
from hub.safety.escaping import escape, escape_inline

HEADING_SIZE = 1.22
"""How much taller than the page's usual line a heading is."""


def page_blocks(layers: dict[int, Layer]) -> Iterator[str]:
    """Text that runs in the page's main direction comes first."""
    sizes = {turn: sum(len(f.text) for f in layer.fragments) for turn, layer in layers.items()}
    for turn in sorted(layers.keys() - {SLANTED}, key=lambda turn: (-sizes[turn], turn)):
        if layers[turn].fragments:
            gather_boxed_tables(layers, turn)
            lift_turned_headings(layers, turn)
            yield from _blocks(layers.pop(turn))
    if SLANTED in layers:
        yield escape(" ".join(each.text for each in layers[SLANTED].fragments))


def _blocks(layer: Layer) -> Iterator[str]:
    fragments, rules = layer
    heights: Counter[int] = Counter()
    for fragment in fragments:
        heights[round(fragment.height)] += len(fragment.table or fragment.text)
    usual_height = heights.most_common(1)[0][0]
    for region in regions(into_rows(fragments, rules), rules):
        for is_boxed, group in groupby(region, lambda row: any(each.table for each in row)):
            if is_boxed:
                yield from (f.table or escape(f.text) for row in group for f in row)
            else:
                for rows, code in split_off_code(list(group)):
                    yield from [code] if code else _tables_and_prose(rows, rules, usual_height)


def _tables_and_prose(rows: list[Row], rules: Rules, usual_height: int) -> Iterator[str]:
    for stretch, grid in stretches(rows, rules):
        if grid:
            yield markdown.table([list(map(escape_inline, row)) for row in grid])
        else:
            yield from (_prose(lines, usual_height) for lines in _paragraphs(stretch))


def _paragraphs(rows: list[Row]) -> Iterator[list[Row]]:
    """Parts lines where the space between them grows, or the type changes size."""
    gaps = [below[0].top - above[0].bottom for above, below in pairwise(rows)]
    usual_gap = sorted(gaps)[len(gaps) // 3] if len(gaps) > 3 else 0
    start = 0
    for index, gap in enumerate(gaps, 1):
        smaller, larger = sorted((rows[index - 1][0].height, rows[index][0].height))
        runs_on = rows[index][0].text[0].islower() and gap < smaller
        is_apart = gap > min(usual_gap + 0.35 * smaller, 1.5 * smaller) and not runs_on
        if is_apart or larger > smaller * HEADING_SIZE:
            yield rows[start:index]
            start = index
    yield rows[start:]


def _prose(rows: list[Row], usual_height: int) -> str:
    text = "\n".join([" ".join([fragment.text for fragment in row]) for row in rows])
    is_title = len(rows) < 4 and 2 < len(text) < 160 and text[0] not in BULLETS
    if is_title and min(f.height for row in rows for f in row) > usual_height * HEADING_SIZE:
        return markdown.heading(3, escape_inline(text))
    return escape(text)
