"""Daily work on a board, in Chromium. Every test also fails on a console error."""

import re

import pytest

from hub.web.audience import Audiences
from tests.conftest import sqlite_only
from tests.web.accessibility import check_accessibility
from tests.web.test_in_a_browser import column

pytestmark = sqlite_only
expect = pytest.importorskip("playwright.async_api").expect


async def test_search_shows_where_it_matched_and_explains_a_typed_filter(org, browse):
    await org.task(title="Refund <b>policy</b>", priority="high")
    await org.task(title="Checkout")
    await org.owner.post("/tasks/OPS-2/comments", body="Lorem ipsum. " * 30 + "<img> A refund?")
    page = await browse(org.owner, "/projects/OPS")
    await page.keyboard.type("/refun")
    await expect(page.locator("mark")).to_have_text(["Refun", "refun"])
    await expect(page.locator(".snippet")).to_contain_text(re.compile(r"….{30,40}refund\?"))
    await expect(page.locator("#results :is(b, img)")).to_have_count(0)
    await check_accessibility(page)

    await page.keyboard.type(" priority:x")
    await expect(page.get_by_text("Choose from: urgent, high")).to_be_visible()
    await page.get_by_role("searchbox").fill("priority:high assignee:@me")
    await expect(column(page, "todo").locator(".key")).to_have_text(["OPS-1"])
    await page.reload()
    await page.keyboard.press("/")
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(page).to_have_url(re.compile("/tasks/OPS-1$"))


async def test_many_tasks_are_edited_by_keys_while_another_viewer_watches(org, browse):
    await org.in_review(title="By an agent")
    for title in ("Third", "Second", "First"):
        await org.task(title=title)
    page, watcher = await browse(org.owner), await browse(await org.add_person("viewer"))
    count = page.locator("#selected-count")
    await page.keyboard.press("j")
    await page.keyboard.press("Shift+ArrowDown")
    await expect(count).to_have_text("2 selected")
    await page.keyboard.press("p")
    await org.owner.patch("/tasks/OPS-3", status="backlog")  # It stays selected as it moves.
    await expect(column(page, "backlog")).to_contain_text("Second")
    await check_accessibility(page)
    await page.get_by_role("button", name="Urgent").click()
    await expect(watcher.get_by_role("img", name="Urgent priority")).to_have_count(2)

    await page.keyboard.press("l")
    await page.keyboard.type("x" * 101 + "\n")
    await expect(page.get_by_text("Use at most 100 characters.")).to_be_visible()
    await expect(page.get_by_label("Add", exact=True)).to_have_value("x" * 101)
    await page.get_by_label("Add", exact=True).fill("q3, ui")
    await page.keyboard.press("Enter")
    await expect(watcher.locator(".badge", has_text="q3")).to_have_count(2)

    await page.get_by_role("checkbox", name="Select OPS-1").click()
    await page.get_by_role("link", name="First").drag_to(column(page, "done"))
    await expect(page.locator("#left-alone")).to_contain_text("OPS-1 is an agent's work")
    await expect(column(watcher, "done").locator("[data-task]")).to_have_count(2)
    await expect(column(page, "in_review")).to_contain_text("By an agent")
    await page.keyboard.press("Escape")
    await expect(count).to_be_hidden()

    # With nothing selected, a key edits the card that has the focus. Quick moves are all made.
    await page.get_by_role("link", name="Third").press("p")
    await page.keyboard.type("l\n")
    await expect(page.get_by_text("Changed OPS-2.")).to_be_visible()
    await page.keyboard.press("Shift+ArrowRight")
    await page.keyboard.press("Shift+ArrowRight")
    await expect(column(watcher, "in_review")).to_contain_text("Third")


async def test_taking_work_out_of_review_is_asked_about_by_every_route(org, browse):
    await org.in_review(title="By an agent")
    await org.running(title="Under way")
    page = await browse(org.owner)
    question = page.locator("#confirm")

    async def decline(asked):
        await expect(question).to_contain_text(asked)
        await question.get_by_role("button", name="Go back").click()

    card = page.get_by_role("link", name="By an agent")
    await card.press("Shift+ArrowLeft")
    await decline("Moving OPS-1 withdraws the agent's work")
    await expect(column(page, "in_review")).to_contain_text("By an agent")
    for key in ("OPS-1", "OPS-2"):
        await page.get_by_role("checkbox", name=f"Select {key}").click()
    await page.keyboard.type("sb\n")
    await decline("work on 2 of these")

    await page.goto(org.owner.url + "/tasks/OPS-1")
    await page.keyboard.type("sb\n")
    await expect(question).to_contain_text("withdraws")
    assert (await org.owner.get("/tasks/OPS-1"))["status"] == "in_review"
    await question.get_by_role("button", name="Backlog").click()
    await expect(page.locator("#choose-status")).to_contain_text("Backlog")


async def test_a_long_column_hides_no_label_and_says_what_it_left_unselected(org, browse):
    await org.task(title="Long ago", labels=["Old one"])
    for number in range(26):
        await org.task(title=f"Chore {number}", labels=["new"])
    page = await browse(org.owner)
    await page.keyboard.press("j")
    await page.keyboard.press("Control+a")
    await expect(page.get_by_text("Selected the tasks that have loaded")).to_be_visible()
    await page.keyboard.press("Escape")

    await page.get_by_role("button", name="Label", exact=True).click()
    await page.get_by_role("link", name="Old one").click()
    await expect(page.locator("[data-task]")).to_have_text([re.compile("Long ago")])
    await page.get_by_role("button", name="Label: Old one").click()
    await expect(page.locator("#filter-label a")).to_have_text(["Any", "new", "Old one"])
    await check_accessibility(page)


async def test_the_palette_runs_commands_and_finds_tasks_and_places(org, browse):
    await org.task(title="<i>Oil</i> the hinge " + "w" * 300)
    team = await org.owner.post("/teams", name="Night shift")
    await org.owner.post(f"/teams/{team['id']}/projects", project_id="OPS")
    page = await browse(org.owner, "/people")

    async def run(text):
        await page.keyboard.press("Control+k")
        await page.keyboard.type(text + "\n")

    await run("theme dark")
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await run("ops-1")
    await expect(page).to_have_url(re.compile("/tasks/OPS-1$"))
    await run("queue")
    await page.wait_for_url("**/queue")
    await run("night")
    await expect(page.locator("h1")).to_have_text("Night shift")
    await expect(column(page, "todo")).to_contain_text("<i>Oil</i>")
    await run("create a")
    await page.keyboard.type("From the palette\n")
    await expect(page.get_by_text("Created OPS-2.")).to_be_visible()

    await page.get_by_role("button", name="Search and commands").click()
    await check_accessibility(page)
    await page.keyboard.type("hinge")
    await expect(page.get_by_role("option")).to_contain_text(["<i>Oil</i>", "Search all tasks"])
    assert await page.locator("#palette-list").evaluate("e => e.scrollWidth <= e.clientWidth")
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(page.locator("#results")).to_contain_text("OPS-1")
    await page.keyboard.press("?")
    await expect(page.locator("#shortcuts")).to_contain_text("Go to Reviews")
    await check_accessibility(page)


async def test_the_robot_tells_what_a_run_is_doing_and_goes_with_it(org, browse, clock):
    await org.owner.patch("/settings", lease_seconds=3600)
    claim = await org.running()
    page = await browse(org.owner)
    robot, tip = page.locator(".robot"), page.get_by_role("tooltip")
    await page.keyboard.press("j")
    await expect(tip).to_contain_text(re.compile(r"Builder on box-\d+\s+Running · no recent"))
    await org.runtime.under(claim, "progress", phase="reading", message="Page 2 of 3")
    await expect(tip).to_contain_text(re.compile(r"Reading context · just now\s+Page 2"))
    await check_accessibility(page)
    await page.keyboard.press("Escape")
    await expect(tip).to_be_hidden()

    await page.keyboard.press("s")
    await page.keyboard.press("Escape")  # The menu hands the focus back to the card.
    await expect(tip).to_be_visible()

    moving = "robot => robot.getAnimations({subtree: true}).length"
    assert await robot.evaluate(moving) > 0
    await page.emulate_media(reduced_motion="reduce")
    assert await robot.evaluate(moving) == 0

    clock.advance(301)
    await page.reload()
    await robot.hover()
    await expect(tip).to_contain_text("Running · no recent progress")
    await org.runtime.submit(claim)
    await expect(robot.or_(tip)).to_have_count(0)


async def test_a_viewer_who_was_cut_off_catches_up_and_keeps_what_they_typed(hub, org, browse):
    await org.task(title="Moved meanwhile")
    page = await browse(org.owner)
    await page.keyboard.type("cHalf a tit")
    await org.task(title="Proof that it listens")
    await expect(column(page, "todo")).to_contain_text("Proof")

    [audience] = hub.service(Audiences)._by_org.values()
    audience.serving.cancel()  # Ends every stream, as a restart does.
    await org.owner.patch("/tasks/OPS-1", status="backlog")
    await expect(column(page, "backlog")).to_contain_text("Moved meanwhile")
    await page.keyboard.type("le\n")
    await expect(column(page, "todo")).to_contain_text("Half a title")


async def test_a_folded_group_of_the_sidebar_stays_folded(org, browse):
    page = await browse(org.owner)
    await page.locator("#nav-projects summary").press("Enter")
    await page.reload()
    await expect(page.get_by_role("link", name="Operations")).to_be_hidden()
    await page.keyboard.type("gp")
    await expect(page.get_by_role("link", name="All projects")).to_be_visible()
