"""Rolling up and merging, as the hub sees them."""

import asyncio

from tests.conftest import sqlite_only
from tests.orchestration.pack.helpers import move, thread, told
from tests.orchestrators import CLEAN, automate_review
from tests.pull_requests import HEAD, on_a_branch

PARENTS = {"branch": "hub-task/OPS-1-000000", "commit": "d" * 40}


async def accepted(org, parent, in_git=True, **fields):
    claim = await org.running(parent_id=parent["id"], **fields)
    if in_git:
        await org.runtime.under(claim, "branch")
    seen = on_a_branch(repository="e" * 40) if in_git else None
    await org.runtime.submit(claim, CLEAN, evidence=seen)
    return await org.owner.post(f"/tasks/{claim['task']['id']}/review", decision="accept")


async def report(runtime, task, expect=204, **body):
    await runtime.post(f"/runtime/branches/{task['id']}", expect, **{"commit": HEAD} | body)


async def submissions(org, task):
    return await org.owner.items(f"/tasks/{task['id']}/submissions")


async def test_a_parent_without_git_work_gets_a_submission_and_automated_review(org):
    parent = await org.task(status="in_progress")
    waiting = await org.task(parent_id=parent["id"])
    subtask = await accepted(org, parent, in_git=False, title="Caveats: see https://x.test/doc")
    lead = await automate_review(org)
    await org.owner.patch(f"/tasks/{waiting['id']}", parent_id=None)
    first = await lead.claim()
    await move(org, subtask, "todo")
    await lead.under(first, "review", decision="accept", expect=409)
    await move(org, subtask, "done")
    decided = await lead.under(await lead.claim(), "review", decision="accept")
    assert decided["status"] == "done"
    made = await submissions(org, parent)
    assert [(e["state"], e["agent_id"]) for e in made] == [("withdrawn", None), ("accepted", None)]


@sqlite_only
async def test_a_roll_up_is_not_clean_with_cancelled_or_unreviewed_parts(org):
    parent = await org.task(status="in_progress")
    parts = [await org.task(parent_id=parent["id"]) for _ in range(2)]
    for part, status in zip(parts, ("done", "cancelled"), strict=True):
        await move(org, part, status)
    [made] = await submissions(org, parent)
    assert (await org.owner.get(f"/submissions/{made['id']}/assessment"))["findings"] == [
        "Caveat: The work of OPS-3 was cancelled.",
        "A person marked OPS-2 Done, with no submission to check.",
    ]
    assert len(await told(org.owner, "review")) == 1


@sqlite_only
async def test_a_roll_up_of_peoples_work_grades_well_but_needs_a_person(org):
    parent = await org.task(status="in_progress")
    await move(org, await org.task(parent_id=parent["id"]), "done")
    [made] = await submissions(org, parent)
    assessment = await org.owner.get(f"/submissions/{made['id']}/assessment")
    assert (assessment["grade"], assessment["clean"]) == ("A", False)


async def test_only_a_runtime_with_the_commits_combines_them(org):
    other = await org.add_runtime()
    parent = await org.task(status="in_progress")
    subtask = await accepted(org, parent)
    assert await other.claim() is None
    await org.runtime.under(await org.runtime.claim(), "release")
    assert await other.claim() is None
    await org.owner.post(f"/tasks/{parent['id']}/comments", body="@builder how is it going?")
    claim = await org.runtime.claim()
    assert claim["run"]["trigger"] == "roll_up"
    [level] = (await org.runtime.under(claim, "branch"))["lineage"]
    assert [each["commit"] for each in level["accepted"]] == [HEAD]
    await report(org.runtime, subtask, merged=True, parent=PARENTS)
    assert (await org.owner.get("/tasks/OPS-1/branch"))["commit"] == PARENTS["commit"]
    await org.runtime.submit(claim, "Words that no agent wrote.", evidence=on_a_branch())
    [made] = await submissions(org, parent)
    assert made["agent_id"] is None and "- OPS-2, Done: Fix the gate" in made["comment"]
    assert (await org.runtime.claim())["run"]["kind"] == "reply"


@sqlite_only
async def test_branches_that_no_runtime_can_combine_are_a_caveat(org):
    parent = await org.task(status="in_progress")
    await accepted(org, parent)
    await org.owner.post(f"/runtimes/{org.runtime.id}/revoke")
    await org.owner.post("/tasks/OPS-1/roll-up")
    [made] = await submissions(org, parent)
    assert (await org.owner.get(f"/submissions/{made['id']}/assessment"))["caveats"] == [
        "The commits of OPS-2 were not combined and checked here."
    ]


@sqlite_only
async def test_a_personal_runtime_combines_its_owners_subtasks_whatever_the_parent_requires(org):
    await org.owner.post(f"/runtimes/{org.runtime.id}/sharing", shared=False)
    parent = await org.task(status="in_progress")
    await org.owner.call("PUT", "/tasks/OPS-1/requirements", json={"skills": ["plans"]})
    await accepted(org, parent)
    assert (await org.runtime.claim())["run"]["trigger"] == "roll_up"


async def test_a_conflict_returns_a_subtask_once_and_ends_the_roll_up(org):
    parent = await org.task(status="in_progress")
    subtask = await accepted(org, parent)
    combining = await org.runtime.claim()
    [chore] = await org.runtime.items("/runtime/branches")
    assert chore["to_merge"]
    await report(await org.add_runtime(), subtask, 404, conflicts=["a.py"])
    await report(org.runtime, subtask, commit="0" * 40, conflicts=["a.py"])
    assert (await org.fresh(subtask))["status"] == "done"

    await asyncio.gather(*(report(org.runtime, subtask, conflicts=["a`.py"]) for _ in range(2)))
    assert sum("- `a.py`" in each for each in await thread(org, subtask)) == 1
    await org.runtime.submit(combining, expect=409)
    again = await org.runtime.claim()
    assert (again["task"]["id"], again["run"]["trigger"]) == (subtask["id"], "revision")
    assert "conflicts with" in again["review_feedback"]
    await org.owner.patch(f"/tasks/{subtask['id']}", status="done", expect=409)


@sqlite_only
async def test_rolling_up_by_hand_needs_closed_subtasks_and_a_member(org):
    parent = await org.task(status="in_progress")
    path = f"/tasks/{parent['id']}/roll-up"
    assert (await org.owner.post(path, expect=409))["code"] == "no_subtasks"
    subtask = await org.task(parent_id=parent["id"])
    assert (await org.owner.post(path, expect=409))["code"] == "open_subtasks"
    await move(org, subtask, "done")
    assert (await org.owner.post(path, expect=409))["code"] == "not_open"
    await move(org, parent, "todo")
    await (await org.add_person("viewer")).post(path, expect=403)
    assert (await org.owner.post(path))["status"] == "in_review"


async def test_a_claim_carries_the_branch_plan_only_if_asked(org):
    parent = await org.task(status="in_progress")
    await org.assigned(parent_id=parent["id"])
    done = await org.runtime.claim()
    assert done["branch"] is None
    await org.assigned(parent_id=parent["id"])
    await org.runtime.submit(done, CLEAN, evidence=on_a_branch(repository="e" * 40))
    await org.owner.post(f"/tasks/{done['task']['id']}/review", decision="accept")
    claim = await org.runtime.claim(plan_branch=True)
    assert claim["branch"] == await org.runtime.under(claim, "branch")
    assert [work["commit"] for work in claim["branch"]["lineage"][0]["accepted"]] == [HEAD]
