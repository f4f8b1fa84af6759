import json

from tests.conftest import sqlite_only
from tests.connectors.sources.conftest import jira, run, wiki  # noqa: F401
from tests.standins.atlassian import paragraphs
from tests.standins.base import ALWAYS, Status

# ruff: noqa: F811
pytestmark = sqlite_only


async def test_a_member_attaches_previews_and_removes_a_source(org, visitor, run, jira):
    jira.service.add_issue("OPS-7", "<b>Keys</b>", "<script>alert(1)</script> expire")
    member = await visitor(await org.add_person())
    action = f"{run.task_path}/sources"
    refused = await member.submit(run.task_path, action, url="https://example.com/x", expect=422)
    assert "No connection knows this address" in refused.text
    page = await member.submit(run.task_path, action, url=jira.service.address("OPS-7"))
    [link] = page.tree.xpath("//section[@id='sources']//a[.='Preview']/@href")
    preview = await member.get(link)
    assert preview.tree.xpath("//article//pre")[0].text == (await run.only())["markdown"]
    for shown in (preview, await member.get(f"{link}&formatted=1")):
        assert not shown.tree.xpath("//article//script | //article//b")
    [source] = await org.owner.items(action)
    await member.submit(page, f"/sources/{source['id']}/remove")
    assert await run.sources() == []


async def test_the_task_page_tells_what_changed_since_the_agent_read_it(
    org, browse, run, jira, clock
):
    jira.service.add_issue("OPS-7", "Keys")
    await run.attach(jira.service.address("OPS-7"))
    await run.sources()
    jira.service.edit("OPS-7", description=paragraphs("Another plan"))
    clock.advance(61)
    page = await browse(org.owner, run.task_path)
    await page.locator("#sources .receipts").get_by_text("Changed since").wait_for()


async def test_a_review_never_folds_away_a_source_that_changed(org, browse, run, jira, clock):
    for number in range(70, 77):
        jira.service.add_issue(f"OPS-{number}", "Keys")
        await run.attach(jira.service.address(f"OPS-{number}"))
    await run.sources()
    await org.runtime.submit(run.claim, "Rotated the keys.")
    jira.service.edit("OPS-70", description=paragraphs("Another plan"))
    clock.advance(61)
    page = await browse(org.owner, run.task_path)
    await page.locator("[id^=read-]").get_by_text("Changed since").wait_for()


async def test_a_scope_is_enabled_only_after_its_exposure_is_shown(org, owner, wiki):
    await org.add_person("viewer", name="Otto")
    wiki.service.add_space("HR")
    new, action = f"{wiki.path}/scopes/new", f"{wiki.path}/scopes"
    assert not (await owner.get(new)).forms(action)
    wrong = await owner.get(new, params={"ref": "NOPE", "project_ids": org.project["id"]})
    assert wrong.tree.xpath("//*[@role='alert']") and not wrong.forms(action)
    shown = await owner.get(new, params={"ref": "HR", "project_ids": org.project["id"]})
    assert "Otto" in shown.text and "@builder" in shown.text
    assert "Space HR" in (await owner.submit(shown, action)).text

    path = f"/scopes/{wiki.scope['id']}"
    await owner.submit(await owner.get(path, params={"project_ids": ""}), f"{path}/edit")
    assert [each["project_ids"] for each in await org.owner.items(action)] == [
        [],
        [org.project["id"]],
    ]
    await owner.submit(wiki.path, f"{path}/disable")
    assert len(await org.owner.items(action)) == 1


async def test_a_stale_page_gives_no_project_its_scope_back(org, owner, wiki):
    path, only = f"/scopes/{wiki.scope['id']}", [org.project["id"]]
    chosen = [*(await owner.get(path)).form(path).form_values(), ("serve_unverified", "true")]
    await org.owner.patch(path, project_ids=[])
    await owner.submit(await owner.get(path, params=chosen), f"{path}/edit")
    saved = await org.owner.patch(path)
    assert (saved["project_ids"], saved["serve_unverified"]) == ([], True)

    shown = await owner.get(path, params={"project_ids": only})
    other = await org.owner.post("/projects", name="Other", key="OTH")
    await org.owner.patch(path, project_ids=[other["id"]])
    assert "Someone else has just" in (await owner.submit(shown, f"{path}/edit", 409)).text


async def test_an_unattached_space_is_previewed_listed_and_searched(org, owner, wiki):
    wiki.service.add_page("ENG", "Leave", "<h2>Sick</h2><p>Phone in.</p><h2>Annual</h2><p>Ask.</p>")
    asked = {"url": wiki.space, "project_id": org.project["id"]}
    assert "Phone in." in (await owner.get("/knowledge/preview", params=asked)).text
    assert "Leave" in (await owner.get("/knowledge/preview", params=asked | {"list": 1})).text
    found = await owner.get("/knowledge/preview", params=asked | {"q": "ask"})
    section = await owner.get(found.tree.xpath("//ul[@id='found']//a/@href")[0])
    assert "Ask." in section.text and "Phone in." not in section.text
    reads = await owner.get("/knowledge", params={"connection_id": wiki.connection["id"]})
    assert len(reads.tree.xpath("//section[@id='reads']//tbody/tr")) == 3


async def test_diagnostics_test_allow_sync_and_download(owner, run, wiki):
    folder = wiki.service.add_page("ENG", "Folder", type="folder")
    wiki.service.add_page("ENG", "Inside", parent=folder)
    await run.attach(wiki.space)
    path, found = f"{wiki.path}/diagnostics", await wiki.diagnostics()
    await owner.submit(path, f"/source-documents/{found['held'][0]['id']}/allow")
    assert (await run.only())["title"] == "Inside"
    assert json.loads((await owner.get(f"{path}/download")).source)["documents"] == 1
    await owner.submit(path, f"/source-collections/{found['collections'][0]['id']}/sync")
    wiki.service.inject(Status(401), times=ALWAYS)
    report = await owner.submit(path, f"{path}/test")
    assert "The test failed" in report.text and "Login failed" in report.text


async def test_projects_and_agents_take_sources(org, owner, run, wiki):
    agent = f"/agents/{org.agent['id']}"
    for page, holder in (
        ("/projects/OPS/settings", f"/projects/{org.project['id']}"),
        (agent, agent),
    ):
        address = wiki.service.address(wiki.service.add_page("ENG", f"For {holder}"))
        assert f"For {holder}" in (await owner.submit(page, f"{holder}/sources", url=address)).text
    text = (await owner.get(run.task_path)).text
    assert "From the project" in text and "From the agent" in text


async def test_the_new_task_form_takes_sources(org, owner, jira):
    for key in ("OPS-7", "OPS-8"):
        jira.service.add_issue(key, "Keys")
    typed = f" {jira.service.address('OPS-7')}\r\n\r\nOPS-8\r\n"
    wrong = typed + "https://example.com/x"
    refused = await owner.submit("/tasks/new", "/tasks", title="A", sources=wrong, expect=422)
    assert "https://example.com/x: No connection knows" in refused.text
    assert "OPS-8" in refused.tree.xpath("//textarea[@name='sources']")[0].text
    refused = await owner.submit("/projects/OPS", "/tasks", title="A", sources=wrong, expect=422)
    assert "No connection knows" in refused.tree.xpath("//details[@open]")[-1].text_content()
    page = await owner.submit("/tasks/new", "/tasks", title="A", sources=typed)
    assert "OPS-7: Keys" in page.text and "OPS-8: Keys" in page.text
