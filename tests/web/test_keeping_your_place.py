"""What someone typed, chose or scrolled to outlasts what happens around it. In Chromium."""

import asyncio
import re

import pytest

from tests.conftest import sqlite_only
from tests.web.test_in_a_browser import column

pytestmark = sqlite_only
expect = pytest.importorskip("playwright.async_api").expect


@pytest.mark.parametrize("address", ["/", "/?view=list"])
async def test_back_returns_to_the_card_that_was_opened(org, browse, address):
    for number in range(24):
        await org.task(title=f"Chore {number}")
    page = await browse(org.owner, address, viewport={"width": 1280, "height": 500})
    card = page.get_by_role("link", name="Chore 1", exact=True)
    await card.click()
    await expect(page.locator("h1")).to_have_text("Chore 1")
    await page.go_back()
    await expect(card).to_be_in_viewport()
    await expect(card).to_be_focused()

    await page.get_by_role("link", name="My tasks").click()
    await page.wait_for_url("**/mine")
    await page.goto(org.owner.url + address)
    await expect(card).not_to_be_in_viewport()


async def test_back_leaves_groups_folded(org, browse):
    await org.task(title="Later", status="backlog")
    await org.task(title="Today")
    page = await browse(org.owner, "/?view=list")
    await page.locator("#group-backlog summary").click()
    await page.get_by_role("link", name="Today").click()
    await page.wait_for_url("**/OPS-2")
    await page.go_back()
    await expect(page.get_by_role("link", name="Today")).to_be_focused()
    await expect(page.get_by_role("link", name="Later")).to_be_hidden()


async def hold_posts(page):
    may_go_on = asyncio.Event()

    async def hold(route):
        if route.request.method == "POST":
            await may_go_on.wait()
        await route.continue_()

    await page.route(re.compile("/comments$|/tasks$|/projects/OPS/"), hold)
    return may_go_on


async def test_what_is_typed_while_a_form_is_on_its_way_stays(org, browse):
    await org.task()
    page = await browse(org.owner, "/tasks/OPS-1")
    may_go_on = await hold_posts(page)
    comment = page.get_by_label("Comment", exact=True)
    await comment.fill("First thought.")
    await page.keyboard.press("Control+Enter")
    await page.keyboard.type("And a sec")
    may_go_on.set()
    await expect(page.locator("#thread p:text-is('First thought.')")).to_be_visible()
    await page.keyboard.type("ond")
    await expect(comment).to_have_value("And a second")

    may_go_on.clear()
    await page.goto(org.owner.url + "/projects/OPS/settings")
    name = page.get_by_label("Name", exact=True).first
    await name.fill("Opera")
    await page.keyboard.press("Enter")
    await page.keyboard.type(" house")
    may_go_on.set()
    await expect(page.locator("#nav-projects")).to_contain_text("Opera")
    await expect(name).to_have_value("Opera house")

    may_go_on.clear()
    await page.goto(org.owner.url)
    await page.keyboard.type("cOne\nTw")
    may_go_on.set()
    await expect(column(page, "todo")).to_contain_text("One")
    await page.keyboard.type("o\n")
    await expect(page.get_by_role("link", name="Two", exact=True)).to_be_visible()


async def test_a_draft_stays_in_view_when_the_page_grows_above_it(org, browse):
    claim = await org.running()
    page = await browse(org.owner, "/tasks/OPS-1", viewport={"width": 1280, "height": 1100})
    comment = page.get_by_label("Comment", exact=True)
    await comment.fill("Half a thought")
    await org.runtime.submit(claim, "A long report.\n\n" * 40)
    await expect(page.get_by_role("button", name="Accept")).to_be_attached()
    await expect(comment).to_be_in_viewport()


async def test_a_new_task_starts_from_the_filters_and_its_draft_reaches_the_full_form(org, browse):
    await org.owner.post("/projects", name="Payments", key="PAY")
    page = await browse(org.owner, "/?project_id=PAY&label=q3&q=priority:high")
    await page.keyboard.type("cRefund\n")
    await expect(column(page, "todo")).to_contain_text("PAY-1")

    dialog = page.locator("#new-task")
    await page.get_by_role("button", name="Add a task to Backlog").click()
    await expect(dialog.get_by_label("Status")).to_have_value("backlog")
    await page.keyboard.press("Escape")
    await expect(dialog.get_by_label("Status")).to_have_value("todo")

    await page.keyboard.type("cLonger")
    await dialog.get_by_label("Description").fill("It needs more room.")
    await dialog.get_by_role("link", name="Open the full form").click()
    await page.wait_for_url("**/tasks/new")
    await page.get_by_role("button", name="Create task").click()
    await expect(page.locator("h1")).to_have_text("Longer")
    task = await org.owner.get("/tasks/PAY-2")
    assert (task["description"], task["priority"]) == ("It needs more room.", "high")
    assert task["labels"] == ["q3"]
    await page.goto(org.owner.url + "/tasks/new")
    await expect(page.get_by_label("Title")).to_have_value("")


async def test_a_filter_that_was_removed_assigns_no_agent(org, browse):
    await org.task()
    page = await browse(org.owner, f"/?agent_id={org.agent['id']}")
    dialog = page.locator("#new-task")
    await page.keyboard.press("c")
    await expect(dialog.get_by_label("Agent")).to_have_value(org.agent["id"])
    await dialog.get_by_label("Priority").select_option("high")
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="Agent: Builder").click()
    await page.get_by_role("link", name="Any").click()
    await expect(column(page, "todo")).to_contain_text("OPS-1")
    await expect(dialog.get_by_label("Agent")).to_have_value("")
