import asyncio

import pytest

from hub.connectors.backlog import following
from hub.connectors.sources.service import sources_of
from tests.conftest import sqlite_only
from tests.connectors.spreadsheets.helpers import imported
from tests.orchestration.pack.helpers import hire
from tests.waiting import until

SECURE = {"id": "1", "name": "Staff only"}


async def test_a_match_becomes_one_task_with_its_subtasks_and_blockers(org, jira, board):
    jira.edit("ENG-1", priority={"id": "1", "name": "High"})
    jira.add_subtask("ENG-1", "ENG-2")
    jira.add_issue("ENG-3", "Order new keys")
    jira.link("ENG-3", "ENG-1")
    jira.add_issue("ENG-4", "Unrelated")
    jira.add_issue("ENG-5", "Finished", labels=["ready"])
    jira.set_status("ENG-5", "Done")
    await board.follow()
    await board.follow("key = ENG-1")
    await board.look()
    tasks = await board.look()
    assert tasks.keys() == {"ENG-1", "ENG-2", "ENG-3"}
    first = tasks["ENG-1"]
    assert (first["title"], first["priority"]) == ("ENG-1: Rotate the keys", "high")
    assert first["blocked_by"] == [tasks["ENG-3"]["id"]]
    history = await org.owner.items(f"/tasks/{first['id']}/activity")
    assert history[0]["data"] == {"origin": "jira"}
    assert tasks["ENG-2"]["parent_id"] == first["id"]
    assert {task["agent_id"] for task in tasks.values()} == {None}
    assert await org.runtime.claim() is None

    async def is_readable():
        [source] = await org.owner.items(f"/tasks/{first['id']}/sources")
        return source["state"] == "ready"

    await until(is_readable, 10)


@sqlite_only
async def test_triage_only_suggests_an_agent(org, jira, board):
    await hire(org, "ledger", specialties=["invoicing"])
    jira.edit("ENG-1", summary="Round invoicing totals")
    await board.follow()
    task = (await board.look())["ENG-1"]
    assert task["agent_id"] is None
    assert "@ledger may suit this task" in (await board.comments(task))[0]


@sqlite_only
async def test_the_rules_agent_works_in_jiras_order(org, jira, board):
    jira.add_subtask("ENG-1", "ENG-2")
    jira.add_issue("ENG-3", "Order new keys")
    jira.link("ENG-3", "ENG-1")
    assert await board.running() is None
    assert (await board.look())["ENG-3"]["agent_id"] is None
    jira.set_status("ENG-3", "Done")
    await board.look()
    assert (await org.runtime.claim())["task"]["title"] == "ENG-2: A subtask"


async def test_looks_that_overtake_each_other_make_each_task_once(org, jira, board):
    for number in range(2, 26):
        jira.add_issue(f"ENG-{number}", labels=["ready"])
    await board.follow()

    async def hub_that_outlives_the_others_hold():
        for _ in range(3):
            org.hub.clock.advance(following.HOLD.total_seconds())
            await following.Follower(sources_of(org.hub)).sweep()

    await asyncio.gather(*(hub_that_outlives_the_others_hold() for _ in range(2)))
    org.hub.clock.advance(following.HOLD.total_seconds())
    assert len(await board.look()) == 25
    [rule] = await board.rules()
    assert (rule["tasks"], rule["error"], rule["warnings"]) == (25, None, [])


async def test_an_issue_comes_once_even_through_a_new_query_or_connection(org, jira, board):
    rule = await board.follow()
    task = (await board.look())["ENG-1"]
    await org.owner.delete(f"/jira-queries/{rule['id']}")
    await org.owner.delete(f"/connections/{board.connection['id']}")
    await board.connect()
    jira.move("ENG-1", "ENG-9")
    await board.follow()
    assert {key: each["id"] for key, each in (await board.look()).items()} == {"ENG-9": task["id"]}
    assert len(await org.owner.items(f"/tasks/{task['id']}/sources")) == 1


@sqlite_only
async def test_work_stops_when_the_issue_closes_though_it_no_longer_matches(org, jira, board):
    claim = await board.running()
    jira.edit("ENG-1", labels=[])
    assert (await board.look())["ENG-1"]["status"] == "in_progress"
    jira.set_status("ENG-1", "Done")
    task = (await board.look())["ENG-1"]
    assert task["status"] == "cancelled"
    await org.runtime.submit(claim, expect=409)
    await org.owner.patch(f"/tasks/{task['id']}", status="backlog")
    assert (await board.look())["ENG-1"]["status"] == "backlog"
    assert await board.comments(task) == ["ENG-1 was closed in Jira, so this task is cancelled."]


@sqlite_only
async def test_a_query_gone_bad_still_stops_closed_work(jira, board, org):
    jira.filters["7"] = "labels = ready"
    await board.follow("filter = 7")
    await board.look()
    del jira.filters["7"]
    jira.set_status("ENG-1", "Done")
    assert (await board.look())["ENG-1"]["status"] == "cancelled"
    assert "filter" in (await board.rules())[0]["error"]


@sqlite_only
async def test_finished_work_keeps_its_review(org, jira, board):
    await org.runtime.submit(await board.running())
    jira.set_status("ENG-1", "Done")
    assert (await board.look())["ENG-1"]["status"] == "in_review"


@sqlite_only
async def test_nothing_withheld_becomes_a_task(org, jira, board):
    jira.add_issue("HR-1", "Layoffs", labels=["ready"])
    await board.enable("HR", await org.owner.post("/projects", name="People", key="HR"))
    jira.add_issue("ENG-2", "Layoffs", labels=["ready"], security=SECURE)
    jira.add_subtask("ENG-1", "ENG-3", "Layoffs", security=SECURE)
    jira.link("HR-1", "ENG-1")
    assert await board.running() is None
    [task] = (await board.look()).values()
    assert task["status"] == "backlog" and "HR-1" in (await org.fresh(task))["description"]
    assert "Layoffs" not in str([await org.fresh(task), await board.rules()])


@pytest.mark.parametrize("how", ["restricted", "moved", "deleted", "disabled"])
async def test_an_issue_that_is_withheld_later_stops_and_loses_its_title(org, jira, board, how):
    claim = await board.running()
    if how == "disabled":
        await org.owner.delete(f"/scopes/{board.scope['id']}")
    else:
        {
            "restricted": lambda: jira.edit("ENG-1", security=SECURE),
            "moved": lambda: jira.move("ENG-1", "HR-1"),
            "deleted": lambda: jira.delete("ENG-1"),
        }[how]()
        await board.look()
    task = await org.fresh(claim["task"])
    assert (task["title"], task["status"]) == ("ENG-1", "backlog")


@sqlite_only
async def test_a_refused_login_changes_no_task(org, jira, board):
    await board.running()
    jira.flags_failed_logins = False
    jira.expire_tokens()
    assert (await board.look())["ENG-1"]["status"] == "in_progress"
    assert (await board.rules())[0]["error"]


@sqlite_only
async def test_blockers_follow_jira_and_keep_what_people_added(org, jira, board):
    await board.follow()
    task, own = (await board.look())["ENG-1"], await org.task()
    await org.owner.patch(f"/tasks/{task['id']}", blocked_by=[own["id"]])
    jira.add_issue("ENG-2")
    jira.link("ENG-2", "ENG-1")
    tasks = await board.look()
    assert tasks["ENG-1"]["blocked_by"] == [own["id"], tasks["ENG-2"]["id"]]
    jira.link("ENG-1", "ENG-2")
    await board.look()
    assert "wait on itself" in (await board.rules())[0]["warnings"][0]
    for key in ("ENG-1", "ENG-2"):
        jira.edit(key, issuelinks=[])
    assert (await board.look())["ENG-1"]["blocked_by"] == [own["id"]]


@sqlite_only
async def test_only_an_admin_sets_a_rule_and_only_a_safe_one(org, board):
    member, rule = await org.add_person(), await board.follow()
    await member.post("/projects/OPS/jira-queries", jql="project = ENG", expect=403)
    await member.patch(f"/jira-queries/{rule['id']}", agent_id="automatic", expect=403)
    await board.follow(expect=409)
    assert (await board.follow("comment ~ x", expect=422))["code"] == "query_refused"
    await org.owner.post("/projects", name="Other", key="OTH")
    refusal = await org.owner.post("/projects/OTH/jira-queries", jql="project = ENG", expect=422)
    assert refusal["code"] == "out_of_scope"


@sqlite_only
async def test_issues_keep_coming_once_the_rules_author_has_left(org, board):
    admin = await org.add_person("admin")
    await admin.post("/projects/OPS/jira-queries", jql="labels = ready")
    await org.owner.patch(f"/people/{admin.id}", active=False)
    assert (await board.look())["ENG-1"]["accountable_id"] == org.owner.id


@sqlite_only
async def test_a_deleted_task_neither_returns_nor_follows_its_issue(org, jira, board):
    await board.follow()
    await board.look()
    await org.owner.delete("/tasks/OPS-1")
    jira.edit("ENG-1", summary="Renamed")
    assert await board.look() == {}
    [task] = await org.owner.items("/tasks", deleted="true")
    assert task["title"] == "ENG-1: Rotate the keys"


@sqlite_only
async def test_a_priority_means_the_same_as_in_an_import(org, jira, board):
    meant = {"Critical": "urgent", "Major": "medium", "Minor": "low"}
    for number, name in enumerate(meant, 2):
        jira.add_issue(f"ENG-{number}", name, labels=["ready"])
        jira.edit(f"ENG-{number}", priority={"id": str(number), "name": name})
    await imported(org.owner, "Title,Priority\n" + "".join(f"{name},{name}\n" for name in meant))
    await board.follow()
    tasks = await board.look()
    for number, (name, priority) in enumerate(meant.items(), 2):
        assert tasks[name]["priority"] == tasks[f"ENG-{number}"]["priority"] == priority


@sqlite_only
async def test_a_query_refuses_an_orchestrator_as_a_task_does(org, board):
    chief = await org.owner.post("/agents", name="Chief", handle="chief", role="orchestrator")
    for path, body in (
        ("/projects/OPS/jira-queries", {"jql": "labels = ready"}),
        ("/tasks", {"project_id": "OPS", "title": "Fix the gate"}),
    ):
        refusal = await org.owner.call("POST", path, 422, json=body | {"agent_id": chief["id"]})
        assert refusal["detail"] == "Chief is an orchestrator, not an executor."
