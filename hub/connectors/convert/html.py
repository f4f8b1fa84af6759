"""Web pages and saved HTML files."""

import re

from lxml.etree import _Element as Element

from hub.connectors.convert.elements import ElementReader, parse
from hub.connectors.convert.encodings import decode
from hub.connectors.convert.result import Converted
from hub.connectors.convert.stylesheet import Stylesheet, applies_to_screen
from hub.safety.invisible import drop_invisible
from hub.safety.visibility import Ink

# A browser reads on after these; libxml2 may stop.
_DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
# Linked stylesheets are never fetched, but these names mean the same in all the common ones.
_COMMON_RULES = """
    .hidden, .d-none, .is-hidden, .sr-only, .visually-hidden, .screen-reader-text { display: none }
    .d-sm-block, .d-md-block, .d-lg-block, .d-sm-flex, .d-md-flex, .d-lg-flex, .d-sm-inline,
    .d-md-inline, .d-lg-inline, .sm\\:block, .md\\:block, .lg\\:block, .sm\\:flex, .md\\:flex,
    .lg\\:flex, .sm\\:inline, .md\\:inline, .lg\\:inline, .md\\:grid, .lg\\:grid, .md\\:table-cell
    { display: block }
"""


def html_to_markdown(
    data: bytes | str, *, base_url: str = "", charset: str | None = None
) -> Converted:
    """`base_url` completes relative links, and `charset` is the one the server named, if any."""
    root, warnings = _parse_page(data, charset)
    sheets = [
        style.text or ""
        for style in root.iter("style")
        if applies_to_screen(style.get("media", ""))
    ]
    has_linked_styles = any("stylesheet" in link.get("rel", "") for link in root.iter("link"))
    reader = _PageReader(base_url, "\n".join([_COMMON_RULES * has_linked_styles, *sheets]))
    if (base := root.find("head/base[@href]")) is not None:
        reader.base_url = reader.address(base.get("href", ""))
    # With styles that hub can't see, white text may well be on a dark ground.
    page = reader.convert(root, Ink(background="unknown") if has_linked_styles else Ink())
    return page._replace(warnings=warnings + page.warnings)


def html_title(data: bytes | str, *, charset: str | None = None) -> str:
    title = _parse_page(data, charset)[0].findtext("head/title") or ""
    return " ".join(drop_invisible(title)[0].split())


def _parse_page(data: bytes | str, charset: str | None) -> tuple[Element, list[str]]:
    source, warnings = (data, []) if isinstance(data, str) else decode(data, charset)
    return parse(_DOCUMENT_END.sub("", source)), warnings


class _PageReader(ElementReader):
    def __init__(self, base_url: str, css: str) -> None:
        super().__init__(base_url)
        self._stylesheet = Stylesheet(css)
        self.has_stylesheet = bool(self._stylesheet)
        # libxml2 leaves elements that it doesn't know, such as <main>, in an unclosed head.
        self.writers["head"] = self.contents

    def declarations(self, element: Element) -> str:
        inline = super().declarations(element)
        from_sheet = self._stylesheet.declarations(element) if self.has_stylesheet else ""
        return f"{from_sheet};{inline}" if from_sheet else inline

    def is_layout(self, table: Element) -> bool:
        if table.get("role") in ("presentation", "none"):
            return True
        rows = table.findall("tr") + table.findall("*/tr")
        if any(row.find("th") is not None for row in rows):
            return False
        has_one_column = bool(rows) and all(len(row) <= 1 for row in rows)
        frames_tables = len(rows) == 1 and table.find(".//table") is not None
        return has_one_column or frames_tables or next(table.iter("h1", "h2"), None) is not None
