import pytest
from yarl import URL

from hub.control_plane.accounts.passwords import Passwords
from hub.protocol.accounts import NewPassword
from tests.clients import Org
from tests.conftest import sqlite_only
from tests.standins import oidc
from tests.web.test_transfer import look


@pytest.fixture(scope="module")
def idp():
    with oidc.provider() as running:
        yield running


@pytest.fixture
def settings(settings, idp):
    settings.allow_hosts = (URL(idp.url).authority,)
    return settings


@pytest.fixture
def connect(org, idp):
    async def add(expect=None, secret=None, **config):
        client_id, real = idp.register(f"{org.owner.url}/sso/127.0.0.1/callback")
        return await org.owner.post(
            "/connections",
            expect,
            kind="oidc",
            name="Okta",
            config={"issuer": idp.url, "client_id": client_id} | config,
            secrets={"client_secret": secret or real},
        )

    return add


async def authorize(who, path, **choice):
    """Goes to the provider, and returns the address that it sends the browser back to."""
    data = {"_csrf": await who.csrf(), "next": "/people"}
    there = await who.request("POST", path, 303, data=data, allow_redirects=False)
    back = await who.request(
        "POST", there.headers["Location"], 302, data=choice, allow_redirects=False
    )
    return back.headers["Location"]


@pytest.fixture
def sign_in(visitor, idp):
    async def through(provider, subject, expect=200, **claims):
        idp.user(subject, **{"email_verified": True} | claims)
        who = await visitor()
        return await who.get(
            await authorize(who, f"/sso/{provider['id']}/start", sub=subject), expect
        )

    return through


async def test_an_account_is_found_by_address_once_and_by_subject_after(org, connect, sign_in, idp):
    provider, proofs = await connect(), idp.proofs
    ada = await org.add_person(name="Ada", email="ada@acme.example")
    await org.add_person(name="Bob", email="bob@acme.example")
    page = await sign_in(provider, "a1", email="Ada@Acme.example")
    assert page.url.path == "/people" and "Ada (you)" in page.text and idp.proofs == proofs + 1
    assert "Ada (you)" in (await sign_in(provider, "a1", email="bob@acme.example")).text
    assert (
        "another Okta account"
        in (await sign_in(provider, "a2", 409, email="ada@acme.example")).text
    )

    [identity] = (await ada.get(f"/people/{ada.id}/identities"))["items"]
    assert (identity["issuer"].rstrip("/"), identity["subject"]) == (idp.url, "a1")
    await (await org.add_person()).delete(f"/identities/{identity['id']}", 403)
    await org.owner.delete(f"/identities/{identity['id']}")
    await sign_in(provider, "a2", email="ada@acme.example")
    await org.owner.patch(f"/people/{ada.id}", active=False)
    assert "deactivated" in (await sign_in(provider, "a2", 403)).text
    await org.owner.delete(f"/connections/{provider['id']}")
    assert (await org.owner.get(f"/people/{ada.id}/identities"))["items"] == []


@sqlite_only
async def test_the_provider_is_asked_again_after_a_day(connect, visitor, idp, clock):
    provider, who = await connect(join_domains=["acme.example"]), await visitor()
    idp.user("d1", email="dee@acme.example", email_verified=True)
    await who.get(await authorize(who, f"/sso/{provider['id']}/start", sub="d1"))
    for hours, path in ((23, "/account"), (2, "/sign-in")):
        clock.advance(hours * 3600)
        assert (await who.get("/account")).url.path == path


async def test_who_may_join(org, connect, sign_in):
    provider = await connect(join_domains=["@Acme.example"], join_role="viewer")
    await org.owner.post("/invitations", email="guest@other.example", role="admin")
    await org.owner.post("/invitations", email="boss@acme.example", role="owner")
    await sign_in(provider, "1", email="new@acme.example", name="New One")
    await sign_in(provider, "2", email="guest@other.example")
    await sign_in(
        provider, "3", email="e@acme.example", email_verified=None, tid="t", xms_edov=True
    )
    await sign_in(provider, "4", 403, email="x@notacme.example")
    await sign_in(provider, "5", 403, email="x@acme.example", email_verified=False)
    await sign_in(provider, "6", 403, email="x@acme.example", xms_edov=False)
    await sign_in(provider, "7", 403, email="owner@example.com")
    await sign_in(provider, "8", 403, email="boss@acme.example")
    people = [(each["name"], each["role"]) for each in await org.owner.items("/people")]
    assert people[1:] == [("New One", "viewer"), ("guest", "admin"), ("e", "viewer")]
    refusals = await org.owner.items("/audit", kind="person.sign_in_refused")
    assert [each["data"]["why"] for each in reversed(refusals)] == [
        "not_invited",
        *["email_unverified"] * 2,
        *["owner_links_by_hand"] * 2,
    ]


@sqlite_only
async def test_an_answer_works_once_in_time_in_the_browser_that_asked(connect, visitor, idp, clock):
    start = f"/sso/{(await connect(join_domains=['acme.example']))['id']}/start"
    idp.user("m", email="m@acme.example", email_verified=True)
    first, second = await visitor(), await visitor()
    stolen = URL(await authorize(first, start, sub="m"))
    assert "another browser" in (await second.get(str(stolen), 403)).text
    own = URL(await authorize(second, start, sub="m"))
    swapped = own.update_query(code=stolen.query["code"])
    assert "PKCE failed" in (await second.get(str(swapped), 403)).text
    own = await authorize(second, start, sub="m")
    assert "Another provider" in (await second.get(own.replace("/127.0.0.1/", "/x/"), 403)).text
    denied = await authorize(second, start, action="deny")
    assert "did not sign you in" in (await second.get(denied, 403)).text
    late = await authorize(second, start, sub="m")
    clock.advance(601)
    await second.get(late, 403)
    good = await authorize(second, start, sub="m")
    await second.get(good)
    await second.get(good, 403)


@sqlite_only
async def test_attempts_are_rate_limited(visitor):
    who = await visitor()
    for _ in range(400):
        if (page := await who.get("/sso/x/callback", None)).status != 403:
            break
    assert page.status == 429 and page.headers["Retry-After"]


@sqlite_only
async def test_a_wrong_setting_is_named_before_it_is_saved(connect, idp):
    assert "client ID with this secret" in (await connect(422, "wrong"))["detail"]
    okta = {"errorCode": "invalid_client", "errorSummary": "Invalid value for 'client_id'."}, 400
    auth0 = {"error": "access_denied", "error_description": "Unauthorized"}, 401
    for refusal in (okta, auth0):
        idp.refusals.append(refusal)
        assert "client ID with this secret" in (await connect(422))["detail"]
    assert "no OpenID Connect provider" in (await connect(422, issuer=f"{idp.url}/x"))["detail"]
    assert "https://" in (await connect(422, issuer="acme"))["detail"]
    await connect(issuer=f" {idp.url}/.well-known/openid-configuration")


async def test_passwords_can_be_turned_off_for_all_but_owners(hub, org, connect, visitor):
    ada = await org.add_person(email="ada@acme.example")
    for person in (ada, org.owner):
        await hub.service(Passwords).change(person.actor, NewPassword(password="long enough"))
    await connect(required=True)
    who, typed = await visitor(), {"password": "long enough"}
    page = await who.submit("/sign-in", "/sign-in", 403, email="ada@acme.example", **typed)
    assert "single sign-on" in page.text
    await who.submit("/sign-in", "/sign-in", email="owner@example.com", **typed)

    invited, newcomer = (
        await org.owner.post("/invitations", email="b@acme.example"),
        await visitor(),
    )
    path = URL(invited["url"]).path
    assert not (await newcomer.get(path)).forms(path)
    await newcomer.post(path, 403, name="Bo", **typed)
    assert "b@acme.example" not in [each["email"] for each in await org.owner.items("/people")]


async def test_with_several_organizations_none_is_listed_unasked(hub, session, connect, visitor):
    await connect()
    who = await visitor()
    assert "Continue with Okta" in (await who.get("/sign-in")).text
    await Org.found(hub, session, "Other")
    assert "Okta" not in (await who.get("/sign-in")).text
    assert "Okta" not in (await who.get("/sign-in?organization=Other")).text
    assert "Continue with Okta" in (await who.get("/sign-in?organization=acme")).text


@sqlite_only
async def test_an_owner_sets_it_up_and_signs_in_with_it_in_chromium(org, idp, browse):
    client_id, secret = idp.register(f"{org.owner.url}/sso/127.0.0.1/callback")
    page = await browse(org.owner, "/connections/new/oidc")
    typed = {"Name": "Okta", "Issuer": idp.url, "Client ID": client_id, "Client secret": secret}
    for label, text in typed.items():
        await page.get_by_label(label, exact=True).fill(text)
    await page.keyboard.press("Enter")

    async def at_the_provider():
        await page.get_by_placeholder("sub").fill("the-owner")
        await page.keyboard.press("Enter")

    await page.locator("#sso").wait_for()
    await look(page)
    await page.get_by_role("button", name="Link my account").press("Enter")
    await at_the_provider()
    await page.locator("#sso").get_by_text("Linked", exact=True).wait_for()
    await look(page)
    assert await page.locator("#no-password").count() == 0
    await page.context.clear_cookies()
    await page.goto(f"{org.owner.url}/sso/127.0.0.1/callback")
    await look(page)
    await page.goto(f"{org.owner.url}/people")
    await look(page)
    await page.get_by_role("button", name="Continue with Okta").press("Enter")
    await at_the_provider()
    await page.get_by_text("(you)").wait_for()
    assert page.url == f"{org.owner.url}/people"
