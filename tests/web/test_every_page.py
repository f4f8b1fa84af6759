"""Walks every declared page and form, so that a new one can't forget a check."""

import re
from itertools import product
from types import SimpleNamespace

import pytest
from sqlalchemy import bindparam, func, select

from hub.control_plane.accounts.organizations import found_organization
from hub.protocol.accounts import NewOrganization
from hub.store.statements import sql
from hub.store.tables.system import Event
from hub.web.pages import palette
from hub.web.wiring import find_pages
from tests.clients import Org
from tests.conftest import sqlite_only

ROUTES = [route for route in find_pages().routes if route.path != "/live"]
GUARDED = [route for route in ROUTES if route.audience != "anyone"]
SECRET = "Zanzibar"
# What a viewer may do to their own account.
PERSONAL = ("/account/", "/inbox/", "/sign-out")
# As the pages' script sends a form. A refusal is then a sentence, with no page to render around it.
SCRIPTED = {"Hub-Form": "1"}
_EVENTS = sql(
    select(func.count())
    .select_from(Event)
    .where(Event.org_id == bindparam("org_id"), Event.kind != "export.made")
)
DEAD_END = "//*[@class='empty'][not(.//a | .//button | .//input[@type='file'])]"
_PARAMETER = re.compile(r"\{(\w+)(?::[^}]*)?\}")


@pytest.fixture
async def world(org):
    """A value for each kind of path parameter, and a body that suits the most forms."""
    task = await org.in_review(title=f"{SECRET} plan")
    member = await org.add_person(name=f"{SECRET} person")
    comment = await org.owner.post(f"/tasks/{task['id']}/comments", body=SECRET)
    invitation = await org.owner.post("/invitations", email="zanzibar@example.com")
    await org.owner.post("/projects/OPS/members", person_id=member.id)
    ids = {
        "task": task["id"],
        "project": org.project["id"],
        "agent": org.agent["id"],
        "runtime": org.runtime.id,
        "person": member.id,
        "comment": comment["id"],
        "invitation": invitation["id"],
        "submission": task["submission_id"],
        "token": (await org.owner.post("/tokens", name=SECRET))["id"],
        "connection": (await org.owner.post("/connections", kind="web", name=SECRET))["id"],
        "team": (await org.owner.post("/teams", name=SECRET))["id"],
        "kind": "web",
        "workflow": (await org.owner.get("/workflows/assignment"))["id"],
        "workflow_run": (await org.owner.items("/workflows/assignment/runs"))[0]["id"],
    }
    body = {
        **{f"{noun}_id": ids[noun] for noun in ("task", "project", "person")},
        **{"name": "New", "title": "New", "body": "New", "key": "NEW", "handle": "new"},
        **{"email": "new@example.com", "decision": "accept", "status": "backlog"},
        **{"role": "member", "lease_seconds": "5"},
    }
    return ids, body


def address(route, ids):
    return _PARAMETER.sub(lambda found: ids.get(found[1], "unknown"), route.path)


def named(route, ids):
    """Whether the address names something of the organization's."""
    return set(_PARAMETER.findall(route.path)) & (ids.keys() - {"kind"})


async def count_events(org):
    return await org.hub.store.read(lambda db: db.one(_EVENTS, org_id=org.id))


def test_only_the_ways_in_are_open_to_anyone():
    assert {route.path for route in ROUTES if route.audience == "anyone"} == {
        "/sign-in",
        "/sign-in/{token}",
        "/join/{token}",
        "/forgot-password",
        "/sso/{provider}/start",
        "/sso/{host}/callback",
    }


async def test_every_page_renders_under_the_content_policy(owner, world):
    for route in GUARDED:
        if route.method == "GET" and "unknown" not in address(route, world[0]):
            page = await owner.get(address(route, world[0]), expect=None)
            assert page.status == 200, route.path
            if page.headers["Content-Type"].startswith("text/html"):
                assert "default-src 'none'" in page.headers["Content-Security-Policy"]
                assert not page.tree.xpath("//@style | //style | //script[not(@src)]"), route.path
                assert not page.tree.xpath("//form[@method='post'][not(input[@name='_csrf'])]")
                assert len(page.tree.xpath("//h1")) == 1, route.path
                assert not page.tree.xpath(DEAD_END), route.path


@sqlite_only
async def test_in_a_new_organization_each_empty_list_offers_a_first_step(hub, visitor):
    new = NewOrganization(name="New", email="new@example.com")
    founder = await hub.store.write(lambda tx: found_organization(tx, new))
    owner, empty = await visitor(SimpleNamespace(actor=founder)), 0
    for route in GUARDED:
        if route.method == "GET" and "{" not in route.path:
            page = await owner.get(route.path, expect=None)
            if page.headers["Content-Type"].startswith("text/html"):
                assert not page.tree.xpath(DEAD_END), route.path
                empty += len(page.tree.find_class("empty"))
    assert empty > 15


@sqlite_only
async def test_signed_out_everything_leads_to_sign_in(org, visitor, world):
    (ids, body), stranger, before = world, await visitor(), await count_events(org)
    for route in GUARDED:
        path = address(route, ids)
        page = await (stranger.get(path) if route.method == "GET" else stranger.post(path, **body))
        assert page.url.path == "/sign-in", route.path
    assert await count_events(org) == before


@sqlite_only
async def test_no_form_works_without_its_token_or_from_another_site(org, owner, world):
    (ids, body), token, before = world, await owner.csrf(), await count_events(org)
    for route in ROUTES:
        if route.method == "POST":
            for csrf, headers in [
                ({}, {}),
                ({"_csrf": "wröng"}, SCRIPTED),
                ({"_csrf": token}, SCRIPTED | {"Sec-Fetch-Site": "same-site"}),
                ({"_csrf": token}, SCRIPTED | {"Origin": "https://elsewhere.example"}),
            ]:
                path = address(route, ids)
                await owner.request("POST", path, 403, data=body | csrf, headers=headers)
    assert await count_events(org) == before


@sqlite_only
async def test_a_viewer_changes_nothing_and_sees_no_admin_page(org, visitor, world):
    (ids, body), viewer = world, await visitor(await org.add_person("viewer"))
    before = await count_events(org)
    for route in GUARDED:
        path = address(route, ids)
        if route.method == "GET":
            page = await viewer.get(path, expect=403 if route.audience == "admin" else None)
            assert page.status in (200, 403, 404), route.path
            offered = page.tree.xpath("//form[@method='post']/@action")
            assert [action for action in offered if not action.startswith(PERSONAL)] == []
        elif not path.startswith(PERSONAL):
            fields = body | {"role": "executor"} if route.path == "/agents" else body
            page = await viewer.post(path, expect=None, **fields)
            assert page.status == 403 or ("unknown" in path and page.status in (404, 422)), path
    assert await count_events(org) == before


@sqlite_only
async def test_another_organization_finds_nothing(hub, session, org, visitor, world):
    (ids, body), other = world, await Org.found(hub, session, "Rival")
    rival, before = await visitor(other.owner), await count_events(org)
    for route in GUARDED:
        if route.path != "/sign-out":
            path = address(route, ids)
            is_get = route.method == "GET"
            page = await (rival.get(path, None) if is_get else rival.post(path, None, **body))
            assert page.status == 404 if named(route, ids) else page.status < 500, route.path
            assert SECRET.lower() not in page.source.lower(), route.path
    assert await count_events(org) == before


async def test_a_private_project_is_on_no_page_of_an_outsider(org, visitor, world):
    await org.owner.patch("/projects/OPS", private=True, name="Skunkworks")
    outsider = await visitor(await org.add_person())
    for route in GUARDED:
        if route.method == "GET":
            page = await outsider.get(address(route, world[0]), expect=None)
            assert "Skunkworks" not in page.source and f"{SECRET} plan" not in page.source


async def test_junk_in_any_field_or_address_is_never_a_server_error(owner, world):
    (ids, body), token = world, await owner.csrf()
    routes = [route for route in ROUTES if route.path != "/sign-out"]
    fields = [
        "cursor",
        "limit",
        "part",
        "skip",
        "q",
        "todo",
        "next",
        "version",
        "due_at",
        "_page",
        *body,
    ]
    for route, junk in product(routes, ["", "\0", "9" * 5000, "<é>\n%", "0001-01-01"]):
        path = address(route, ids)
        if route.method == "GET":
            page = await owner.get(path, None, params=dict.fromkeys(fields, junk[:200]))
        else:
            data = dict.fromkeys(fields, junk) | {"_csrf": token}
            # The page around a refusal is the same for any cause, so once a route will do.
            options = {"headers": {} if "<" in junk else SCRIPTED, "allow_redirects": False}
            page = await owner.request("POST", path, None, data=data, **options)
        assert page.status < 500, (route.path, junk[:20])


@sqlite_only
async def test_the_palette_leads_to_every_page_that_a_person_may_open(org, visitor):
    unlisted = palette.FOR_ANYONE | palette.FOR_MEMBERS | palette.FOR_ADMINS
    reached = {*unlisted.values(), *(entry.address for entry in find_pages().entries)}
    plain = [r for r in GUARDED if r.method == "GET" and r.repeatable and "{" not in r.path]
    # The first two are among the sidebar's buttons, and the others are steps on the way to a page.
    others = {"/account", "/tasks/new", "/reviews/next", "/knowledge/preview"}
    assert {route.path for route in plain} - reached == others

    for role in ("viewer", "member", "admin"):
        person = await visitor(await org.add_person(role))
        for text, path in unlisted.items():
            is_offered = f'"{path}"' in (await person.get(f"/palette?q={text}")).source
            opens = (await person.get(path, None)).status == 200
            assert is_offered == opens or path == "/people", (role, path)
