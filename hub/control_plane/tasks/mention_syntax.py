"""Finds `@name` in Markdown. Code, quoted text, addresses and links are not mentions."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from hub.safety.tangles import Tangled, limited

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MENTION = re.compile(r"(?<![\w@/.+=-])@([a-z0-9](?:[a-z0-9_.+-]{0,62}[a-z0-9])?)(?![\w@/])", re.I)
_QUOTED_OR_ADDRESS = re.compile(r'"[^"\n]*"|“[^“”\n]*”|\b(?:https?://|www\.)\S+')


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Left unjoined, an escaped \@ stays a token of its own, and so is no mention.
    return limited(MarkdownIt("commonmark").disable(["inline", "text_join"]))


def mentioned_handles(markdown: str) -> list[str]:
    """In lower case, in order, each once."""
    if not _MENTION.search(markdown.replace("_", " ")):
        return []
    try:
        prose = "\n".join(_prose(markdown))
    except Tangled:
        prose = markdown  # Which is how it is shown.
    handles = _MENTION.findall(_QUOTED_OR_ADDRESS.sub(" ", prose))
    return list(dict.fromkeys(handle.lower() for handle in handles))


def _prose(markdown: str) -> Iterator[str]:
    """Each block that may mention someone, on one line."""
    parser, quote_depth = _parser(), 0
    found: dict[str, Any] = {}
    for block in parser.parse(markdown, found):
        if block.tag == "blockquote":
            quote_depth += block.nesting
        elif block.type == "inline" and not quote_depth and "@" in block.content:
            parts = parser.inline.parse(block.content, parser, found, [])
            yield "".join(each.content if each.type == "text" else " " for each in parts)
