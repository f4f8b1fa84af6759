"""Editing, upgrading, dry runs, webhooks, and who sees what."""

import asyncio
import hmac
import json
import re
import shutil
from base64 import b64decode, b64encode
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from hub.orchestration.workflows.values import as_source
from hub.orchestration.workflows.versions import install_pack, pack
from tests.conftest import sqlite_only
from tests.orchestration.workflows.helpers import (
    BUTTON,
    act,
    file_of,
    on,
    put,
    runs,
    said,
    save,
    say,
)
from tests.processes import environment

DOCS = Path(__file__).parents[3] / "docs"


async def install_example(org, name):
    return await put(org.owner, json.loads((DOCS / f"examples/{name}.json").read_text()))


async def test_edits_make_versions_and_the_default_comes_back(org):
    listed = await org.owner.items("/workflows")
    assert {(each["name"], each["active"]) for each in listed} == {(n, True) for n in pack()}
    default = (await org.owner.get("/workflows/assignment"))["file"]
    assert (await put(org.owner, default))["version"] == 1
    assert (await put(org.owner, default | {"steps": []}, version=1))["edited"]
    assert (await put(org.owner, default, 409, version=1))["code"] == "workflow_changed"
    await org.assigned()
    assert await org.runtime.claim() is None
    await org.owner.delete("/workflows/assignment", 409)
    assert not (await org.owner.post("/workflows/assignment/reset"))["edited"]
    await org.running()
    history = await org.owner.items("/workflows/assignment/versions")
    assert [each["note"] for each in history] == ["Reset to default", "Saved", "Installed"]

    await save(org, [BUTTON, {"id": "s", "type": "schedule", "cron": "0 0 1 1 *"}], share=0.5)
    await org.owner.patch("/workflows/mine", 422, variables={"share": "half"})
    changed = await org.owner.patch("/workflows/mine", variables={"share": 1})
    assert repr(changed["file"]["variables"]["share"]["value"]) == "1.0"
    await org.owner.post("/workflows/mine/buttons/go")
    await org.owner.delete("/workflows/mine")
    await org.owner.get("/workflows/mine", 404)


@sqlite_only
async def test_an_upgrade_never_overwrites_an_edit(org, hub):
    names = ("untouched", "tuned", "rewritten")

    async def ship(words):
        files = {n: as_source(file_of(BUTTON, say(words), name=n, hours=4)) for n in names}
        await hub.store.write(lambda tx: install_pack(tx, org.id, files))
        return files

    await ship("old")
    await org.owner.patch("/workflows/untouched", triggers={"go": False})
    await org.owner.patch("/workflows/tuned", variables={"hours": 9})
    await save(org, BUTTON, say("ours"), name="rewritten", hours=4)
    await ship("new")
    await ship("new")
    now = [await org.owner.get(f"/workflows/{name}") for name in names]
    assert [
        (
            w["file"]["steps"][0]["with"]["body"],
            w["file"]["variables"]["hours"]["value"],
            w["version"],
        )
        for w in now
    ] == [("new", 4, 2), ("new", 9, 3), ("ours", 4, 2)]
    assert not now[0]["triggers"][0]["on"]


async def test_a_dry_run_shows_what_would_happen_and_leaves_nothing(org):
    task = await org.task()
    await save(
        org,
        on("task.created", "task.priority == 'urgent'"),
        {"id": "pause", "type": "wait", "hours": 1},
        act("give", "update_task", agent_id=org.agent["id"]),
        say("{{ agent.name }} has it."),
    )
    before = await org.owner.items("/audit")
    result = await org.owner.post("/workflows/mine/dry-run", task_id=task["key"])
    assert (result["filter_matches"], result["succeeded"]) == (False, True)
    assert [each["state"] for each in result["steps"]] == ["skipped", "succeeded", "succeeded"]
    assert result["steps"][2]["input"] == {"body": "Builder has it."}
    assert await org.owner.items("/audit") == before
    assert await org.fresh(task) == task
    assert await runs(org) + await runs(org, "assignment") + await said(org, task) == []


@sqlite_only
async def test_a_dry_run_takes_an_unsaved_edit_and_made_up_event(org):
    file = file_of(on("task.moved", "event.data.status == 'done'"), name="assignment")
    for data, matches in (({"status": "done"}, True), (None, False)):
        result = await org.owner.post("/workflows/assignment/dry-run", file=file, event_data=data)
        assert (result["filter_matches"], bool(result["filter_problem"])) == (matches, not matches)
    assert "give its data: previous, status" in result["filter_problem"]


async def test_a_made_up_mention_names_only_an_own_agent_and_a_comment_on_the_task(org):
    task, other = await org.task(), await org.task()
    elsewhere = await org.owner.post(f"/tasks/{other['id']}/comments", body="Hello")
    real = {"agent_id": org.agent["id"], "comment_id": None, "from_chat": False}
    for wrong, words in (
        ({"agent_id": task["id"]}, "agent"),
        ({"comment_id": elsewhere["id"]}, "comment"),
        ({"from_chat": []}, "from_chat"),
    ):
        path = "/workflows/mention-response/dry-run"
        result = await org.owner.post(path, task_id=task["id"], event_data=real | wrong)
        assert not result["succeeded"] and words in result["reason"]


async def test_who_may_press_and_what_they_see(org):
    member = await org.add_person()
    buttons = [BUTTON, BUTTON | {"id": "open", "who": "members", "on_task": True}]
    await save(org, buttons, act("find", "find_tasks"))
    task = await org.task()
    await put(member, file_of(BUTTON), 403)
    await member.patch("/workflows/mine", 403, active=False)
    await member.post("/workflows/mine/dry-run", 403)
    await member.post("/workflows/mine/buttons/go", 403)
    assert (await member.post("/workflows/mine/buttons/open", task_id=task["id"]))["steps"][0][
        "output"
    ]

    secret = await org.owner.post("/projects", name="Secret", key="SEC", private=True)
    hidden = await org.task(project_id=secret["id"], title="Zanzibar")
    await member.post("/workflows/mine/buttons/open", 404, task_id=hidden["id"])
    theirs = await org.owner.post("/workflows/mine/buttons/open", task_id=hidden["id"])
    await member.get(f"/workflow-runs/{theirs['id']}", 404)
    await member.post("/workflows/mine/buttons/open", task_id=task["id"])
    seen = await member.items("/workflows/mine/runs", state="succeeded")
    assert len(seen) == 2 and "Zanzibar" not in str(seen) and "Zanzibar" in str(await runs(org))


@sqlite_only
async def test_the_recurring_example_creates_a_task_each_monday(org, hub, pass_time):
    for week in (1, 2):
        workflow = await install_example(org, "weekly-task")
        due = datetime.fromisoformat(workflow["triggers"][0]["next_at"])
        assert f"{due.astimezone(ZoneInfo('Europe/Oslo')):%a %H:%M}" == "Mon 09:00"
        await pass_time((due - hub.clock()).total_seconds() + 1)
        assert len(await org.owner.items("/tasks", label="recurring")) == week


async def test_the_webhook_example_takes_each_signed_delivery_once(org, hub, session):
    [trigger] = (await install_example(org, "alert-to-task"))["triggers"]
    secret = (await org.owner.post("/workflows/alert-to-task/webhook-secret"))["secret"]

    async def deliver(message_id, status="firing", age=0, key=secret, body=None):
        body = body or json.dumps({"status": status, "summary": "Disk", "severity": "critical"})
        at = str(int(hub.clock().timestamp()) - age)
        digest = hmac.digest(b64decode(key[6:]), f"{message_id}.{at}.{body}".encode(), "sha256")
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": at,
            "webhook-signature": f"v1,old v1,{b64encode(digest).decode()}",
        }
        url = hub.settings.base_url + trigger["path"]
        async with session.post(url, data=body, headers=headers) as response:
            return response.status, (await response.json(content_type=None)).get("run_id")

    [(status, run_id)] = set(await asyncio.gather(*(deliver("a") for _ in range(3))))
    assert status == 202
    assert (await org.owner.get(f"/workflow-runs/{run_id}"))["output"] == {"task": "OPS-1"}
    assert await deliver("b", "resolved") == (202, None)
    assert await deliver("c", age=400) == await deliver("d", key="whsec_AAAA") == (401, None)
    assert await deliver("e", body="{") == (422, None)
    assert await deliver("f", body=" " * 300_000) == (413, None)
    await org.owner.patch("/workflows/alert-to-task", active=False)
    assert await deliver("g") == (409, None)
    [task] = await org.owner.items("/tasks")
    assert (task["title"], task["priority"]) == ("Alert: Disk", "urgent")


@sqlite_only
async def test_the_manuals_script_signs_a_delivery(org, hub):
    if not (shutil.which("curl") and shutil.which("openssl")):
        pytest.skip("needs curl and openssl")
    [trigger] = (await install_example(org, "alert-to-task"))["triggers"]
    secret = (await org.owner.post("/workflows/alert-to-task/webhook-secret"))["secret"]
    [script] = re.findall(r"```sh\n(.*?)```", (DOCS / "workflows.md").read_text(), re.DOTALL)
    address = hub.settings.base_url + trigger["path"]
    env = environment(SECRET=secret, ADDRESS=address, no_proxy="127.0.0.1")
    assert await (await asyncio.create_subprocess_exec("sh", "-ec", script, env=env)).wait() == 0
    assert (await org.owner.items("/tasks"))[0]["title"] == "Alert: The disk is full"
