import pytest

from hub.chat.markup import plain_text
from hub.connectors.jira.adf_writer import markdown_to_adf
from hub.control_plane.tasks.mention_syntax import mentioned_handles
from hub.errors import Invalid
from hub.web.render.markdown import render_markdown

# Each row of one letter is filled up to 250 cells.
WIDE_TABLE = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250 + "\n"


@pytest.mark.parametrize("text", ["[" * 99_000, WIDE_TABLE * 60], ids=["brackets", "tables"])
def test_tangled_text_is_shown_as_typed_and_still_mentions(text):
    text = f"@ada <b>\n\n{text}"
    assert render_markdown(text) == f"<pre>{text.replace('<b>', '&lt;b&gt;')}</pre>"
    assert plain_text(text) == text
    assert mentioned_handles(text) == ["ada"]
    with pytest.raises(Invalid, match="too much markup"):
        markdown_to_adf(text)


def test_the_longest_comment_may_have_markup_in_every_line():
    line = "Some **bold** words, `code` and [a link](https://example.com/a) in a line of prose.\n\n"
    lines = 100_000 // len(line)
    assert render_markdown(line * lines).count("<strong>") == lines


def test_code_and_quotes_mention_nobody_beside_tangled_text():
    text = "`@bo` @ada\n\n```\n@cy\n```\n\n> @di\n\n" + "[" * 99_000
    assert mentioned_handles(text) == ["ada"]
