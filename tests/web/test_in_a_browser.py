"""What only scripts and styles do. Every test also fails on a console error."""

import asyncio
import re

import pytest

from tests.conftest import sqlite_only

pytestmark = sqlite_only
expect = pytest.importorskip("playwright.async_api").expect


def column(page, status):
    return page.locator(f"[data-column={status}]")


async def test_two_viewers_see_a_card_created_dragged_and_moved_by_keys(org, browse):
    await org.task(title="Old")
    mover, watcher = await browse(org.owner), await browse(await org.add_person("viewer"))

    await mover.keyboard.press("c")
    await mover.keyboard.type("Oil the hinge")
    await mover.keyboard.press("Control+Enter")
    await expect(column(watcher, "todo")).to_contain_text("Oil the hinge")
    await expect(mover.get_by_text("Created OPS-2.")).to_be_visible()

    card = mover.get_by_role("link", name="Oil the hinge")
    await card.drag_to(column(mover, "in_progress"))
    await expect(column(watcher, "in_progress")).to_contain_text("Oil the hinge")

    await expect(mover.get_by_text("OPS-2 is now In progress.")).to_be_visible()
    for status in ("todo", "backlog"):
        await mover.keyboard.press("Shift+ArrowLeft")
        await expect(column(watcher, status)).to_contain_text("Oil the hinge")
    await expect(card).to_be_focused()

    await mover.keyboard.type("sd")
    await org.task(title="Arrives while the menu is open")
    await expect(column(mover, "todo")).to_contain_text("Arrives")
    await mover.keyboard.press("Enter")
    await expect(column(watcher, "done")).to_contain_text("Oil the hinge")


async def test_a_refused_move_puts_the_card_back_and_an_accept_is_asked_about(org, browse):
    claim = await org.running()
    page = await browse(org.owner)
    card = page.get_by_role("link", name="Fix the gate")
    await card.drag_to(column(page, "done"))
    await expect(page.get_by_text("only through a review")).to_be_visible()
    await expect(column(page, "in_progress")).to_contain_text("Fix the gate")

    await org.runtime.submit(claim)
    await expect(column(page, "in_review")).to_contain_text("Fix the gate")
    await card.press("Shift+ArrowRight")
    await page.get_by_role("button", name="Go back").click()
    await expect(column(page, "in_review")).to_contain_text("Fix the gate")
    await card.press("Shift+ArrowRight")
    await page.locator("#confirm").get_by_role("button", name="Done").click()
    await expect(page.get_by_text("OPS-1 is now Done.")).to_be_visible()


async def test_filters_live_in_the_address_and_long_columns_grow(org, browse):
    await org.task(title="The very first", priority="urgent")
    for number in range(30):
        await org.task(title=f"Chore {number}")
    page = await browse(org.owner)
    cards = page.locator("[data-task]")
    await expect(cards).to_have_count(25)
    await cards.last.scroll_into_view_if_needed()
    await expect(cards).to_have_count(31)

    await page.keyboard.type("/chore 21")
    await expect(cards).to_have_count(2)  # Chore 21, and OPS-21.
    await expect(page).to_have_url(re.compile(r"\?q=chore\+21$"))
    await page.get_by_role("button", name="Priority").click()
    await page.get_by_role("link", name="Urgent").click()
    await expect(page.get_by_text("No matches")).to_be_visible()
    await page.get_by_role("searchbox").fill("")
    await expect(cards).to_have_count(1)
    await page.go_back()
    await expect(cards).to_have_count(2)
    await expect(page.get_by_role("searchbox")).to_have_value("chore 21")


async def test_a_column_that_grows_late_keeps_the_newer_filter(org, browse):
    for number in range(26):
        await org.task(title=f"Chore {number}")
    page = await browse(org.owner)
    await page.route(re.compile(r"\?q=chore$"), lambda route: None)  # Its answer never comes.
    await page.get_by_role("searchbox").fill("chore")
    await expect(page).to_have_url(re.compile(r"\?q=chore$"))
    await page.locator("[data-more]").scroll_into_view_if_needed()
    await expect(page).to_have_url(re.compile(r"\?q=chore&todo=50$"))


async def test_updates_and_refusals_never_wipe_a_draft(org, browse):
    await org.in_review()
    page = await browse(org.owner, "/tasks/OPS-1")
    comment, feedback = page.get_by_label("Comment", exact=True), page.get_by_label("Feedback")
    await feedback.fill("Half of my feedback")
    await comment.fill("Half a thou")
    await org.owner.post("/tasks/OPS-1/comments", body="From elsewhere")
    await expect(page.locator("#thread")).to_contain_text("From elsewhere")
    await page.keyboard.type("ght")

    # Someone else decides first, and the agent submits again.
    await org.owner.post("/tasks/OPS-1/review", decision="return", feedback="No")
    await org.runtime.submit(await org.runtime.claim(), "Second try")
    await expect(page.get_by_text("Second try")).to_be_visible()
    await expect(comment).to_have_value("Half a thought")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("#thread")).to_contain_text("Half a thought")
    await expect(comment).to_have_value("")

    old = page.locator("section", has=page.get_by_role("heading", name="Submission 1", exact=True))
    await old.get_by_role("button", name="Accept").click()
    await expect(page.get_by_text("Read the latest one")).to_be_visible()
    await expect(old.get_by_label("Feedback")).to_have_value("Half of my feedback")
    assert (await org.owner.get("/tasks/OPS-1"))["status"] == "in_review"


async def test_a_conflict_is_shown_and_saving_again_settles_it(org, browse):
    await org.task(labels=["a"])
    page = await browse(org.owner, "/tasks/OPS-1")
    await page.keyboard.press("l")
    await page.get_by_role("textbox", name="Labels").fill("mine")
    await org.owner.patch("/tasks/OPS-1", labels=["theirs"], title="Renamed")
    await expect(page.locator("h1")).to_have_text("Renamed")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("theirs")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("button", name="Labels")).to_contain_text("mine")

    await page.keyboard.type("ab")
    await page.keyboard.press("Enter")
    await expect(page.locator("#execution")).to_contain_text("is offline")
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator("#execution")).to_contain_text("Stopped")


async def test_a_draft_outlasts_a_lost_connection(org, browse, browser):
    await org.task()
    page = await browse(org.owner, "/tasks/OPS-1")
    await page.get_by_label("Comment", exact=True).fill("Still here")
    await page.route("**/comments", lambda route: route.abort(), times=1)
    await page.keyboard.press("Control+Enter")
    await expect(page.get_by_text("The hub can't be reached")).to_be_visible()
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("#thread")).to_contain_text("Still here")
    assert "ERR_FAILED" in browser.problems.pop()


async def test_ten_tabs_all_stay_live(org, browse):
    await org.task()
    first = await browse(org.owner)
    tabs = [first] + [await first.context.new_page() for _ in range(9)]
    for tab in tabs[1:]:
        await tab.goto(first.url)
    await first.close()
    await org.task(title="Seen everywhere")
    for tab in tabs[1:]:
        await expect(column(tab, "todo")).to_contain_text("Seen everywhere")


async def test_a_new_token_stays_until_it_is_dismissed(org, browse):
    page = await browse(org.owner, f"/agents/{org.agent['id']}")
    await page.get_by_role("button", name="Add a runtime").click()
    await page.keyboard.type("laptop\n")
    token = page.get_by_text("HUB_RUNTIME_TOKEN=hub_run_")
    await expect(token).to_be_visible()
    await org.assigned(title="Just assigned")
    await expect(page.get_by_text("Just assigned")).to_be_visible()
    await expect(token).to_be_visible()
    await page.get_by_role("button", name="Done").click()
    await expect(token).to_have_count(0)


async def test_times_are_the_viewers_and_the_theme_is_remembered(org, browse):
    await org.task(due_at="2031-03-01T20:00:00Z")
    page = await browse(org.owner, "/tasks/OPS-1", timezone_id="Asia/Tokyo")
    await expect(page.get_by_role("button", name="Due date")).to_contain_text("Mar 2, 2031")
    await page.keyboard.press("d")
    await expect(page.get_by_role("textbox", name="Due date")).to_have_value("2031-03-02")
    await page.keyboard.press("Escape")

    await page.locator("[popovertarget=account-menu]").click()
    await page.get_by_role("button", name="Dark").click()
    await page.reload()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")


async def test_odd_text_stays_text_and_fits_a_phone(org, browse):
    odd = "<img src=x onerror=alert(1)> '\"{{7*7}} שלום 🎉 " + "w" * 300
    person = await org.add_person(name=odd)
    agent = f"/agents/{org.agent['id']}"
    await org.owner.patch(agent, name=odd, description=odd)
    await org.owner.patch(f"/runtimes/{org.runtime.id}", name=odd)
    await org.owner.patch("/projects/OPS", name=odd, description=odd)
    fields = {"title": odd, "description": odd, "labels": [odd[:100]], "accountable_id": person.id}
    diff = f"diff --git a/{odd} b/{odd}\n@@ -1 +1 @@\n-{odd}\n+{odd}!\n"
    checks = [{"command": odd, "exit_code": 1, "output_tail": odd}]
    evidence = {"executor": odd, "branch": odd, "diff": diff, "checks": checks}
    await org.runtime.submit(await org.running(**fields), odd, evidence=evidence)
    await org.runtime.under(await org.running(**fields), "progress", phase=odd[:60], message=odd)
    await person.post("/tasks/OPS-1/comments", body=odd)

    page = await browse(org.owner, viewport={"width": 375, "height": 700})
    paths = [
        "/",
        "/?view=list",
        "/?q=img",
        "/?q=agent:" + "w" * 300,
        "/reviews",
        "/tasks/OPS-2",
        "/tasks/OPS-1/edit",
        "/agents",
        agent,
    ]
    paths += ["/projects", "/projects/OPS/settings", "/people", "/audit", "/tasks/OPS-1"]
    for path in paths:
        await page.goto(org.owner.url + path)
        await expect(page.locator("img")).to_have_count(0)
        too_wide = await page.locator("html, .topbar, .scroller, .cards").evaluate_all(
            "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(b => b.className)"
        )
        assert too_wide == [], path
    await page.get_by_role("button", name="Accept").click()
    await expect(page.get_by_text("Accepted OPS-1.")).to_be_visible()
    await page.get_by_role("button", name="Open the menu").click()
    await page.get_by_role("link", name="Reviews").click()
    await expect(page.get_by_text("Nothing to review")).to_be_visible()


async def test_a_page_whose_session_ends_goes_to_sign_in_and_comes_back(org, browse, owner):
    person = await org.add_person()
    page = await browse(person)
    await org.task(title="Proof that it listens")
    await expect(page.get_by_text("Proof that it listens")).to_be_visible()
    await org.owner.patch(f"/people/{person.id}", active=False)
    await org.task()
    await expect(page.get_by_role("heading", name="Sign in to hub")).to_be_visible()

    await owner.submit("/account", "/account/password", password="correct horse")
    await page.get_by_label("Email").fill("owner@example.com")
    await page.get_by_label("Password").fill("correct hors")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("don't match")
    await page.get_by_label("Password").fill("correct horse")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Proof that it listens")).to_be_visible()


async def test_scripts_that_come_late_leave_the_focus_where_someone_is_typing(org, browse):
    page, may_load = await browse(org.owner), asyncio.Event()

    async def hold(route):
        await may_load.wait()
        await route.continue_()

    await page.route("**/main.js", hold)
    await page.goto(org.hub.settings.base_url + "/account", wait_until="commit")
    await page.get_by_label("Token name").fill("script")
    may_load.set()
    await page.keyboard.press("Enter")
    await expect(page.locator(".copyable code")).to_be_visible()
