"""Excel workbooks. Sheets are streamed, so memory follows the cells that hold something."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cache

from hub.connectors.convert import markdown
from hub.connectors.convert.office import drawings
from hub.connectors.convert.office.package import (
    Element,
    Package,
    attribute,
    is_true,
    raise_after_figure,
    text_of,
)
from hub.connectors.convert.office.sheets import (
    Area,
    Sheet,
    Workbook,
    check_cell_count,
    printed_margin,
)
from hub.connectors.convert.office.xlsx_styles import PLAIN, CellStyle, Styles
from hub.connectors.convert.result import ConversionError, Converted
from hub.safety.escaping import escape, escape_inline

_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_CORNER = re.compile(r"\$?([A-Za-z]{0,3})\$?(\d*)")
_CHARACTER_CODE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_HYPERLINK = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.I)
_PRINT_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z&])')
_SHEET_TAGS = ("col", "row", "mergeCell", "hyperlink", "conditionalFormatting", "headerFooter")


def convert_xlsx(package: Package, part: str, root: Element) -> Converted:
    return _Reader(package, part, root).read()


@cache
def _column_number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters.upper())))


def _area(reference: str) -> Area:
    corners = [_CORNER.match(corner) for corner in reference.split(":")]
    first, last = corners[0], corners[-1]
    assert first and last  # The pattern matches even nothing.
    return Area(
        int(first[2] or 1),
        _column_number(first[1] or "A"),
        int(last[2] or _LAST_ROW),
        _column_number(last[1]) or _LAST_COLUMN,
    )


def _relationship_id(element: Element) -> str | None:
    """`r:id`, whose namespace differs in Strict files."""
    return next((str(value) for name, value in element.items() if str(name).endswith("}id")), None)


def _has_runs(item: Element) -> bool:
    return (len(item) > 0 and item[0].tag[-1] == "r") or len(item) > 1


def _decoded(text: str) -> str:
    if "_x" not in text:
        return text
    text = _CHARACTER_CODE.sub(lambda code: chr(int(code[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Reader:
    def __init__(self, package: Package, part: str, root: Element) -> None:
        self.package, self.part = package, part
        self.root = root
        self.ns = self.root.tag.removesuffix("workbook")
        self.workbook = Workbook()
        from_1904 = is_true(attribute(self.root, "{*}workbookPr", "date1904"))
        self.styles = Styles(package, part, from_1904=from_1904)
        self.strings: list[str] = []
        self.coloured_strings: dict[int, Element] = {}
        """Those whose runs have colours or sizes of their own, and so may differ by cell."""
        for strings in package.related(part, "sharedStrings")[:1]:
            for item in package.stream(strings, f"{self.ns}si"):
                if _has_runs(item):
                    self.coloured_strings[len(self.strings)] = deepcopy(item)
                    self.strings.append("")
                else:
                    self.strings.append(self._rich_text(item, PLAIN))
        self.uncalculated = 0

    def read(self) -> Converted:
        for entry in self.root.iterfind("{*}sheets/{*}sheet"):
            part = self.package.target(self.part, _relationship_id(entry))
            if entry.get("state", "visible") != "visible":
                self.workbook.left_out["hidden sheet"] += 1
            elif part:
                self.workbook.add(self._sheet(_decoded(entry.get("name", "")), part))
        if self.uncalculated:
            self.workbook.warnings.append(
                f"Formulas that were saved without a result are shown as written "
                f"({self.uncalculated:,}). Open and save the file in a spreadsheet program."
            )
        return self.workbook.finish()

    def _plain_text(self, item: Element) -> str:
        if len(item) == 1 and (only := item[0]).text and not len(only):
            return _decoded(only.text)
        # Not the phonetic guides, which have their own `t`.
        pieces = (*item.iterfind(f"{self.ns}t"), *item.iterfind(f"{self.ns}r/{self.ns}t"))
        return _decoded("".join([piece.text or "" for piece in pieces]))

    def _rich_text(self, item: Element, style: CellStyle) -> str:
        if _has_runs(item):
            item = deepcopy(item)
            for run in item.iterfind(f"{self.ns}r"):
                look, text = run.find(f"{self.ns}rPr"), run.find(f"{self.ns}t")
                if (
                    look is not None
                    and text is not None
                    and self.styles.is_faint(look, style.ground)
                ):
                    self.workbook.left_out["hidden run"] += bool(text_of(text).strip())
                    text.text = " "
                elif attribute(look, f"{self.ns}vertAlign", "val") == "superscript":
                    raise_after_figure(run, f"{self.ns}t")
        return escape_inline(self._plain_text(item).strip())

    def _sheet(self, name: str, part: str) -> Sheet:
        sheet = Sheet(name)
        faint: list[tuple[int, int]] = []
        painted: list[Area] = []
        row_tag = f"{self.ns}row"
        number = count = lines = 0
        for element in self.package.stream(part, *(self.ns + tag for tag in _SHEET_TAGS)):
            if element.tag == row_tag:
                number = int(element.get("r") or number + 1)
                lines += 1
                if lines > _LAST_ROW:
                    raise ConversionError(f"A sheet has more than Excel's {_LAST_ROW:,} rows.")
                height = element.get("ht")
                if is_true(element.get("hidden")) or (height and float(height) < 1):
                    sheet.hidden_rows.add(number)
                if cells := self._row(element, number, faint):
                    sheet.rows[number] = cells
                    count += len(cells)
                    check_cell_count(count)
                continue
            match element.tag.removeprefix(self.ns):
                case "col":
                    if is_true(element.get("hidden")) or float(element.get("width") or 9) < 0.2:
                        last = min(int(element.get("max", 0)), _LAST_COLUMN)
                        sheet.hidden_columns.update(range(int(element.get("min", 1)), last + 1))
                case "mergeCell":
                    sheet.merged.append(_area(element.get("ref", "A1")))
                case "hyperlink":
                    self._link(sheet, element, part)
                case "conditionalFormatting":
                    painted += map(_area, element.get("sqref", "").split())
                case "headerFooter":
                    sheet.extras += _printed_margins(element)
        if faint:
            self._drop_faint(sheet, part, faint, painted)
        sheet.comments += self._comments(part)
        for drawing in self.package.related(part, "drawing"):
            self._drawing(sheet, drawing)
        return sheet

    def _row(self, row: Element, number: int, faint: list[tuple[int, int]]) -> dict[int, str]:
        cells: dict[int, str] = {}
        styles, strings, value_tag = self.styles.by_index, self.strings, f"{self.ns}v"
        column = 0
        for cell in row:
            get = cell.get
            reference = get("r")
            column = _column_number(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            kind, style = get("t"), styles.get(get("s"), PLAIN)
            last = cell[-1]
            raw = last.text if last.tag == value_tag else cell.findtext(value_tag)
            if not raw or kind == "inlineStr":
                text = self._without_value(cell, kind, style)
            elif kind is None or kind == "n":
                text = style.show_number(raw)
            elif kind == "s":
                text = strings[int(raw)] or self._coloured_string(int(raw), style)
                if style.text_pattern is not None:
                    text = style.show_text(text)
            else:
                text = _other_value(cell, raw, kind, style)
            if text:
                cells[column] = text
                if style.is_faint:
                    faint.append((number, column))
            elif style.is_blank and text_of(cell).strip():
                self.workbook.left_out["hidden cell"] += 1
        return cells

    def _coloured_string(self, index: int, style: CellStyle) -> str:
        item = self.coloured_strings.get(index)
        return "" if item is None else self._rich_text(item, style)

    def _without_value(self, cell: Element, kind: str | None, style: CellStyle) -> str:
        for child in cell:
            if child.tag == f"{self.ns}is":
                return style.show_text(self._rich_text(child, style))
        formula = cell.findtext(f"{self.ns}f")
        if not formula or kind == "str" or style.is_blank:
            return ""
        self.uncalculated += 1
        return markdown.code_span(f"={formula}")

    def _link(self, sheet: Sheet, link: Element, part: str) -> None:
        area = _area(link.get("ref", "A1"))
        cells = sheet.rows.get(area.top, {})
        target = self.package.target(part, _relationship_id(link))
        if target and area.left in cells:
            anchor = f"#{link.get('location')}" if link.get("location") else ""
            cells[area.left] = markdown.link(" ".join(cells[area.left].split()), target + anchor)

    def _drop_faint(
        self, sheet: Sheet, part: str, faint: list[tuple[int, int]], painted: list[Area]
    ) -> None:
        """Drops text in its ground's colour, unless a table's style or a rule may repaint it."""
        for table in map(self.package.xml, self.package.related(part, "table")):
            area = _area(table.get("ref", "A1"))
            is_dark = "Dark" in (attribute(table, "{*}tableStyleInfo", "name") or "")
            painted += [area] if is_dark else [area._replace(bottom=area.top)]
        for row, column in faint:
            if not any(area.holds(row, column) for area in painted):
                sheet.rows[row].pop(column, None)
                self.workbook.left_out["hidden cell"] += 1

    def _comments(self, part: str) -> Iterator[tuple[int, int, str, str]]:
        threads = self.package.related_xml(part, "threadedComment")
        threaded = set()
        if threads is not None:
            people = self.package.related_xml(self.part, "person")
            names = {
                p.get("id"): p.get("displayName", "") for p in ([] if people is None else people)
            }
            for comment in threads.iterfind("{*}threadedComment"):
                area = _area(comment.get("ref", "A1"))
                threaded.add(area)
                author = names.get(comment.get("personId"), "")
                yield area.top, area.left, author, comment.findtext("{*}text") or ""
        notes = self.package.related_xml(part, "comments")
        if notes is not None:
            authors = {str(n): each.text or "" for n, each in enumerate(notes.iter("{*}author"))}
            for note in notes.iter("{*}comment"):
                area, text = _area(note.get("ref", "A1")), note.find("{*}text")
                # A thread is stored again as a note, for older programs.
                if area not in threaded and text is not None:
                    author = authors.get(note.get("authorId", ""), "")
                    yield area.top, area.left, author, self._plain_text(text)

    def _drawing(self, sheet: Sheet, part: str) -> None:
        root = self.package.xml(part)
        drawings.settle_alternatives(root)
        for shape in root.iter("{*}sp", "{*}pic", "{*}graphicFrame"):
            owners = (shape, *shape.iterancestors("{*}grpSp"))
            if any(is_true(attribute(owner, "*/{*}cNvPr", "hidden")) for owner in owners):
                self.workbook.left_out["hidden shape"] += 1
            elif shape.tag.endswith("}pic"):
                sheet.pictures.append(drawings.picture(self.package, part, shape))
            elif (chart := shape.find(".//{*}chart")) is not None:
                target = self.package.target(part, _relationship_id(chart))
                if target in self.package:
                    sheet.extras.append(_chart(self.package.xml(target)))
            else:
                sheet.extras.append(escape(drawings.shape_text(shape)))


def _other_value(cell: Element, raw: str, kind: str, style: CellStyle) -> str:
    if style.is_blank:
        return ""
    if kind == "b":
        return "TRUE" if is_true(raw) else "FALSE"
    if kind == "d":
        return raw.removesuffix("Z").replace("T", " ").removesuffix(" 00:00:00")
    text = style.show_text(escape_inline(_decoded(raw).strip()))
    link = _HYPERLINK.match(cell[0].text or "")
    return markdown.link(text, link[1]) if link else text


def _chart(root: Element) -> str:
    """A chart's titles. Its figures are in the cells."""
    titles = (drawings.shape_text(t) or text_of(t, "{*}v") for t in root.iter("{*}title"))
    named = " ".join(", ".join(filter(None, titles)).split())
    return f"[Chart: {escape_inline(named)}]" if named else ""


def _printed_margins(element: Element) -> Iterator[str]:
    for margin in element:
        kind = margin.tag.rpartition("}")[2]
        switch = {"eve": "differentOddEven", "fir": "differentFirst"}.get(kind[:3])
        spaced = re.sub("(?<!&)&[LCR]", " ", margin.text or "")
        text = _PRINT_CODE.sub(lambda code: "&" * (code[0] == "&&"), spaced)
        if switch is None or is_true(element.get(switch)):
            yield printed_margin(kind[-6:], _decoded(text))
