from tests.conftest import sqlite_only
from tests.orchestration.tools.clients import toolbox


@sqlite_only
async def test_only_the_leases_own_sources_are_listed_outlined_and_read(org, run, jira):
    issue = jira.service.add_issue("OPS-9", "Oil the gate", "Every 40 days.")
    jira.service.add_attachment(issue.key, "parts.txt", b"One hinge")
    source = await run.attach(f"{jira.service.url}/browse/OPS-9")
    async with toolbox(org.runtime, run.claim) as call:
        [listed] = (await call("list_documents", source_id=source["id"]))["items"]
        which = {"document_id": listed["id"]}
        assert (await call("read_outline", **which))["outline"][0]["section"] == 1
        [attached] = (await call("read_document", **which))["attachments"]
        read = await call("read_attachment", **which, attachment_id=attached["id"])
        assert "One hinge" in read["markdown"]
    async with toolbox(org.runtime, await org.running()) as call:
        assert await call("list_sources") == []
        assert "40 days" not in await call.refusal("read_document", **which)


@sqlite_only
async def test_a_long_attachment_is_cut_to_what_a_program_passes_on(org, run, jira):
    issue = jira.service.add_issue("OPS-9", "Oil the gate", "Every 40 days.")
    jira.service.add_attachment(issue.key, "log.txt", b"The hinge was oiled.\n" * 4000)
    source = await run.attach(f"{jira.service.url}/browse/OPS-9")
    async with toolbox(org.runtime, run.claim) as call:
        [listed] = (await call("list_documents", source_id=source["id"]))["items"]
        [attached] = (await call("read_document", document_id=listed["id"]))["attachments"]
        read = await call("read_attachment", document_id=listed["id"], attachment_id=attached["id"])
    assert 50_000 < len(read["markdown"]) <= 60_000 and "read on by section" in read["warnings"][0]
