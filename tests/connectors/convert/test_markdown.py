import random

import pytest
from markdown_it import MarkdownIt

from hub.connectors.convert import markdown as md
from hub.connectors.convert.result import ConversionError, finish
from hub.safety.escaping import escape

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"*_`~\\<>[]()!&#-+=|:.1ab \n", "&amp;", "http://x", "1. ", "<b>", "](x)", "```"]


def texts(seed):
    chance = random.Random(seed)
    return ("".join(chance.choices(PIECES, k=chance.randint(1, 10))) for _ in range(3000))


def test_escaped_text_reads_as_it_was_typed():
    for text in texts(1):
        tokens = PARSER.parse(escape(text))
        shown = [
            child.content if child.type == "text" else " " if "break" in child.type else "MARKUP"
            for token in tokens
            for child in token.children or ()
        ]
        if not any(line.startswith("    ") for line in text.split("\n")):
            assert "".join("".join(shown).split()) == "".join(text.split()), repr(text)


def test_code_keeps_every_character():
    for text in texts(2):
        assert PARSER.parse(md.code_block(text + "\n"))[0].content == text + "\n"
        if text.strip() and "\n" not in text:
            [span] = PARSER.parse(md.table([[md.code_span(text)]]))[4].children
            assert span.content == text


def test_ordinary_text_needs_no_escapes():
    text = r"snake_case 3 * 4 [1] C:\Users a < b AT&T #1 -5 1.5 ~3"
    assert escape(text) == text


def test_a_link_target_cannot_break_out():
    assert md.link("a]b", "https://x.example/a (b)") == r"[a\]b](https://x.example/a%20%28b%29)"


def test_merged_cells_keep_their_columns():
    rows = [
        ["a", "b", "c"],
        [md.Cell("x", 2, 2), "1"],
        ["2"],
        ["p", "q", md.Cell("r", 1, 2)],
        ["s"],
    ]
    assert md.table(rows).split("\n")[2:] == [
        "| x |  | 1 |",
        "| x |  | 2 |",
        "| p | q | r |",
        "| s |  | r |",
    ]


def test_a_cell_holds_paragraphs_code_and_tables():
    inner = md.table([["k", "v|w"], ["1", "2"]])
    cell = md.join_blocks(["one", md.code_block("if a:\n  b"), inner])
    assert md.table([[cell]]).startswith(r"| one<br>`if a:`<br>`  b`<br>k ¦ v\\|w<br>1 ¦ 2 |")


def test_spans_cannot_blow_a_table_up():
    with pytest.raises(ConversionError, match="cells"):
        md.table([[md.Cell("x", 10**9)] * 10_000])


def test_the_hash_is_of_the_sanitized_text():
    assert finish("a<!-- 1 -->\r\nb\n").sha256 == finish("a\nb").sha256 != finish("ab").sha256
