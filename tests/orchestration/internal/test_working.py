"""Internal agents at work, over both providers' wire formats."""

import io
import json

import docx
import pytest

from tests.conftest import sqlite_only
from tests.orchestration.internal.helpers import (
    MODELS,
    REQUEST_USD,
    answer,
    approve,
    ended,
    hire,
    last_words,
    offered,
    reaches,
    turns,
)
from tests.orchestrators import CLEAN, submitted
from tests.standins.models import KEY, results_in, use

REPORT = """Completed with no issues.

Code updated: no
Docs updated: no
Docs touched: none
Tests run: none
Caveats: none"""


@sqlite_only
@pytest.mark.parametrize("kind", MODELS)
async def test_it_reads_a_page_and_a_file_writes_outputs_and_cites(org, provider, wiki, kind):
    await approve(org, provider, kind)
    agent = await hire(org, instructions="Write plainly.")
    page = wiki.service.add_page("ENG", "Gate runbook", "<p>Oil the hinge every 40 days.</p>")
    await org.owner.post("/projects/OPS/sources", url=wiki.service.address(page))
    await org.owner.call("POST", "/files", params={"name": "costs.csv"}, data=b"part,usd\noil,17\n")

    def report(asked):
        read, costs = answer(asked, 1), answer(asked, 3)
        return use("write_docx", name="Plan", markdown=f"{read['markdown']}\n\n{costs['markdown']}")

    def completion(asked):
        read = answer(asked, 1)
        return f"{REPORT}\nSources:\n- [{read['title']}]({read['url']})\n- costs.csv"

    provider.replies += [
        use("list_sources"),
        lambda asked: use(
            "read_document", document_id=answer(asked)[0]["documents"]["items"][0]["id"]
        ),
        use("list_files", search="costs"),
        lambda asked: use("read_file", file_id=answer(asked)["items"][0]["id"]),
        report,
        use("write_xlsx", name="Sums", tables=[{"name": "A", "columns": ["x"], "rows": [["=1"]]}]),
        completion,
    ]
    task = await reaches(org, await org.task(agent_id=agent["id"]), "in_review")

    files = {each["name"]: each["id"] for each in await org.owner.items("/files", role="output")}
    assert set(files) == {"Plan.docx", "Sums.xlsx"}
    saved = await org.owner.send("GET", f"/files/{files['Plan.docx']}/content")
    document = docx.Document(io.BytesIO(saved._body))
    assert "every 40 days" in " ".join(each.text for each in document.paragraphs)
    assert document.tables[0].cell(1, 1).text == "17"
    assessment = await org.owner.get(f"/submissions/{task['submission_id']}/assessment")
    assert assessment["clean"], assessment["findings"]
    assert "Gate runbook" in await last_words(org, task)
    receipts = await org.owner.items(f"/tasks/{task['id']}/receipts")
    assert len({each["document_id"] for each in receipts}) == 2
    [lease] = await ended(org, task)
    [call, _trial] = await org.owner.items("/model-calls")
    assert float(lease["cost_usd"]) == call["cost_usd"] == pytest.approx(7 * REQUEST_USD)
    sent = json.dumps(turns(provider))
    assert "Write plainly." in sent and KEY not in sent
    assert not {"create_subtask", "stop_task"} & offered(turns(provider)[0])


@sqlite_only
@pytest.mark.parametrize("kind", MODELS)
async def test_a_manager_splits_an_epic_that_then_runs_to_review(org, provider, kind):
    await approve(org, provider, kind)
    manager, writer = await hire(org, "manager"), await hire(org, "writer")
    await org.owner.call("PUT", f"/agents/{manager['id']}/profile", json={"autonomy": "delegate"})
    path = f"/agents/{writer['id']}/manager"
    await org.owner.call("PUT", path, json={"manager_id": manager["id"]})

    def model(asked):
        said = results_in(asked)
        if "create_subtask" not in offered(asked) or "Subtask OPS-2 (done" in json.dumps(asked):
            return REPORT
        if len(said) == 3:
            return "Outline first, then the draft."
        stranger = use("create_subtask", title="Outline", agent_id="builder")
        first = use("create_subtask", title="Outline", agent_id="writer")
        second = use("create_subtask", title="Draft", agent_id="writer", blocked_by=["OPS-2"])
        return [stranger, first, second][len(said)]

    provider.usual = model
    about = {"title": "Write the handbook", "description": "It is for new staff."}
    epic = await org.task(agent_id=manager["id"], labels=["epic"], **about)
    await ended(org, epic)
    assert "your direct reports" in results_in(turns(provider)[1])[0]
    for key in ("OPS-2", "OPS-3"):
        await reaches(org, {"id": key}, "in_review")
        assert "It is for new staff." in json.dumps(turns(provider)[-1])
        if key == "OPS-2":
            waiting = await org.owner.get("/tasks/OPS-3")
            assert waiting["execution"]["state"] == "waiting_on_dependency"
        await org.owner.post(f"/tasks/{key}/review", decision="accept")
    await reaches(org, epic, "in_review")


async def test_it_asks_resumes_is_returned_and_revises_its_file(org, provider):
    await approve(org, provider)
    await org.owner.patch("/settings", external_execution_enabled=False)
    agent = await hire(org)
    provider.replies += [use("ask", question="Which gate?")]
    task = await org.task(agent_id=agent["id"])
    assert [each["outcome"] for each in await ended(org, task)] == ["asked"]
    provider.replies += [use("write_file", name="plan.md", content="North"), REPORT]
    await org.owner.post(f"/tasks/{task['id']}/answer", body="The north one.")
    await ended(org, task, 2)
    provider.replies += [use("write_file", name="plan.md", content="North, oiled"), REPORT]
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="Mention oil.")
    await ended(org, task, 3)
    _, resumed, _, revising, _ = map(json.dumps, turns(provider))
    assert "The north one." in resumed and "Mention oil." in revising
    assert [each["version"] for each in await org.owner.items("/files", role="output")] == [2]
    assert not any(each["error"] for each in await org.owner.items("/model-calls"))


@sqlite_only
async def test_an_orchestrator_reviews_without_writing_and_answers_mentions(org, provider):
    await approve(org, provider)
    lead = await hire(org, "lead", role="orchestrator")
    await org.owner.patch("/projects/OPS/review", automated=True, orchestrator_id=lead["id"])
    provider.replies += [use("read_submission"), "Looks fine to me.", "Decision: accept\nGood."]
    await reaches(org, await submitted(org, CLEAN), "done")
    assert not {"comment", "write_file", "create_subtask"} & offered(turns(provider)[0])

    provider.replies += [use("create_subtask", title="Hinge", agent_id="builder"), "I made one."]
    task = await org.task()
    await org.owner.post(f"/tasks/{task['id']}/comments", body="@orchestrator plan this")
    await ended(org, task)
    assert await last_words(org, task) == "I made one."
    assert len(await org.owner.items("/tasks", parent_id=task["id"])) == 1


@sqlite_only
async def test_it_proposes_to_jira_and_reads_a_long_file_by_section(org, provider, jira):
    await approve(org, provider)
    agent = await hire(org)
    issue = jira.service.add_issue("OPS-9", "The gate sticks")
    await org.owner.post("/projects/OPS/sources", url=f"{jira.service.url}/browse/{issue.key}")
    long = "".join(f"# Part {n}\n\n{'Words and words. ' * 200}marker{n}\n\n" for n in range(30))
    file = await org.owner.call("POST", "/files", params={"name": "long.md"}, data=long.encode())
    provider.replies += [
        use("propose_jira_change", issue=issue.key, action="comment", body="Oiled."),
        use("list_proposals"),
        use("read_file", file_id=file["id"]),
        use("search_sources", q="marker7"),
        lambda asked: use(
            "read_file", file_id=file["id"], section=answer(asked)["items"][0]["section"]
        ),
        use("update_file", file_id=file["id"], content="Mine now"),
        use("write_file", name="run.sh", content="#!/bin/sh"),
        use("write_xlsx", name="a", tables=[{"name": "a/b", "columns": ["x"], "rows": []}]),
        REPORT,
    ]
    await reaches(org, await org.task(agent_id=agent["id"]), "in_review")
    last = turns(provider)[-1]
    assert answer(last, 1)["items"][0]["state"] == "pending"
    assert "markdown" not in answer(last, 2) and answer(last, 2)["outline"]
    assert "marker7" in answer(last, 4)["markdown"]
    for said, cause in zip(
        results_in(last)[5:], ["full access", "script", "sheet's name"], strict=True
    ):
        assert cause in said


@sqlite_only
async def test_an_answer_with_no_file_is_clean_only_if_it_cites_what_it_read(org, provider, wiki):
    await approve(org, provider)
    agent = await hire(org)
    page = wiki.service.add_page("ENG", "Gate runbook", "<p>Oil the hinge every 40 days.</p>")
    await org.owner.post("/projects/OPS/sources", url=wiki.service.address(page))
    for sources, clean in (("Gate runbook", True), ("Hinge manual", False), ("none", False)):
        provider.replies += [f"{REPORT}\nSources: {sources}"]
        task = await reaches(org, await org.task(agent_id=agent["id"]), "in_review")
        assessment = await org.owner.get(f"/submissions/{task['submission_id']}/assessment")
        assert assessment["clean"] == clean, assessment["findings"]


@sqlite_only
async def test_a_mention_can_turn_into_work(org, provider):
    await approve(org, provider)
    task = await org.task(agent_id=(await hire(org))["id"], status="backlog")
    provider.replies += ["Taking this on.", REPORT]
    await org.owner.post(f"/tasks/{task['id']}/comments", body="@analyst please do this now")
    await reaches(org, task, "in_review")
    assert ["ask" in offered(each) for each in turns(provider)] == [False, True]
    [lease] = await ended(org, task)
    assert float(lease["cost_usd"]) == pytest.approx(2 * REQUEST_USD)
