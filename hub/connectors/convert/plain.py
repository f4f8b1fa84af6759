"""Files that are text already: plain text, Markdown, JSON and source code."""

from hub.connectors.convert import markdown as md
from hub.connectors.convert.encodings import decode
from hub.connectors.convert.result import Converted, finish
from hub.safety.markup import show_as_typed


def text_to_markdown(data: bytes) -> Converted:
    """Plain text, in which a reader sees what Markdown would hide, such as `<!-- this -->`."""
    text, warnings = decode(data)
    return finish(show_as_typed(text), warnings)


def markdown_to_markdown(data: bytes) -> Converted:
    return finish(*decode(data))


def code_to_markdown(data: bytes, language: str = "") -> Converted:
    text, warnings = decode(data)
    return finish(md.code_block(text, language) if text.strip() else "", warnings)
