"""Markdown laid out as lines of styled text, which is all that a chat message can show, and back.

Each service renders these lines in its own form. Nothing in them is markup any more, so a
renderer has only to escape text and apply styles.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

from hub.connectors.convert import markdown as md
from hub.protocol.wording import CHECKBOXES
from hub.safety.escaping import escape_inline, escape_line_starts
from hub.safety.tangles import Tangled, limited

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

SAFE_LINK = re.compile(r"(https?://|mailto:)\S+\Z", re.IGNORECASE)
INDENT = "\u00a0" * 4
BULLETS = "•◦▪"
MAX_GRID_WIDTH = 72
MAX_NESTING = 20
# More than this is too long for a thread, whatever the service would take.
MAX_SHOWN_CHARS = 6_000


@dataclass(frozen=True)
class Run:
    text: str
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    url: str | None = None


@dataclass(frozen=True)
class Line:
    """A line of text or, with `preformatted`, a whole block of code in one run."""

    runs: tuple[Run, ...]
    prefix: str = ""
    quoted: bool = False
    preformatted: bool = False
    gap_before: bool = False

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Inline HTML is parsed for the sake of <br> in table cells. Any other tag is shown as typed.
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")
    return limited(parser)


def lay_out(markdown: str) -> list[Line]:
    from markdown_it.tree import SyntaxTreeNode

    as_typed = [Line((Run(markdown),), preformatted=True)]
    try:
        tokens = _parser().parse(markdown)
    except Tangled:
        return as_typed
    # The parser limits the nesting of everything but emphasis.
    if any(child.level > MAX_NESTING for token in tokens for child in token.children or ()):
        return as_typed
    lines = list(_blocks(SyntaxTreeNode(tokens).children, depth=0))
    return [replace(lines[0], gap_before=False), *lines[1:]] if lines else []


def plain_text(markdown: str) -> str:
    return "\n".join(line.text for line in lay_out(markdown))


def links_in(markdown: str) -> list[str]:
    """The web addresses that a text links to or spells out, each once, in order."""
    found: list[str] = []
    for line in lay_out(markdown):
        for run in line.runs:
            if run.url:
                found.append(run.url)
            elif not (run.code or line.preformatted):
                found += (url.rstrip(".,;:!?)") for url in re.findall(r"https?://\S+", run.text))
    return [url for url in dict.fromkeys(found) if url.lower().startswith("http")]


def write_runs(runs: Sequence[Run]) -> str:
    """A paragraph of Markdown that reads as these runs do."""
    written = ""
    for style, group in groupby(runs, lambda run: replace(run, text="")):
        lines = "".join(run.text for run in group).split("\n")
        written += "\n".join(_write(line, style) for line in lines)
    # Four spaces would start a block of code.
    return escape_line_starts(re.sub(r"(?m)^[ \t]+", "", written).strip())


def _write(text: str, style: Run) -> str:
    if not (core := text.strip()):
        return text
    written = md.code_span(core) if style.code else escape_inline(core)
    if style.url and SAFE_LINK.match(style.url):
        written = md.link("" if core == style.url else written, style.url)
    for is_on, mark in ((style.strike, "~~"), (style.italic, "*"), (style.bold, "**")):
        written = f"{mark}{written}{mark}" if is_on else written
    return text.replace(core, written, 1)


def file_list(files: Sequence[dict[str, Any]]) -> str:
    """Attached files stay in the chat service; a comment names them and links there."""
    return "\n".join(
        md.list_item("-", write_runs([Run("File: "), Run(file["name"], url=file["url"])]))
        for file in files
    )


Rendered = TypeVar("Rendered")


def fit(
    markdown: str,
    render: Callable[[list[Line]], Rendered],
    size: Callable[[Rendered], int],
    limit: int,
) -> tuple[Rendered, bool]:
    """Render as much of the text as stays within `limit`, and say whether any was left out."""
    markdown = markdown.rstrip()
    keep = MAX_SHOWN_CHARS
    while True:
        opening = _opening(markdown, keep)
        rendered = render(lay_out(opening))
        if (taken := size(rendered)) <= limit or not opening:
            return rendered, opening != markdown
        keep = int(len(opening) * min(0.95, limit / taken))


def _opening(text: str, length: int) -> str:
    """The start of a text, ending at a paragraph, line, sentence or word where one is near."""
    if len(text) <= length:
        return text
    for boundary in ("\n\n", "\n", ". ", "。", " "):
        end = text.rfind(boundary, length * 2 // 3, length)
        if end > 0:
            return text[: end + len(boundary)].rstrip()
    return text[:length]


def _blocks(nodes: Sequence["Node"], depth: int) -> Iterator[Line]:
    for node in nodes:
        for index, line in enumerate(_block(node, depth)):
            yield replace(line, gap_before=True) if index == 0 and depth == 0 else line


def _block(node: "Node", depth: int) -> Iterator[Line]:
    match node.type:
        case "paragraph" | "heading":
            yield from _lines(_runs(node, Run("", bold=node.type == "heading")))
        case "fence" | "code_block":
            yield Line((Run(node.content.rstrip("\n")),), preformatted=True)
        case "blockquote":
            for line in _blocks(node.children, depth):
                yield replace(line, quoted=True)
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                ordered = node.type == "ordered_list"
                yield from _item(
                    item, f"{number}. " if ordered else f"{BULLETS[depth % 3]} ", depth
                )
        case "table":
            yield from _table(node)
        case "hr":
            yield Line((Run("―" * 8),))


def _item(item: "Node", marker: str, depth: int) -> Iterator[Line]:
    first, *rest = list(_blocks(item.children, depth + 1)) or [Line(())]
    if first.preformatted:
        first, rest = Line(()), [first, *rest]
    elif first.runs and (box := CHECKBOXES.get(first.runs[0].text[:4])):
        opening = first.runs[0]
        first = replace(first, runs=(replace(opening, text=opening.text[4:]), *first.runs[1:]))
        marker = box
    yield replace(first, prefix=marker + first.prefix)
    for line in rest:
        yield replace(line, prefix=INDENT + line.prefix)


def _table(table: "Node") -> Iterator[Line]:
    """A narrow table of plain cells as a grid; any other as one labelled line per row."""
    head, *body = [
        [[run or Run(" ") for run in _runs(cell, Run(""))] for cell in row.children]
        for section in table.children
        for row in section.children
    ]
    texts = [["".join(run.text for run in cell) for cell in row] for row in (head, *body)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    linked = any(run.url for row in (head, *body) for cell in row for run in cell)
    if not body or (not linked and sum(widths) + 2 * len(widths) <= MAX_GRID_WIDTH):
        texts.insert(1, ["-" * width for width in widths])
        grid = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)
        yield Line((Run(grid),), preformatted=True)
        return
    for row in body:
        runs: list[Run] = []
        for label, cell in zip(texts[0], row, strict=True):
            if cell:
                runs += [Run(" · ")] if runs else []
                runs += [Run(f"{label}:", bold=True), Run(" ")] if label else []
                runs += cell
        yield Line(tuple(runs), prefix="• ")


def _runs(parent: "Node", style: Run) -> Iterator[Run | None]:
    """The styled pieces of some inline Markdown, with None for each line break."""
    for node in parent.children:
        match node.type:
            case "text":
                yield replace(style, text=node.content)
            case "html_inline":
                yield None if node.content == "<br>" else replace(style, text=node.content)
            case "code_inline":
                yield replace(style, text=node.content, code=True)
            case "softbreak" | "hardbreak":
                yield None
            case "link" | "image":
                target = str(node.attrs.get("href") or node.attrs.get("src") or "")
                linked = replace(style, url=target) if SAFE_LINK.match(target) else style
                yield from _runs(node, linked) if node.children else [replace(linked, text=target)]
            case "strong":
                yield from _runs(node, replace(style, bold=True))
            case "em":
                yield from _runs(node, replace(style, italic=True))
            case "s":
                yield from _runs(node, replace(style, strike=True))
            case _:
                yield from _runs(node, style)


def _lines(runs: Iterator[Run | None]) -> Iterator[Line]:
    for is_break, group in groupby(runs, lambda run: run is None):
        if not is_break:
            yield Line(tuple(run for run in group if run is not None and run.text))
