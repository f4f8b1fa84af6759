"""What a reader sees of a file, found without hub's converters: the measure of word recall.

PDF pages and web pages are drawn. The other formats are read from their own markup, by rules that
suffice for the public test files and are no converter: they give words, in no useful order.
"""

import html
import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pypdfium2
from lxml import etree

SCALE = 2
WORD_GAP = 0.15  # Of a letter's height.
WHITE = "(@rgb='FFFFFFFF' or (@theme='0' and not(@tint)) or @indexed='9')"
INLINE = {"a", "b", "i", "u", "em", "strong", "span", "code", "inline-comment-marker"}
INLINE |= {"link", "link-body", "plain-text-link-body", "page"}
# Settings of macros and tasks, and hints that only the editor shows.
NOT_SHOWN_IN_STORAGE = (
    "parameter[not(@name='title')] task-id task-uuid task-status placeholder adf-attribute "
    "structured-macro[parameter[@name='hidden']='true']"
)


def seen(path: Path) -> str:
    read = {
        ".pdf": _pdf,
        ".docx": _word,
        ".xlsx": _workbook,
        ".pptx": _slides,
        ".odt": _open_document,
        ".ods": _open_document,
        ".html": _web_page,
        ".json": lambda path: _adf(json.loads(path.read_bytes())),
        ".xml": _storage,
    }[path.suffix]
    return "".join(read(path))


def _pdf(path: Path) -> Iterator[str]:
    """The words that leave a mark on the drawn page."""
    for page in pypdfium2.PdfDocument(path):
        page.set_rotation(0)
        picture = page.render(scale=SCALE, grayscale=True).to_numpy()
        left, _, _, top = page.get_bbox()
        for word, boxes in _pdf_words(page.get_textpage()):
            xs = [max(round((box[side] - left) * SCALE), 0) for box in boxes for side in (0, 2)]
            ys = [max(round((top - box[side]) * SCALE), 0) for box in boxes for side in (1, 3)]
            area = picture[min(ys) : max(ys), min(xs) : max(xs)]
            if area.size and area.min() != area.max():
                yield f"{word} "


def _pdf_words(text: Any) -> Iterator[tuple[str, list[Any]]]:
    word, boxes, last = "", [], None
    for index in range(text.count_chars()):
        letter = chr(pypdfium2.raw.FPDFText_GetUnicode(text, index))
        box = text.get_charbox(index, loose=True) if letter.isalnum() else None
        if last and (not box or box[0] - last[2] > WORD_GAP * (box[3] - box[1])):
            yield word, boxes
            word, boxes = "", []
        if last := box:
            word += letter
            boxes.append(text.get_charbox(index))
    if word:
        yield word, boxes


def _parts(path: Path, pattern: str) -> dict[str, Any]:
    """A package's XML parts by name, without namespaces."""
    with zipfile.ZipFile(path) as package:
        names = {name.lower().replace("\\", "/"): name for name in package.namelist()}
        return {
            name: _plain(etree.fromstring(package.read(stored)))
            for name, stored in names.items()
            if re.fullmatch(pattern, name)
        }


def _plain(root: Any) -> Any:
    for element in root.iter(etree.Element):
        element.tag = re.split("[}:]", element.tag)[-1]
        for name, value in element.items():
            element.set(re.split("[}:]", name)[-1], value)
    return root


def _runs(root: Any, shown: str) -> Iterator[str]:
    for element in root.xpath(f"//p | //br | //tab | //cr | //noBreakHyphen | {shown}"):
        yield element.text or "" if element.tag == "t" else " "


def _word(path: Path) -> Iterator[str]:
    pattern = r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml"
    hidden = "rPr/vanish[not(@val='0')] or ancestor::del"
    merged_away = "ancestor::tc/tcPr/vMerge[not(@val='restart')]"
    for root in _parts(path, pattern).values():
        yield from _runs(root, f"//r[not({hidden} or {merged_away})]/t")


def _slides(path: Path) -> Iterator[str]:
    for root in _parts(path, r"ppt/(slides|notesslides)/\w+\.xml").values():
        yield from _runs(root, "/*[not(@show='0')]//r/t")


def _workbook(path: Path) -> Iterator[str]:
    """Text cells, but for hidden sheets, rows and columns, and white letters with no fill."""
    parts = _parts(path, r"xl/(_rels/workbook\.xml\.rels|(worksheets/)?\w+\.xml)")
    strings = parts.get("xl/sharedstrings.xml", ())
    styles = parts["xl/styles.xml"]
    fonts = [bool(font.xpath(f"color[{WHITE}]")) for font in styles.iterfind("fonts/font")]
    is_white = [
        fonts[int(style.get("fontId", 0))] and style.get("fillId", "0") == "0"
        for style in styles.iterfind("cellXfs/xf")
    ]
    targets = {link.get("Id"): link.get("Target") for link in parts["xl/_rels/workbook.xml.rels"]}
    for listed in parts["xl/workbook.xml"].xpath("//sheet[not(@state) or @state='visible']"):
        yield f"{listed.get('name')} "
        sheet = parts.get("xl/" + targets[listed.get("id")].lower().removeprefix("/xl/"))
        if sheet is None:  # A chart.
            continue
        hidden = [(int(c.get("min")), int(c.get("max"))) for c in sheet.xpath("//col[@hidden=1]")]
        for cell in sheet.xpath("//row[not(@hidden=1)]/c[@t='s' or @t='str' or @t='inlineStr']"):
            column = 0
            for letter in cell.get("r").rstrip("0123456789"):
                column = column * 26 + ord(letter) - ord("A") + 1
            if not is_white[int(cell.get("s", 0))] and not any(a <= column <= b for a, b in hidden):
                holder = strings[int(cell.findtext("v"))] if cell.get("t") == "s" else cell
                yield "".join(holder.xpath("(v | t | r/t | is//t)/text()")) + " "


def _open_document(path: Path) -> Iterator[str]:
    for root in _parts(path, r"content\.xml").values():
        for element in root.iter("p", "h", "s", "tab", "line-break"):
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
        is_date = "ancestor::table-cell[@date-value]"  # Each tool spells a date in its own way.
        yield from root.xpath(f"//body//text()[(ancestor::p or ancestor::h) and not({is_date})]")


def _web_page(path: Path) -> Iterator[str]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(java_script_enabled=False, offline=True)
        page.route(
            "**",
            lambda route: (
                route.continue_() if route.request.is_navigation_request() else route.abort()
            ),
        )
        page.goto(path.as_uri())
        # Links and keys that touch are still words of their own.
        page.evaluate("document.querySelectorAll('a + a, kbd + kbd').forEach(e => e.before(' '))")
        yield page.inner_text("body")


def _adf(node: Any) -> Iterator[str]:
    settings = node.get("attrs", {}).get("parameters", {}).get("macroParams", {})
    if settings.get("hidden", {}).get("value") != "true":
        for child in node.get("content", ()):
            yield from _adf(child)
    yield node["text"] if node["type"] == "text" else " "


def _storage(path: Path) -> Iterator[str]:
    source = re.sub(r"(?s)<!\[CDATA\[(.*?)\]\]>", lambda m: html.escape(m[1]), path.read_text())
    root = _plain(etree.HTML(source))
    for element in root.iter(etree.Element):
        if element.tag not in INLINE:
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    unseen = " or ".join(f"ancestor::{each}" for each in NOT_SHOWN_IN_STORAGE.split())
    yield from root.xpath(f"//text()[not({unseen})]")
