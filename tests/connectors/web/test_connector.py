import pytest
from yarl import URL

from hub.connectors.convert.result import ConversionError
from hub.connectors.errors import ConnectorError, Gone, Throttled, Withheld
from hub.connectors.fields import pasted_url
from hub.connectors.transfer import MAX_REPLY_BYTES
from hub.connectors.web.scopes import covering
from tests.connectors.conformance.driver import driving
from tests.standins.base import Status
from tests.standins.website import Website


@pytest.fixture
def site():
    with Website() as site:
        yield site


@pytest.fixture
def other():
    with Website() as other:
        yield other


@pytest.fixture
async def driver(site):
    async with driving("web", {}, {}) as driver:
        await driver.enable(site.url)
        yield driver


@pytest.mark.parametrize(
    ("address", "covered"),
    [
        ("https://docs.example/guide", True),
        ("HTTP://WWW.Docs.Example/guide/a/?b=c#d", True),
        ("docs.example:443/%67uide/a", True),
        ("https://docs.example/guide-old", False),
        ("https://docs.example/guide/../admin", False),
        ("https://docs.example/guide/%2e%2e/admin", False),
        ("https://docs.example/guide/..%2Fadmin", False),
        ("https://docs.example/guide/..;/admin", False),
        ("https://docs.example:8443/guide", False),
        ("https://docs.example.test/guide", False),
        ("https://a.docs.example/guide", False),
    ],
)
def test_a_scope_covers_whole_names_below_it(address, covered):
    assert bool(covering(pasted_url(address), ["docs.example/guide"])) == covered


async def test_a_page_is_titled_decoded_and_linked_from_where_it_ended_up(site, driver):
    page = '<title>Café</title><p>Größe <a href="b">next</a><span hidden>secret</span>'
    address = site.put("/new/a", page.encode("cp1252"), "text/html; charset=windows-1252")
    site.redirects["/old"] = "/new/a"
    item = await driver.item(f"{site.url}/old")
    assert (item.title, item.url) == ("Café", address)
    assert await driver.text(item) == f"Größe [next]({site.url}/new/b)"


async def test_text_is_read_in_the_encoding_that_its_site_names(site, driver):
    address = site.put("/a.txt", "5 €".encode("iso8859-15"), "text/plain; charset=iso-8859-15")
    assert await driver.read(address) == "5 €"


async def test_a_file_is_named_by_its_type_or_its_header(site, driver):
    named = {"Content-Disposition": "attachment; filename*=UTF-8''Pl%C3%A4ne.docx"}
    expected = {
        site.put("/paper/2401.0001", b"%PDF", "application/pdf"): ".pdf",
        site.put("/get", b"PK", "application/octet-stream", **named): "Pläne.docx",
        site.put("/LICENSE", b"text", "text/plain"): "LICENSE.txt",
    }
    for address, name in expected.items():
        assert (await driver.connector.fetch(await driver.item(address))).name.endswith(name)
    assert await driver.read(site.put("/a.py", "x = 1", "text/plain")) == "x = 1"
    api = site.put("/api", "[1]", "application/json")
    assert await driver.read(api) == "```\n[1]\n```"


async def test_the_version_needs_no_etag(site, driver):
    site.sends_etags = False
    item = await driver.item(site.put("/a", "<p>alpha"))
    assert (await driver.inspect(item.id, item)).version == item.version
    site.put("/a", "<p>bravo")
    assert (await driver.inspect(item.id, item)).version != item.version


async def test_no_request_leaves_for_an_address_in_no_scope(site, other, driver):
    address = other.put("/a", "<p>alpha")
    assert (await driver.item(address)).containers == {}
    site.redirects["/a"] = address
    with pytest.raises(Withheld):
        await driver.item(f"{site.url}/a")
    assert other.requests == []
    scope = await driver.enable(other.url)
    assert list((await driver.item(f"{site.url}/a")).containers) == [scope.id]


async def test_every_public_site_does_not_include_listed_private_hosts(site, other, driver):
    await driver.enable("*")
    site.redirects["/away"] = address = other.put("/a", "<p>alpha")
    for start in (address, f"{site.url}/away"):
        with pytest.raises(ConnectorError, match="private"):
            await driver.item(start)
    assert other.requests == []
    assert "*" not in (await driver.item(site.put("/a", "<p>bravo"))).containers


async def test_a_pause_holds_back_only_the_site_that_asked(site, other, driver):
    await driver.enable(other.url)
    site.inject(Status(429, retry_after=300))
    with pytest.raises(Throttled):
        await driver.item(site.put("/a", "<p>alpha"))
    assert await driver.read(other.put("/a", "<p>bravo")) == "bravo"


async def test_a_sign_in_form_does_not_replace_a_page(site, driver):
    form = site.put("/users/sign_in", "<p>Welcome<input type=password>")
    site.redirects["/a"] = form
    with pytest.raises(Gone, match="sign-in"):
        await driver.item(f"{site.url}/a")
    assert "Welcome" in await driver.read(form)


async def test_what_cannot_be_read_says_why(site, driver):
    site.redirects |= {"/loop": "/loop", "/ftp": "ftp://127.0.0.1/a"}
    reasons = {
        f"{site.url}/loop": "circle",
        f"{site.url}/ftp": "not a web page",
        site.put("/photo", b"\x89PNG", "image/png"): "can't turn",
        site.put("/app", "<div id=root></div><script>start()</script>"): "scripts",
        site.put("/packed", b" " * (MAX_REPLY_BYTES + 1)): "limit of 25 MB",
        str(URL(site.url).with_user("ann").with_password("pw")): "Remove the login",
    }
    for address, reason in reasons.items():
        with pytest.raises((ConnectorError, ConversionError), match=reason):
            await driver.read(address)
