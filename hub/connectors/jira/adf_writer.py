"""Markdown as an Atlassian document, which is all that Jira takes for a comment or a description.

The format allows less nesting than Markdown. What may not stand inside a list or a quote keeps
its text, as paragraphs.
"""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hub.errors import Invalid
from hub.safety.tangles import limited

Node = dict[str, Any]

MAX_NESTING = 40
_PARSER = limited(MarkdownIt("js-default", {"maxNesting": MAX_NESTING + 10}))
_BLOCKS = {
    "paragraph": "paragraph",
    "heading": "heading",
    "blockquote": "blockquote",
    "bullet_list": "bulletList",
    "ordered_list": "orderedList",
    "list_item": "listItem",
    "table": "table",
    "tr": "tableRow",
    "th": "tableHeader",
    "td": "tableCell",
}
_MARKS = {"strong": "strong", "em": "em", "s": "strike", "link": "link"}
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")
_NESTABLE = ("paragraph", "bulletList", "orderedList", "codeBlock")


def markdown_to_adf(markdown: str) -> Node:
    """`markdown` is sanitized already, so it holds no image and no unsafe link."""
    open_nodes: list[Node] = [{"type": "doc", "version": 1, "content": []}]
    for token in _PARSER.parse(markdown):
        if token.level > MAX_NESTING:
            raise Invalid("Lists and quotes are nested too deeply for Jira. Flatten them.")
        kind = _BLOCKS.get(token.type.rpartition("_")[0])
        if kind and token.nesting == 1:
            open_nodes.append(_opened(kind, token))
        elif kind and token.nesting == -1:
            closed = _closed(open_nodes.pop())
            open_nodes[-1]["content"].append(closed)
        else:
            open_nodes[-1]["content"] += _leaves(token)
    return open_nodes[0]


def text(words: str, *marks: Node) -> Node:
    return {"type": "text", "text": words} | ({"marks": list(marks)} if marks else {})


def paragraph(content: list[Node]) -> Node:
    return {"type": "paragraph", "content": content}


def _opened(kind: str, token: Token) -> Node:
    node: Node = {"type": kind, "content": []}
    if kind == "heading":
        node["attrs"] = {"level": int(token.tag[1])}
    elif kind == "orderedList":
        node["attrs"] = {"order": int(token.attrs.get("start", 1))}
    return node


def _closed(node: Node) -> Node:
    if node["type"] in ("tableHeader", "tableCell"):
        node["content"] = [
            paragraph([part for run in node["content"] for part in _cell_lines(run)])
        ]
    elif node["type"] in ("listItem", "blockquote"):
        blocks = [flat for block in node["content"] for flat in _nestable(block)]
        if not blocks or (node["type"] == "listItem" and blocks[0]["type"].endswith("List")):
            blocks.insert(0, paragraph([]))
        node["content"] = blocks
    return node


def _cell_lines(run: Node) -> Iterator[Node]:
    """In a table cell, `<br>` is Markdown's only way to break a line."""
    if {"type": "code"} in run.get("marks", ()):
        yield run
        return
    for number, line in enumerate(run["text"].split("<br>")):
        if number:
            yield {"type": "hardBreak"}
        if line:
            yield run | {"text": line}


def _nestable(block: Node) -> Iterator[Node]:
    if block["type"] in _NESTABLE:
        yield block
    elif block["type"] == "heading":
        yield paragraph(block["content"])
    elif block["type"] == "tableRow":
        cells = (cell["content"][0]["content"] for cell in block["content"])
        yield paragraph([node for cell in cells for node in (text(" | "), *cell)][1:])
    else:
        for child in block.get("content", ()):
            yield from _nestable(child)


def _leaves(token: Token) -> Iterator[Node]:
    if token.type == "inline":
        yield from _inline(token.children or [])
    elif token.type == "hr":
        yield {"type": "rule"}
    elif token.type in ("fence", "code_block"):
        code = token.content.removesuffix("\n")
        language = _LANGUAGE.fullmatch(token.info.strip())
        attrs = {"attrs": {"language": language[0]}} if language else {}
        yield {"type": "codeBlock", "content": [text(code)] if code else []} | attrs


def _inline(tokens: list[Token]) -> Iterator[Node]:
    depths = dict.fromkeys(_MARKS.values(), 0)
    href = ""
    for token in tokens:
        if token.nesting:
            depths[_MARKS[token.type.rpartition("_")[0]]] += token.nesting
            href = str(token.attrs.get("href", href))
        elif token.type in ("softbreak", "hardbreak"):
            yield {"type": "hardBreak"}
        elif token.content:
            marks: list[Node] = (
                [{"type": "link", "attrs": {"href": href}}] if depths["link"] else []
            )
            if token.type == "code_inline":
                yield text(token.content, {"type": "code"}, *marks)  # Code takes no other mark.
            else:
                marks += [{"type": name} for name, n in depths.items() if n and name != "link"]
                yield text(token.content, *marks)
