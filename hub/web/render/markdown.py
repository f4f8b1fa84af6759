"""Markdown to HTML. Raw HTML stays text, images become links, and links have safe schemes."""

import re
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, cached
from markupsafe import Markup, escape

from hub.protocol.wording import CHECKBOXES
from hub.safety.links import is_safe_address
from hub.safety.tangles import Tangled, limited

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

CACHED_CHARS = 8_000_000
# The page's own title and section headings take the first two levels.
HEADING_OFFSET = 2


def _fit_to_page(state: "StateCore") -> None:
    for index, token in enumerate(state.tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + HEADING_OFFSET, 6)}"
        elif token.type == "table_open":
            token.attrs["tabindex"] = "0"  # A wide table scrolls, also from the keyboard.
        elif style := token.attrs.pop("style", None):  # The content policy forbids inline styles.
            token.attrs["class"] = str(style).removeprefix("text-").replace(":", "-")
        elif token.children and state.tokens[index - 2].type == "list_item_open":
            first = token.children[0]
            if first.type == "text" and (box := CHECKBOXES.get(first.content[:4])):
                first.content = box + first.content[4:]
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs.update(rel="noopener noreferrer nofollow", target="_blank")


def _line_break(state: "StateInline", silent: bool) -> bool:
    """`<br>` is the only way to break a line inside a table cell."""
    if not state.src.startswith("<br>", state.pos):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos += len("<br>")
    return True


def _image_as_link(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    image = tokens[index]
    label = image.content or image.attrs["src"]
    if image.level:  # Perhaps inside a link, and links can't nest.
        return str(escape(label))
    link = Markup('<a href="{}" rel="noopener noreferrer nofollow" target="_blank">{}</a>')
    return str(link.format(image.attrs["src"], label))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("gfm-like", {"html": False, "breaks": True})
    parser.validateLink = is_safe_address  # type: ignore[method-assign,assignment]
    assert parser.linkify is not None
    parser.linkify.set({"fuzzy_link": False})  # Or "setup.py" would link to a site in Paraguay.
    parser.inline.ruler.push("line_break", _line_break)
    parser.core.ruler.push("fit_to_page", _fit_to_page)
    parser.add_render_rule("image", _image_as_link)
    return limited(parser)


@cached(LRUCache(CACHED_CHARS, getsizeof=lambda html: len(html) + 200), lock=Lock())
def render_markdown(text: str) -> Markup:
    try:
        return Markup(_parser().render(text))
    except Tangled:
        return Markup("<pre>{}</pre>").format(text)


def with_code(sentence: str) -> Markup:
    """One of the hub's own sentences: plain text, but for a command between backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))
