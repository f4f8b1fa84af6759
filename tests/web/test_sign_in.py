import pytest
from argon2 import PasswordHasher
from yarl import URL

from hub.settings import Settings
from hub.web.callers import caller_of
from tests.clients import Org
from tests.conftest import sqlite_only
from tests.web.visitors import sign_in_link

pytestmark = sqlite_only
PASSWORD = "correct horse battery"
BY_HAND = {"Sec-Fetch-Site": "none"}


async def test_a_password_leads_to_the_page_that_was_asked_for(owner, visitor):
    await owner.submit("/account", "/account/password", password=PASSWORD)
    guest = await visitor()
    form = await guest.get("/projects/OPS?view=list")

    wrong = await guest.submit(form, "/sign-in", 401, email=" Owner@Example.com", password="nope1")
    assert "don't match" in wrong.text and "nope1" not in wrong.source
    page = await guest.submit(wrong, "/sign-in", password=PASSWORD)
    assert page.url.path_qs == "/projects/OPS?view=list"


@pytest.mark.parametrize("target", ["//a.test", "/\\a.test", "https://a.test", "/\t/a.test", "x"])
async def test_signing_in_never_leads_to_another_site(owner, target):
    page = await owner.get("/sign-in", 303, params={"next": target}, allow_redirects=False)
    assert page.headers["Location"] == "/"


async def test_someone_in_two_organizations_is_asked_which(hub, session, owner, visitor):
    other = await visitor((await Org.found(hub, session, "Globex")).owner)
    for each in (owner, other):
        await each.submit("/account", "/account/password", password=PASSWORD)
    guest = await visitor()
    asked = await guest.submit("/", "/sign-in", 422, email="owner@example.com", password=PASSWORD)
    page = await guest.submit(asked, "/sign-in", password=PASSWORD, organization="globex")
    assert "Globex" in page.text and "Acme" not in page.text


async def test_a_link_survives_previews_and_works_once(hub, org, visitor):
    link = URL(await sign_in_link(hub, org.owner.actor)).path
    guest, late = await visitor(), await visitor()
    await guest.get(link, headers={"Sec-Fetch-Site": "cross-site"})
    await guest.get(link, headers=BY_HAND | {"Sec-Purpose": "prefetch"})
    assert (await guest.get("/")).url.path == "/sign-in"

    assert (await guest.get(link, headers=BY_HAND)).url.path == "/"
    assert "has been used" in (await late.submit(link, link, 401)).text


async def test_a_public_hub_always_asks_for_a_click_and_marks_cookies_secure(hub, org, visitor):
    link, scanner = URL(await sign_in_link(hub, org.owner.actor)).path, await visitor()
    hub.settings.public_url = "https://hub.example.com"
    page = await scanner.get(link, headers=BY_HAND)
    assert page.forms(link)
    (cookie,) = page.headers.getall("Set-Cookie")
    assert cookie.startswith("__Host-") and "Secure" in cookie and "HttpOnly" in cookie


async def test_an_invitation_makes_an_account(owner, visitor):
    page = await owner.submit("/people", "/invitations", email="lee@example.com", role="viewer")
    link = URL(page.tree.xpath("//*[@data-shown-once]//code/text()")[0]).path
    assert link not in (await owner.get("/people")).source

    guest = await visitor()
    short = await guest.submit(link, link, 422, name="Lee Chen", password="short")
    assert "Use at least 10 characters." in short.text
    await guest.submit(short, link, password=PASSWORD)
    assert "lee@example.com, viewer of Acme" in (await guest.get("/account")).text
    await (await visitor()).get(link, 404)


async def test_signing_out_ends_the_session_itself(owner, visitor):
    copy = await visitor()
    copy.session.cookie_jar.update_cookies({c.key: c.value for c in owner.session.cookie_jar})
    assert (await copy.get("/")).url.path == "/"
    await owner.submit("/", "/sign-out")
    assert (await copy.get("/")).url.path == "/sign-in"


async def test_an_api_token_is_no_session_and_a_session_no_api_token(org, owner):
    await owner.get("/api/v1/tasks", 401)
    jar = owner.session.cookie_jar
    jar.update_cookies({cookie.key: org.owner.token for cookie in jar}, URL(owner.url))
    assert (await owner.get("/")).url.path == "/sign-in"


async def test_oversized_and_damaged_forms_are_refused_plainly(owner, visitor):
    guest = await visitor()
    assert "at most" in (await guest.post("/sign-in", 413, email="x" * 60_000)).text
    for kind, body in [
        ("multipart/form-data", b"x"),
        ("multipart/form-data; boundary=a", b"--a\r\n\r\nx\r\n--a--"),
        ("application/x-www-form-urlencoded", b"\xff=1"),
        ("application/x-www-form-urlencoded; charset=none", b"a=1"),
    ]:
        page = await owner.request(
            "POST", "/tasks", None, data=body, headers={"Content-Type": kind}
        )
        assert 400 <= page.status < 500, kind


@pytest.mark.parametrize(
    ("peer", "headers", "proxies", "caller"),
    [
        ("127.0.0.1", [], 1, "127.0.0.1"),
        ("127.0.0.1", ["made up, 192.0.2.7"], 1, "192.0.2.7"),
        ("172.18.0.5", ["192.0.2.1", "10.1.2.3:50123"], 1, "10.1.2.3"),
        ("::1", ["192.0.2.1, [2001:db8::5]:443, 10.0.0.1"], 2, "2001:db8::/64"),
        ("127.0.0.1", ["::ffff:192.0.2.7"], 2, "192.0.2.7"),
        ("127.0.0.1", ["unknown"], 1, "127.0.0.1"),
        ("127.0.0.1", ["192.0.2.7"], 0, "127.0.0.1"),
        ("93.184.216.34", ["192.0.2.7"], 1, "93.184.216.34"),
    ],
)
def test_only_what_a_proxy_added_names_the_caller(database, peer, headers, proxies, caller):
    assert caller_of(peer, headers, proxies) == caller


def test_a_hub_that_callers_reach_directly_trusts_no_forwarded_address(database):
    assert Settings(host="10.0.0.2").proxies_in_front == 0
    assert Settings(host="10.0.0.2", public_url="https://hub.example.com").proxies_in_front == 1
    assert Settings(host="10.0.0.2", proxies=2).proxies_in_front == 2


async def test_behind_a_proxy_one_caller_locks_nobody_else_out(owner, visitor, monkeypatch):
    monkeypatch.setattr("hub.safety.secrets._hasher", lambda: PasswordHasher(1, 8, 1))
    await owner.submit("/account", "/account/password", password=PASSWORD)
    pest, other = await visitor(), await visitor()
    pest.session.headers["X-Forwarded-For"] = "192.0.2.1"
    other.session.headers["X-Forwarded-For"] = "192.0.2.2"
    csrf = await pest.csrf()

    async def until_limited(path, emails):
        for email in emails:
            form = {"_csrf": csrf, "email": email, "password": "a wrong guess"}
            if (await pest.request("POST", path, None, data=form)).status == 429:
                return
        pytest.fail(f"{path} has no limit")

    await until_limited("/sign-in", ["owner@example.com"] * 20)
    for path in ("/sign-in", "/forgot-password"):
        await until_limited(path, (f"{number}@example.com" for number in range(200)))
    await other.post("/forgot-password", email="lee@example.com")
    await other.post("/sign-in", email="owner@example.com", password=PASSWORD)
