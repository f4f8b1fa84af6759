"""Atlassian Document Format, the JSON that Jira and Confluence Cloud keep rich text in."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from hub.connectors.convert import macros
from hub.connectors.convert import markdown as md
from hub.connectors.convert.flow import BOLD, CODE, ITALIC, LINE_BREAK, RAISED, STRIKE, Flow, Notes
from hub.connectors.convert.result import NESTED_TOO_DEEPLY, ConversionError, Converted
from hub.safety.visibility import Ink

Node = Mapping[str, Any]

_MARKS = {"strong": BOLD, "em": ITALIC, "strike": STRIKE, "code": CODE}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".bmp", ".avif", ".heic")


def is_adf(value: object) -> bool:
    return isinstance(value, dict) and value.get("type") == "doc" and "content" in value


def adf_to_markdown(document: Node, *, heading_offset: int = 0) -> Converted:
    reader = _Reader(heading_offset)
    try:
        return reader.notes.finish(reader.read(document))
    except RecursionError:
        raise ConversionError(NESTED_TOO_DEEPLY) from None


def _objects(value: object) -> list[Node]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def _children(node: Node) -> list[Node]:
    return _objects(node.get("content"))


def _descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(_children(node))


def _scalar(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _attribute(node: Node, name: str) -> str:
    return _scalar(_mapping(node.get("attrs")).get(name))


class _Reader:
    def __init__(self, heading_offset: int) -> None:
        self.heading_offset = heading_offset
        self.notes = Notes()
        self.background = ""

    def read(self, node: Node, background: str = "") -> Flow:
        outer, self.background = self.background, background or self.background
        flow = Flow()
        self._write_children(node, flow)
        self.background = outer
        return flow

    def _write_children(self, node: Node, flow: Flow) -> None:
        for child in _children(node):
            self._write(child, flow)

    def _write(self, node: Node, flow: Flow) -> None:
        _WRITERS.get(_scalar(node.get("type")), _Reader._unknown)(self, node, flow)

    def _unknown(self, node: Node, flow: Flow) -> None:
        """Also layouts and other plain containers."""
        original = _mapping(node.get("attrs")).get("originalValue")
        if isinstance(original, dict):  # What an editor did not understand, kept for a newer one.
            self._write(original, flow)
        words = _scalar(node.get("text")) or _attribute(node, "text") or _attribute(node, "title")
        if words := words or _attribute(node, "url"):
            flow.words(words)
        if _children(node):
            self._paragraph(node, flow)

    def _paragraph(self, node: Node, flow: Flow) -> None:
        flow.end_paragraph()
        self._write_children(node, flow)
        flow.end_paragraph()

    def _text(self, node: Node, flow: Flow) -> None:
        text = _scalar(node.get("text"))
        marks, href, colour, background = 0, "", "", self.background
        for mark in _objects(node.get("marks")):
            kind = _scalar(mark.get("type"))
            marks |= _MARKS.get(kind, 0)
            if kind == "link":
                href = self.notes.link_target(_attribute(mark, "href"))
            elif kind == "subsup" and _attribute(mark, "type") == "sup":
                marks |= RAISED
            elif kind == "textColor":
                colour = _attribute(mark, "color")
            elif kind == "backgroundColor":
                background = _attribute(mark, "color")
        if colour and text.strip():
            style = {"color": colour.lower(), "background": background.lower() or "none"}
            if not Ink().under(style).legible:
                self.notes.hidden("invisible passage")
                text = " "
        flow.text(text, marks, href)

    def _hard_break(self, node: Node, flow: Flow) -> None:
        flow.text(LINE_BREAK)

    def _rule(self, node: Node, flow: Flow) -> None:
        flow.block("---")
        self._paragraph(node, flow)

    def _heading(self, node: Node, flow: Flow) -> None:
        level = md.whole_number(_attribute(node, "level")) + self.heading_offset
        flow.block(md.heading(level, self.read(node).markdown()))

    def _quote(self, node: Node, flow: Flow) -> None:
        flow.block(macros.panel("", "", self.read(node).markdown()))

    def _panel(self, node: Node, flow: Flow) -> None:
        body = self.read(node, _attribute(node, "panelColor")).markdown()
        flow.block(macros.panel(_attribute(node, "panelType"), "", body))

    def _expand(self, node: Node, flow: Flow) -> None:
        flow.block(macros.titled(_attribute(node, "title"), self.read(node).markdown()))

    def _code(self, node: Node, flow: Flow) -> None:
        code = "".join(
            "\n" if child.get("type") == "hardBreak" else _scalar(child.get("text"))
            for child in _descendants(node)
        )
        flow.block(code and md.code_block(code, _attribute(node, "language")))

    def _list(self, node: Node, flow: Flow) -> None:
        start = md.whole_number(_attribute(node, "order"))
        items: list[str] = []
        for number, item in enumerate(_children(node), start):
            kind = item.get("type")
            if kind == "taskList":  # A nested task list stands beside its parent item, not in it.
                nested = self.read({"content": [item]}).markdown()
                items.append(md.indent(nested, 2) if items else nested)
                continue
            body = self.read(item if kind in _ITEMS else {"content": [item]}).as_item()
            if kind in ("taskItem", "blockTaskItem"):
                body = ("[x] " if _attribute(item, "state") == "DONE" else "[ ] ") + body
            elif kind == "decisionItem":
                body = f"Decision: {body}"
            items.append(md.list_item(f"{number}." if node["type"] == "orderedList" else "-", body))
        flow.block("\n".join(items))

    def _table(self, node: Node, flow: Flow) -> None:
        rows: list[list[str | md.Cell]] = [
            [self._cell(cell) for cell in _children(row)] for row in _children(node)
        ]
        if rows and _mapping(node.get("attrs")).get("isNumberColumnEnabled") is True:
            headed = all(c.get("type") == "tableHeader" for c in _children(_children(node)[0]))
            for number, row in enumerate(rows, 0 if headed else 1):
                row.insert(0, str(number or ""))
        flow.block(md.table(rows))

    def _cell(self, node: Node) -> md.Cell:
        return md.Cell(
            self.read(node, _attribute(node, "background")).markdown(),
            md.whole_number(_attribute(node, "colspan")),
            md.whole_number(_attribute(node, "rowspan")),
        )

    def _mention(self, node: Node, flow: Flow) -> None:
        flow.words(macros.mention(_attribute(node, "text")))

    def _emoji(self, node: Node, flow: Flow) -> None:
        flow.text(_attribute(node, "text") or _attribute(node, "shortName"))

    def _status(self, node: Node, flow: Flow) -> None:
        flow.words(macros.status(_attribute(node, "text")))

    def _date(self, node: Node, flow: Flow) -> None:
        timestamp = _attribute(node, "timestamp")
        try:
            flow.words((_EPOCH + timedelta(milliseconds=float(timestamp))).date().isoformat())
        except (ValueError, OverflowError):
            flow.words(timestamp)

    def _placeholder(self, node: Node, flow: Flow) -> None:
        self.notes.hidden("editor's hint")

    def _card(self, node: Node, flow: Flow) -> None:
        attributes = _mapping(node.get("attrs"))
        data = _mapping(attributes.get("data"))
        query = _mapping(_mapping(attributes.get("datasource")).get("parameters")).get("jql")
        url = _attribute(node, "url") or _scalar(data.get("url"))
        label = _scalar(data.get("name")) or url or macros.image(_scalar(query), kind="Jira issues")
        target = flow if node["type"] == "inlineCard" else Flow()
        target.words(label, href=self.notes.link_target(url))
        if target is not flow:
            flow.block(target.markdown())

    def _media(self, node: Node, flow: Flow) -> None:
        url = _attribute(node, "url")
        name = _attribute(node, "__fileName")
        description = _attribute(node, "alt")
        is_file = node["type"] == "mediaInline" or not (description or url)
        if name:
            is_file = not name.lower().endswith(_IMAGE_ENDINGS)
        name = name or macros.file_name(url)
        for mark in _objects(node.get("marks")):
            if mark.get("type") == "link":
                url = _attribute(mark, "href")
        label = macros.image(name, description, "Attachment" if is_file else "Image")
        flow.words(label, href=self.notes.link_target(url))

    def _extension(self, node: Node, flow: Flow) -> None:
        name = _attribute(node, "extensionKey").rpartition("/")[2].lower()
        settings = _mapping(_mapping(node.get("attrs")).get("parameters"))
        parameters = {"text": _attribute(node, "text")}
        for key, value in (
            *_mapping(settings.get("guestParams")).items(),
            *_mapping(settings.get("macroParams")).items(),
        ):
            parameters[key.lower()] = _scalar(value.get("value") if type(value) is dict else value)
        body = self._embedded(settings["adf"]) if "adf" in settings else node
        if nested := settings.get("nestedContent"):
            body = _mapping(nested)
        macros.write_macro(
            flow,
            self.notes,
            name,
            parameters,
            lambda: self.read(body, parameters.get("bgcolor", "")).markdown(),
            parameters.get("__bodycontent", ""),
        )

    def _embedded(self, source: object) -> Node:
        """Confluence keeps a table inside a cell as a whole document in a JSON string."""
        try:
            return _mapping(json.loads(source) if isinstance(source, str) else source)
        except ValueError:
            self.notes.add("A nested table is damaged and was left out.")
            return {}

    def _synced(self, node: Node, flow: Flow) -> None:
        flow.block("[Synced block]")
        self.notes.add("A synced block's content is stored in another page, so it is missing.")


_ITEMS = ("listItem", "taskItem", "blockTaskItem", "decisionItem")
_WRITERS: dict[str, Callable[[_Reader, Node, Flow], None]] = {
    "text": _Reader._text,
    "paragraph": _Reader._paragraph,
    "hardBreak": _Reader._hard_break,
    "rule": _Reader._rule,
    "heading": _Reader._heading,
    "blockquote": _Reader._quote,
    "panel": _Reader._panel,
    "codeBlock": _Reader._code,
    "table": _Reader._table,
    "mention": _Reader._mention,
    "emoji": _Reader._emoji,
    "status": _Reader._status,
    "date": _Reader._date,
    "placeholder": _Reader._placeholder,
    "syncBlock": _Reader._synced,
    **dict.fromkeys(("expand", "nestedExpand"), _Reader._expand),
    **dict.fromkeys(("bulletList", "orderedList", "taskList", "decisionList"), _Reader._list),
    **dict.fromkeys(("inlineCard", "blockCard", "embedCard"), _Reader._card),
    **dict.fromkeys(("media", "mediaInline"), _Reader._media),
    **dict.fromkeys(
        ("extension", "inlineExtension", "bodiedExtension", "multiBodiedExtension"),
        _Reader._extension,
    ),
}
