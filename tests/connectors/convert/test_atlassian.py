"""ADF and storage format, which must show the same things the same way."""

import copy
import json
import random
import re

import pytest

from hub.connectors.convert import adf, storage
from hub.connectors.convert.adf import adf_to_markdown
from hub.connectors.convert.result import ConversionError
from hub.connectors.convert.storage import storage_to_markdown


def node(kind, *content, **attributes):
    children = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return {"type": kind, "attrs": attributes, "content": children}


def marked(text, kind, **attributes):
    return {"type": "text", "text": text, "marks": [{"type": kind, "attrs": attributes}]}


def extension(key, /, *content, **parameters):
    settings = {"macroParams": {name: {"value": value} for name, value in parameters.items()}}
    return node("bodiedExtension", *content, extensionKey=key, parameters=settings)


def macro(name, body="", **parameters):
    settings = (f'<ac:parameter ac:name="{k}">{v}</ac:parameter>' for k, v in parameters.items())
    body = body and f"<ac:rich-text-body>{body}</ac:rich-text-body>"
    return f'<ac:structured-macro ac:name="{name}">{"".join(settings)}{body}</ac:structured-macro>'


@pytest.mark.parametrize(
    ("tree", "body", "expected"),
    [
        (
            node("panel", "Icy", panelType="warning"),
            macro("warning", "Icy"),
            "> **Warning**\n>\n> Icy",
        ),
        (
            node("expand", "in", title="a_*"),
            macro("expand", "in", title="a_*"),
            "**a\\_\\***\n\nin",
        ),
        (node("status", text="DONE"), macro("status", title="DONE", colour="Green"), "[DONE]"),
        (node("date", timestamp="1775778900000"), '<time datetime="2026-04-09"/>', "2026-04-09"),
        (
            node("mention", id="7", text="@Ada"),
            '<ac:link><ri:user ri:account-id="7"/></ac:link>',
            "@Ada",
        ),
        (
            node("media", id="m", __fileName="a.png"),
            '<ac:image><ri:attachment ri:filename="a.png"/></ac:image>',
            "[Image: a.png]",
        ),
        (extension("jira", key="A-1"), macro("jira", key="A-1", serverId="x"), "A-1"),
        (extension("vendor", "kept", theme="x"), macro("vendor", "kept", theme="x"), "kept"),
        (extension("badge", text="New"), macro("badge", text="New"), "[badge macro: New]"),
        (extension("excerpt", "x", hidden="true"), macro("excerpt", "x", hidden="TRUE"), ""),
        (extension("details", "x", hidden=True), macro("details", "x", hidden="true"), ""),
        (
            marked("x", "textColor", color="#FFFFFF"),
            '<span style="color: rgb(255,255,255);">x</span>',
            "",
        ),
        (marked("x", "link", href="javascript:x"), '<a href="javascript:x">x</a>', "x"),
        (
            node("tableCell", marked("x", "textColor", color="#ffffff"))
            | {"type": "panel", "attrs": {"panelColor": "#0747a6"}},
            macro("panel", '<span style="color:#fff">x</span>', bgColor="#0747A6"),
            "> x",
        ),
        (
            node("codeBlock", "\n <!-- a -->\t```&amp;", language="c++"),
            '<ac:structured-macro ac:name="code">'
            '<ac:parameter ac:name="language">c++</ac:parameter>'
            "<ac:plain-text-body><![CDATA[\n <!-- a -->\t```&amp;]]></ac:plain-text-body>"
            "</ac:structured-macro>",
            "````c++\n\n <!-- a -->\t```&amp;\n````",
        ),
    ],
)
def test_both_formats_agree(tree, body, expected):
    from_adf = adf_to_markdown(node("doc", tree))
    from_storage = storage_to_markdown(body, users={"7": "Ada"})
    assert from_adf.markdown == from_storage.markdown == expected
    assert expected or (from_adf.warnings and from_storage.warnings)


def test_page_links_get_addresses():
    body = '<ac:link ac:anchor="top"><ri:page ri:content-title="A &amp; B"/></ac:link>'
    converted = storage_to_markdown(body, base_url="https://x.example/wiki", space_key="BEE")
    assert converted.markdown == "[A & B](https://x.example/wiki/display/BEE/A+%26+B#top)"


def test_content_that_is_not_stored_is_named_and_warned_of():
    page = '<ac:link><ri:page ri:content-title="Rota"/></ac:link>'
    converted = storage_to_markdown(macro("include", **{"": page}))
    assert converted.markdown == "[Included page: Rota]"
    assert "not stored" in converted.warnings[0]


def test_an_extension_is_read_once():
    body = (
        '<ac:adf-extension><ac:adf-node type="panel"><ac:adf-content><p>once</p></ac:adf-content>'
        "</ac:adf-node><ac:adf-fallback><p>once</p></ac:adf-fallback></ac:adf-extension>"
    )
    assert storage_to_markdown(body).markdown == "> once"


@pytest.mark.parametrize("cut", [20, 60, 70])
def test_a_truncated_page_is_an_error(cut):
    with pytest.raises(ConversionError, match="truncated"):
        storage_to_markdown(macro("info", "<p>Some words of warning</p>")[:cut])


def test_headings_can_be_set_lower():
    document = node("doc", node("heading", "A", level=1), node("heading", "B", level=5))
    assert adf_to_markdown(document, heading_offset=3).markdown == "#### A\n\n###### B"


def test_recognition_and_mentions():
    assert adf.is_adf(node("doc"))
    assert not adf.is_adf([{"type": "doc"}])
    assert storage.is_storage("<p>Hello</p>")
    assert not storage.is_storage('<?xml version="1.0"?><project><p>x</p></project>')
    assert storage.account_ids('<ri:user ri:account-id="1"/>') == {"1"}


def test_endless_nesting_is_refused():
    tree = node("paragraph", "x")
    for _ in range(5000):
        tree = node("blockquote", tree)
    with pytest.raises(ConversionError, match="nested too deeply"):
        adf_to_markdown(tree)


def test_a_value_of_the_wrong_type_costs_only_its_own_node():
    chance = random.Random(1)
    names = ("text", "level", "order", "timestamp", "url", "data", "parameters", "colspan", "id")
    junk = (None, [], {}, [None], {"adf": "{"}, "x", "nan", -1, 1e400, True)
    for _ in range(2000):
        odd = node(chance.choice([*adf._WRITERS, None]), node("tableRow", node("tableCell", "a")))
        odd["attrs"] = {name: copy.deepcopy(chance.choice(junk)) for name in names}
        odd[chance.choice(("attrs", "content", "marks", "text", "x"))] = chance.choice(junk)
        assert "after" in adf_to_markdown(node("doc", odd, node("paragraph", "after"))).markdown


def words(text):
    return set(re.findall(r"[^\W_]+", text))


def test_real_documents_keep_every_word(corpus):
    paths = sorted((corpus / "corpus/atlassian/adf").glob("*.json"))
    assert paths
    for path in paths:
        document = json.loads(path.read_bytes())
        shown = "".join(re.findall(r"[^\W_]+", adf_to_markdown(document).markdown))
        for part in adf._descendants(document):
            assert all(word in shown for word in words(part.get("text", ""))), path.name


def test_real_pages_keep_every_word(corpus):
    paths = sorted((corpus / "corpus/atlassian/storage").glob("*.xml"))
    assert paths
    for path in paths:
        body = path.read_text(encoding="utf-8")
        shown = storage_to_markdown(body).markdown
        for text in re.findall(r"<(?:p|td|li|strong|code|h\d)(?: [^>/]*)?>([^<&]+)<", body):
            assert all(word in shown for word in words(text)), path.name
