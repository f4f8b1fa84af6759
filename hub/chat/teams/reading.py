"""A Teams message as Markdown: from its HTML where it has any, else from its text."""

import html
import re
from typing import Any

import lxml.html

from hub.chat.markup import file_list
from hub.connectors.convert import markdown as md
from hub.connectors.convert.html import html_to_markdown
from hub.safety.escaping import escape

MENTION = "http://schema.skype.com/Mention"


def to_markdown(content: dict[str, Any]) -> str:
    bot_names = content["bot_names"]
    if (content["html"] or "").strip():
        text = html_to_markdown(_standard_html(content["html"], bot_names)).markdown
    else:
        named = re.sub(
            r"<at>([^<]*)</at>", lambda tag: "" if tag[1] in bot_names else tag[1], content["text"]
        )
        text = escape(html.unescape(named).replace("\u00a0", " ").replace("\r\n", "\n").strip())
    return md.join_blocks([text.strip(), file_list(content["files"])])


def _standard_html(source: str, bot_names: list[str]) -> str:
    """Rewrites the elements that only Teams knows."""
    tree = lxml.html.fragment_fromstring(source, create_parent="div")
    for element in list(tree.iter("at", "span", "emoji", "img", "codeblock")):
        if element.tag == "codeblock":
            element.tag = "pre"
        elif element.tag == "at" or element.get("itemtype") == MENTION:
            name = element.text_content()
            _replace(element, "" if name in bot_names else name)
        elif element.tag == "emoji" or "Emoji" in element.get("itemtype", ""):
            _replace(element, element.get("alt") or "")
    written: str = lxml.html.tostring(tree, encoding="unicode")
    return written.replace("\u00a0", " ")


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text
