"""A limit on the work of parsing Markdown, which the length of a text does not give.

A character of dense markup costs ten times one of prose, and a table's short rows are filled up
with cells, so a few kilobytes can ask for millions.
"""

from typing import TYPE_CHECKING

from hub.errors import Invalid

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline

# 100,000 characters of prose, with a link, bold words and code in each line, take half as many.
MAX_STEPS = 40_000


class Tangled(Invalid):
    pass


def limited(parser: "MarkdownIt") -> "MarkdownIt":
    """Makes `parser` raise `Tangled` at a text that takes too many steps."""

    def step(state: "StateBlock | StateInline", pieces: int) -> bool:
        state.env["steps"] = taken = state.env.get("steps", 0) + 1
        if taken + pieces > MAX_STEPS:
            raise Tangled("The text has too much markup. Split it, or put data in a code block.")
        return False

    def block(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        state.env["blocks"] = len(state.tokens)
        return step(state, len(state.tokens))

    def inline(state: "StateInline", silent: bool) -> bool:
        return step(state, state.env.get("blocks", 0))

    # Asked at each line of these, and of a table.
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "limit", block, {"alt": interrupts})
    parser.inline.ruler.before("text", "limit", inline)
    return parser
