"""Every page that the app declares, in Chromium, so that a new one can't be left out."""

from functools import partial

import pytest
from yarl import URL

from hub.chat.accounts import link_url
from hub.chat.platform import ChatUser
from hub.protocol.sso import SsoSettings
from hub.store.tables.system import Connection
from tests.api.rows import ids_of_everything
from tests.conftest import sqlite_only
from tests.web.accessibility import accessibility_problems, check_accessibility
from tests.web.test_every_page import GUARDED, ROUTES, address
from tests.web.visitors import sign_in_link

pytestmark = [sqlite_only, pytest.mark.timeout(600)]

ODD = "<img src=x> שלום 🎉 " + "w" * 300
ROWS = {"templates": "review_template", "areas": "area", "rule-sets": "rule_set"}
TOO_WIDE = """() => [...document.querySelectorAll("html, .topbar, .scroller, .cards")]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || "html")"""

# Loading axe-core anew for each page would cost more than running it.
SHOW = """async (url) => {
  const fresh = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
  const { showTimes } = await import(new URL("times.js", document.scripts[0].src));
  showTimes(fresh);
  document.title = fresh.title;
  document.getElementById("page").replaceWith(fresh.getElementById("page"));
  for (const each of document.querySelectorAll("details")) each.open = true;
  const sidebar = document.getElementById("sidebar");
  const look = [sidebar?.textContent, sidebar?.querySelector("[aria-current]")?.children.length];
  return [look.join(), document.querySelectorAll("img[src=x]").length];
}"""


def add_provider(tx, owner):
    """Its pages show without a word from the provider, so none need run."""
    config = SsoSettings(issuer="https://id.example", client_id="hub").model_dump(mode="json")
    return tx.insert(
        Connection,
        org_id=owner.org_id,
        kind="oidc",
        name=ODD + "3",
        config=config,
        sealed_secrets="",
        facts={},
        created_by=owner.id,
    )


@pytest.fixture
async def paths(org, owner):
    """Each page, of an organization whose names are as awkward as they can be."""
    ids = {name.removesuffix("_id"): row for name, row in (await ids_of_everything(org)).items()}
    jira = {"site_url": f"{org.owner.url}/no-jira-here", "email": "bot@example.com"}
    await org.hub.store.write(
        lambda tx: tx.update(tx.lock(Connection, ids["connection"]), config=jira, name=ODD)
    )
    web = await org.owner.post("/connections", kind="web", name=ODD + "2")
    ids |= {"connection": web["id"], "kind": "web", "workflow": ids["workflow_name"]}
    await org.owner.patch(f"/tasks/{ids['task']}", title=ODD, labels=[ODD[:100]])
    await org.owner.post(f"/tasks/{ids['task']}/comments", body=ODD)
    for noun in ("project", "agent", "runtime", "team"):
        await org.owner.patch(f"/{noun}s/{ids[noun]}", name=ODD)
    await org.add_person(name=ODD)
    ids["offer"] = URL(link_url(org.hub, web["id"], ChatUser("U1", ODD))).name

    provider = await org.hub.store.write(partial(add_provider, owner=org.owner.actor))

    found = ["/nowhere", "/?view=list", "/connections/new/oidc", f"/connections/{provider.id}"]
    for route in GUARDED:
        if route.method == "GET":
            row = next((ids[noun] for word, noun in ROWS.items() if word in route.path), "unknown")
            path = address(route, ids | {"row": row})
            assert "unknown" not in path, f"{route.path} needs a row in tests/api/rows/"
            if (await owner.get(path, None)).headers["Content-Type"].startswith("text/html"):
                found.append(path)
    return found


async def test_no_page_has_a_serious_problem_or_overflows_a_phone(org, browse, paths):
    page = await browse(org.owner, "/nowhere", reduced_motion="reduce")
    problems, sidebars, widths = {}, set(), [375, 1280]

    async def look_at(url):
        sidebar, images = await page.evaluate(SHOW, url)
        found = ["an image"] * images
        # The sidebar is most of a page's text, so each different one is checked once.
        checked = ["#sidebar"] * (sidebar in sidebars)
        sidebars.add(sidebar)
        widths.reverse()  # Resizing is dear, so each page begins at the width of the last.
        for width in widths:
            if width != page.viewport_size["width"]:
                await page.set_viewport_size({"width": width, "height": 800})
            found += [f"{box} is wider than {width}" for box in await page.evaluate(TOO_WIDE)]
            if width == max(widths):
                found += await accessibility_problems(page, checked)
        if found:
            problems[url] = found

    for path in paths:
        await look_at(path)
    await page.context.clear_cookies()
    invitation = await org.owner.post("/invitations", email="new@example.com")
    ways_in = {
        "/join/{token}": invitation["url"],
        "/sign-in/{token}": await sign_in_link(org.hub, org.owner.actor),
        "/sso/{host}/callback": "/sso/id.example/callback",
    }
    for route in ROUTES:
        if route.method == "GET" and route.audience == "anyone":
            await look_at(ways_in.get(route.path, route.path))
    assert not problems, "\n".join(f"{url}: {found}" for url, found in problems.items())


async def test_the_check_sees_a_problem_that_only_one_theme_has(org, browse):
    page = await browse(org.owner)
    await check_accessibility(page)
    await page.locator("h1").evaluate("heading => heading.style.color = '#222'")
    [problem] = await accessibility_problems(page)
    assert problem.startswith("dark: color-contrast")
