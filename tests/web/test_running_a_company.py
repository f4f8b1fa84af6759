"""An admin's journeys, in Chromium and by keyboard. Every test also fails on a console error."""

import pytest

from tests.conftest import sqlite_only

pytestmark = sqlite_only
expect = pytest.importorskip("playwright.async_api").expect


async def press(within, name, role="button"):
    await within.get_by_role(role, name=name).first.press("Enter")


async def test_a_person_is_invited_given_roles_reset_and_deactivated(org, browse, browser):
    await org.task(title="Secret plan")
    await org.owner.patch("/projects/OPS", private=True)
    admin = await browse(org.owner, "/people")
    link = admin.locator("#shown-once code")
    await press(admin, "Invite someone")
    await admin.keyboard.type("owner@example.com\n")
    await expect(admin.locator("#invite")).to_contain_text("already")
    await expect(admin.get_by_label("Email")).to_have_value("owner@example.com")
    await admin.get_by_label("Email").fill("Ada@Example.com")
    await admin.keyboard.press("Enter")

    ada = await browser.open(await link.inner_text())
    await ada.get_by_label("Your name").fill("Ada")
    await ada.get_by_label("Password").fill("correct horse")
    await ada.keyboard.press("Enter")
    await expect(ada.get_by_text("Welcome to hub")).to_be_visible()

    await admin.goto(f"{org.owner.url}/projects/OPS/settings")
    await admin.get_by_label("Person", exact=True).select_option(label="Ada")
    await press(admin, "Add member")
    row = admin.locator("#members li", has_text="Ada")
    await press(row, "Member")
    await admin.keyboard.type("a\n")
    await expect(row.get_by_role("button", name="Admin")).to_be_visible()
    await admin.get_by_label("Board owner").select_option(label="Ada")
    await admin.get_by_label("Name", exact=True).press("Enter")
    await expect(admin.get_by_text("Saved.").first).to_be_visible()

    await admin.goto(f"{org.owner.url}/teams")
    await press(admin, "New team")
    await admin.get_by_label("Board owner").select_option(label="Ada")
    await admin.get_by_label("Name").fill("Yard")
    await admin.keyboard.press("Enter")
    await expect(admin.get_by_text("Ada owns its board.")).to_be_visible()
    await ada.goto(admin.url)
    for noun, name in (("person", "Ada"), ("project", "Operations")):
        await ada.get_by_role("combobox", name=noun).select_option(label=name)
        await press(ada, f"Add {noun}")
        await expect(ada.locator("main li", has_text=name)).to_be_visible()
    await press(ada, "Open the board", "link")
    await expect(ada.get_by_text("Secret plan")).to_be_visible()
    project = await org.owner.get("/projects/OPS")
    assert (await org.owner.items("/teams"))[0]["board_owner_id"] == project["board_owner_id"]

    async def manage(action):
        await press(admin, "Manage Ada")
        await admin.keyboard.type(action + "\n")
        await admin.locator("#confirm [value=yes]").press("Enter")
        await expect(ada.get_by_role("heading", name="Sign in to hub")).to_be_visible()

    await admin.goto(f"{org.owner.url}/people")
    await manage("res")
    await ada.goto(await link.inner_text())
    await ada.get_by_label("New password").fill("battery staple")
    await ada.keyboard.press("Enter")
    await expect(ada.get_by_text("Password saved.")).to_be_visible()
    await ada.get_by_label("Token name").fill("script")
    await ada.keyboard.press("Enter")
    script = org.owner.using(await ada.locator(".copyable code").inner_text())
    await script.get("/me")
    await ada.keyboard.type("gb")
    await expect(ada.get_by_text("Secret plan")).to_be_visible()
    await manage("dea")
    await script.get("/me", expect=401)


async def test_a_step_of_the_checklist_leads_to_its_page_and_ticks_itself(org, browse):
    page = await browse(org.owner, "/dashboard")
    await page.locator("main a[href='/setup']").press("Enter")
    await expect(page.get_by_text("3 of 12 done")).to_be_visible()
    await page.locator("li", has_text="Write a rule set").get_by_role("link").press("Enter")
    await page.get_by_label("Name", exact=True).fill("House rules")
    await page.keyboard.press("Enter")
    await expect(page.locator("#rule-sets")).to_contain_text("House rules")
    await page.keyboard.press("Control+k")
    await page.keyboard.type("set-up\n")
    await expect(page.get_by_text("4 of 12 done")).to_be_visible()
