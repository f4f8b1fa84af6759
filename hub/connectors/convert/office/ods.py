"""OpenDocument spreadsheets. Their cells already hold the text that the sheet shows."""

import re
from collections.abc import Iterator

from lxml import etree

from hub.connectors.convert import markdown, remarks
from hub.connectors.convert.office.odf_styles import (
    CELL,
    DRAW,
    HREF,
    OFFICE,
    PARAGRAPHS,
    STYLE,
    SVG,
    TABLE,
    TEXT,
    Styles,
    line_text,
    plain_text,
    remove_unseen,
)
from hub.connectors.convert.office.package import Element, attribute
from hub.connectors.convert.office.sheets import (
    Area,
    Sheet,
    Workbook,
    check_cell_count,
    printed_margin,
)
from hub.connectors.convert.result import Converted
from hub.safety.escaping import escape, escape_inline

_LAST_COLUMN = 16_384
_FIELDS = [TEXT + name for name in ("sheet-name", "page-number", "page-count", "date", "time")]
_SHOWS_TIME = re.compile(r"\d:\d\d(:\d\d)?")


def convert_ods(body: Element, shared: Element, styles: Styles) -> Converted:
    workbook = Workbook()
    remove_unseen(body, styles, workbook.left_out)
    for table in body.iterchildren(f"{TABLE}table"):
        if styles.of(table).get(f"{TABLE}display") == "false":
            workbook.left_out["hidden sheet"] += 1
        else:
            sheet = _sheet(table)
            sheet.extras += _printed_margins(table, shared, styles)
            workbook.add(sheet)
    return workbook.finish()


def _printed_margins(table: Element, shared: Element, styles: Styles) -> Iterator[str]:
    lineage = styles.lineage("table", table.get(f"{TABLE}style-name"))
    names = {style.get(f"{STYLE}master-page-name") for style in lineage}
    for page in shared.iterfind(f"*/{STYLE}master-page"):
        for margin in page.iterchildren(f"{STYLE}header", f"{STYLE}footer"):
            if page.get(f"{STYLE}name") in names and margin.get(f"{STYLE}display") != "false":
                etree.strip_elements(margin, *_FIELDS, with_tail=False)
                yield printed_margin(margin.tag.removeprefix(STYLE).title(), plain_text(margin))


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{TABLE}number-{name}") or 1)


def _is_hidden(line: Element) -> bool:
    return line.get(f"{TABLE}visibility", "visible") != "visible"


def _sheet(table: Element) -> Sheet:
    sheet = Sheet(table.get(f"{TABLE}name", ""))
    column = 1
    for each in table.iter(f"{TABLE}table-column"):
        end = min(column + _count(each, "columns-repeated"), _LAST_COLUMN + 1)
        if _is_hidden(each):
            sheet.hidden_columns.update(range(column, end))
        column = end
    for shapes in table.iterchildren(f"{TABLE}shapes"):
        for shape in shapes:
            _add_shape(sheet, shape)
    number, count = 1, 0
    for row in table.iter(f"{TABLE}table-row"):
        repeats = _count(row, "rows-repeated")
        if _is_hidden(row):
            sheet.hidden_rows.add(number)
        if cells := _cells(sheet, row, number):
            count += len(cells) * repeats
            check_cell_count(count)
            sheet.rows |= {n: dict(cells) for n in range(number, number + repeats)}
            if _is_hidden(row):
                sheet.hidden_rows.update(range(number, number + repeats))
        number += repeats
    return sheet


def _cells(sheet: Sheet, row: Element, number: int) -> dict[int, str]:
    cells: dict[int, str] = {}
    column = 1
    for cell in row:
        end = min(column + _count(cell, "columns-repeated"), _LAST_COLUMN + 1)
        if cell.tag == CELL and (len(cell) or cell.get(f"{OFFICE}value-type")):
            if text := _shown(cell):
                cells |= dict.fromkeys(range(column, end), text)
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down > 1:
                sheet.merged.append(Area(number, column, number + down - 1, column + across - 1))
            for child in cell:
                if child.tag == f"{OFFICE}annotation":
                    author = child.findtext("{*}creator") or ""
                    sheet.comments.append((number, column, author, plain_text(child)))
                elif child.tag.startswith(DRAW) and sheet.shows(number, column):
                    _add_shape(sheet, child)
        column = end
    return cells


def _shown(cell: Element) -> str:
    paragraphs = list(cell.iterchildren(*PARAGRAPHS))
    text = "\n".join(map(line_text, paragraphs)).strip()
    if not paragraphs:  # Some programs store only the value.
        text = next((str(v) for name, v in cell.items() if str(name).endswith("value")), "")
    if text and (moment := cell.get(f"{OFFICE}date-value")):
        day, _, time = moment.partition("T")
        shown = _SHOWS_TIME.search(text)
        return f"{day} {time[: 8 if shown[1] else 5] or '00:00'}" if shown else day
    links = (link.get(HREF, "") for each in paragraphs for link in each.iter(f"{TEXT}a"))
    text = escape_inline(text)
    for index, address in enumerate(filter(None, links)):
        text = f"{text} {markdown.link('', address)}" if index else markdown.link(text, address)
    return text


def picture(frame: Element) -> str:
    name = (attribute(frame, f"{DRAW}image", HREF) or "").rpartition("/")[2]
    return remarks.picture(
        name, frame.findtext(f"{SVG}desc") or frame.findtext(f"{SVG}title") or ""
    )


def _add_shape(sheet: Sheet, shape: Element) -> None:
    if shape.find(f"{DRAW}image") is not None:
        sheet.pictures.append(picture(shape))
    sheet.extras.append(escape(plain_text(shape)))
