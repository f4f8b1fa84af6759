import pytest

from hub.connectors.convert.html import html_title, html_to_markdown
from hub.connectors.convert.result import ConversionError


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("", ""),
        ("<p>a\n  b<br>c</p><div>d</div>e", "a b  \nc\n\nd\n\ne"),
        ("<p><b>one </b><b><i>two</i></b> <code>a*b</code></p>", "**one *two*** `a*b`"),
        ("<p># not a heading, &lt;b&gt; 10<sup>3</sup></p>", "\\# not a heading, \\<b> 10^3"),
        ("Look!<a href='/a b'>here</a>", "Look\\![here](https://x.example/a%20b)"),
        ("<a href='javascript:go()'>go</a>", "go"),
        ("<img src='a.png' alt='A cat'>", "[Image: a.png - A cat](https://x.example/d/a.png)"),
        ("<base href='/e/'><a href=f>f</a>", "[f](https://x.example/e/f)"),
        ("<ol start=3><li>a</li><ul><li>b</ul><li value=9>c</ol>", "3. a\n   - b\n9. c"),
        (
            "<pre><code class=language-py>if a:\n\t<b>b</b> <i>c</i>  # `x`</code></pre>",
            "```py\nif a:\n\tb c  # `x`\n```",
        ),
        (
            "<table><caption>T</caption><tfoot><tr><td>f<td>g</tfoot><thead><tr><th>a<th>b</table>",
            "T\n\n| a | b |\n| --- | --- |\n| f | g |",
        ),
        ("<table><tr><td><p>only</p><p>layout</p></table>", "only\n\nlayout"),
        ("<details><summary>More</summary>inside</details>", "More\n\ninside"),
        ("<title>T</title><main>a</main></body></html><p>late</p>", "a\n\nlate"),
        ("<my-widget>kept</my-widget><embed>after", "keptafter"),
        ("<ul><li><input type=checkbox checked> done</ul>", "- [x] done"),
    ],
)
def test_structure(page, expected):
    assert html_to_markdown(page, base_url="https://x.example/d/page").markdown == expected


@pytest.mark.parametrize(
    "hidden",
    [
        "<p hidden>secret</p>",
        "<!-- secret -->",
        "<template><p>secret</p></template>",
        "<noscript>secret</noscript>",
        "<dialog>secret</dialog>",
        *(
            f'<div style="{style}"><b>secret</b></div>'
            for style in (
                "DISPLAY:/**/none !important;display:block",
                "displ\\61y:none",
                "visibility:collapse",
                "opacity:0.0",
                "font-size:.01em",
                "font:0/0 a",
                "color:#fefefe",
                "color:rgba(0,0,0,0)",
                "color:navy;background:navy",
                "position:absolute;left:-9999px",
                "text-indent:-100em",
                "max-height:0;overflow:hidden",
                "clip:rect(0,0,0,0)",
                "transform:scale(0)",
            )
        ),
        "<font color=white>secret</font>",
        "<style>.a>.b,#c{display:none}</style><p class=a><i class='z b'>secret</i><i id=c>secret",
        "<style>@media screen{p[data-x]{opacity:0}}</style><p data-x>secret</p>",
        "<link rel=stylesheet href=a.css><p class=sr-only>secret</p>",
        "<table><tr><th>a<tr hidden><td>secret</table>",
        "<ul><li style='display:none'>secret</ul>",
        "<pre>a<span hidden>secret</span></pre>",
    ],
)
def test_what_a_reader_does_not_see_is_left_out_with_a_warning(hidden):
    converted = html_to_markdown(f"<p>seen</p>{hidden}")
    assert "seen" in converted.markdown
    assert "secret" not in converted.markdown
    assert "does not see" in converted.warnings[0]


@pytest.mark.parametrize(
    "page",
    [
        "<div style='background:#123'><p style='color:white'>seen</p></div>",
        "<table><tr><td bgcolor=navy><font color=white>seen</font></table>",
        "<div style='font-size:0'><span style='font-size:14px'>seen</span></div>",
        "<div style='visibility:hidden'><p style='visibility:visible'>seen</p></div>",
        "<style>p{display:none}#a{display:block}</style><p id=a>seen</p>",
        "<style>@media print{p{display:none}}p:hover{display:none}</style><p>seen</p>",
        "<style>@media(max-width:600px){p{display:none}}</style><p>seen</p>",
        "<style>body{display:none}</style><p aria-hidden=true>seen</p>",
        "<link rel=stylesheet href=a.css><p class='hidden md:block' style='color:#fff'>seen</p>",
    ],
)
def test_what_only_looks_hidden_is_kept(page):
    assert html_to_markdown(page)[::2] == ("seen", [])


def test_encodings():
    assert html_to_markdown("<meta charset=koi8-r><p>привет".encode("koi8-r")).markdown == "привет"
    assert html_to_markdown("<p>Łódź".encode("cp1250"), charset="cp1250").markdown == "Łódź"
    assert html_title("<title>Café\n menu</title>".encode()) == "Café menu"


@pytest.mark.parametrize(
    ("page", "encoding", "charset"),
    [
        ("<meta charset=iso-8859-15>\n<p>5 €", "iso8859-15", None),
        ("<meta charset=iso-8859-1>\n<p>5 €", "cp1252", None),
        ("<meta charset=iso-8859-1>\n<p>5 €", "utf-8", None),
        ("<meta charset=koi8-r>\n<p>5 €", "cp1252", "latin1"),
        ("<p>5 €", "utf-8", "iso-8859-1"),
        ("<p>5 €", "utf-16", "iso-8859-1"),
    ],
)
def test_a_declared_encoding_is_followed_unless_the_bytes_are_unicode(page, encoding, charset):
    assert html_to_markdown(page.encode(encoding), charset=charset)[::2] == ("5 €", [])


def test_a_guessed_encoding_brings_a_warning():
    converted = html_to_markdown("<p>Café crème".encode("cp1252"))
    assert converted.markdown == "Café crème"
    assert "Read as Windows-1252" in converted.warnings[0]


@pytest.mark.parametrize("depth", [1500, 50_000])
def test_endless_nesting_is_refused(depth):
    with pytest.raises(ConversionError, match="nested too deeply"):
        html_to_markdown("<div>" * depth + "x")
