"""Import, export and the audit log, as a person goes through them in Chromium."""

from playwright.async_api import expect

from tests.conftest import sqlite_only
from tests.web.accessibility import check_accessibility

pytestmark = sqlite_only

HOSTILE = "<img src=x onerror=alert(1)> שלום 😀 " + "w" * 300
FILE = f"""Plan for March;;;;;

Title;Status;Due;Assignee;Labels;{HOSTILE}
Fix the gate;Open;01/02/2030;owner;yard, ops;x
{HOSTILE};{HOSTILE};03/04/2030;{HOSTILE};{"l" * 100};
;Done;;;;
"""
OVERFLOWS = """[document.documentElement, document.getElementById("scroller")]
  .some((each) => each && each.scrollWidth > each.clientWidth + 1)"""


async def look(page):
    await check_accessibility(page)
    for width in (390, 1440):
        await page.set_viewport_size({"width": width, "height": 900})
        assert not await page.evaluate(OVERFLOWS), (page.url, width)


async def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    await page.get_by_label("File", exact=True).set_input_files(file)
    await page.get_by_role("button", name="Preview").press("Enter")


async def test_a_file_is_previewed_corrected_imported_and_exported(org, browse):
    page = await browse(org.owner, "/projects", timezone_id="Europe/Oslo")
    await page.get_by_role("link", name="Import and export").press("Enter")
    await choose_file(page, "empty.csv", " ")
    await expect(page.get_by_text("This file is empty.")).to_be_visible()
    await look(page)
    await choose_file(page, f"{'n' * 150}.csv", FILE)
    summary, update = page.locator("#import-summary"), page.get_by_role("button", name="Update")
    await expect(summary).to_contain_text("Does the day or the month come first? Row 4")

    await page.get_by_label("01/02/2030 is").select_option("day_first")
    await update.press("Enter")
    await expect(page.locator("#import-errors")).to_contain_text("Row 6It has no title.")
    await page.get_by_label("” means").select_option("backlog")
    await page.get_by_text("Columns and dates").press("Enter")
    await page.get_by_label("Time zone").fill("Mars")
    await update.press("Enter")
    await expect(page.get_by_text("must be a time zone")).to_be_visible()
    await expect(page.get_by_label("” means")).to_have_value("backlog")
    await look(page)
    await page.get_by_label("Time zone").fill("Europe/Oslo")
    await page.get_by_label("Labels").select_option("")
    await page.get_by_role("button", name="Import 1 task").press("Enter")  # Previews the changes.
    await expect(summary).to_contain_text("2 new tasks")
    await look(page)
    await page.get_by_role("button", name="Import 2 tasks").press("Enter")
    await expect(summary).to_contain_text("Imported 2 tasks.")
    await look(page)
    first, second = await org.owner.items("/tasks")
    assert (first["due_at"], first["labels"]) == ("2030-02-01T22:59:59Z", [])
    assert (second["title"], second["status"]) == (HOSTILE, "backlog")

    await page.goto(f"{org.owner.url}/transfer")
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Tasks", exact=True).press("Enter")
    saved = await download.value
    assert saved.suggested_filename.endswith(".xlsx")
    await page.get_by_label("File", exact=True).set_input_files(await saved.path())
    await page.get_by_role("button", name="Preview").press("Enter")
    await expect(summary).to_contain_text("Already here: 2 rows.")


async def test_an_admin_resets_deactivates_and_finds_it_in_the_audit_log(org, browse):
    person = await org.add_person(name=HOSTILE, email="h@example.com")
    page = await browse(org.owner, "/people")
    for action in ("Reset password", "Deactivate"):
        await page.get_by_role("button", name="Manage <img").press("Enter")
        await page.locator(f"#manage-{person.id}").get_by_text(action).click()
        await page.locator("#confirm [value=yes]").press("Enter")
        if action == "Reset password":
            await expect(page.locator("[data-shown-once]")).to_contain_text(f"Link for {HOSTILE}")
        await expect(page.locator("#shown-once")).to_contain_text("?reset")
    await expect(page.locator("#people")).to_contain_text("Deactivated")
    await look(page)

    await page.goto(f"{org.owner.url}/audit")
    await page.keyboard.press("/")
    await page.keyboard.type("zebra")
    await expect(page.get_by_text("No matches")).to_be_visible()
    await page.get_by_label("Search", exact=True).fill("שלום password")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await look(page)
    await page.get_by_role("button", name="Export").press("Enter")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="as CSV").press("Enter")
    lines = (await (await download.value).path()).read_text("utf-8-sig").splitlines()
    assert len(lines) == 2 and "password.reset" in lines[1]

    await page.context.clear_cookies()
    await page.goto(f"{org.owner.url}/sign-in")
    await page.get_by_role("link", name="forgotten").press("Enter")
    await page.get_by_role("button", name="Send me a link").wait_for()
    await page.get_by_label("Email").fill("h@example.com")
    await look(page)
    await page.get_by_label("Email").press("Enter")
    await expect(page.get_by_text("a link is on its way")).to_be_visible()
