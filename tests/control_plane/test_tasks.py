import asyncio

import pytest


async def test_backlog_prepares_work_without_starting_it(org):
    task = await org.assigned(status="backlog")
    assert task["execution"]["code"] == "in_backlog"
    assert await org.runtime.claim() is None
    await org.owner.patch(f"/tasks/{task['id']}", status="todo")
    assert await org.runtime.claim()


async def test_assigning_starts_work_only_where_the_card_ends_up(org):
    task = await org.task()
    await org.owner.patch(f"/tasks/{task['id']}", agent_id=org.agent["id"], status="backlog")
    assert await org.runtime.claim() is None
    await org.owner.patch(f"/tasks/{task['id']}", status="in_progress")
    assert await org.runtime.claim()


async def test_waiting_work_says_why(org, pass_time):
    lonely = await org.owner.post("/agents", name="Lonely", handle="lonely")
    task = await org.task(agent_id=lonely["id"])
    assert task["execution"]["code"] == "no_runtime"
    runtime = await org.add_runtime(lonely, capacity=1)
    assert (await org.fresh(task))["execution"]["code"] == "runtime_offline"
    await runtime.submit(await runtime.claim())
    task = await org.task(agent_id=lonely["id"])
    assert task["execution"]["code"] == "in_queue"
    await pass_time(61)
    assert (await org.fresh(task))["execution"]["code"] == "runtime_offline"


async def test_edits_to_one_field_conflict_and_others_do_not(org):
    task = await org.task()
    path, version = f"/tasks/{task['id']}", task["version"]
    await org.owner.patch(path, version=version, title="Mine")
    await org.owner.patch(path, version=version, description="Another field")
    await org.owner.patch(path, version=version, title="Mine")
    conflict = await org.owner.patch(path, 409, version=version, title="Theirs", priority="low")
    assert (conflict["code"], conflict["errors"][0]["field"]) == ("edit_conflict", "title")
    assert (await org.fresh(task))["priority"] == "medium"


async def test_an_edit_without_a_version_keeps_what_it_replaced_in_the_history(org):
    path = f"/tasks/{(await org.task(title='First'))['id']}"
    await org.owner.patch(path, title="Second")
    event = (await org.owner.items(f"{path}/activity"))[-1]
    assert event["data"]["changes"] == {"title": {"from": "First", "to": "Second"}}


async def test_values_are_taken_as_people_type_them(org):
    task = await org.task(
        project_id=" ops ",
        title=" Two\nlines ",
        status="To Do",
        priority="HIGH",
        labels=["Bug", " bug", "", "ui"],
        due_at="2030-01-31",
    )
    assert (task["title"], task["status"], task["priority"]) == ("Two lines", "todo", "high")
    assert (task["labels"], task["due_at"]) == (["Bug", "ui"], "2030-01-31T23:59:59Z")
    assert (await org.owner.get("/tasks/ops-1"))["id"] == task["id"]
    moved = await org.owner.patch("/tasks/OPS-1", due_at="2030-01-31T10:00:00+02:00")
    assert moved["due_at"] == "2030-01-31T08:00:00Z"


@pytest.mark.parametrize("due", ["01/02/2030", "2030-01-31T10:00", "2030-02-30", "9999-12-31"])
async def test_an_ambiguous_or_impossible_due_date_is_refused(org, due):
    assert (await org.task(due_at=due, expect=422))["errors"][0]["field"] == "due_at"


async def test_racing_creations_get_distinct_keys(org):
    tasks = await asyncio.gather(*(org.task() for _ in range(20)))
    assert {task["key"] for task in tasks} == {f"OPS-{number}" for number in range(1, 21)}


async def test_a_label_filter_takes_whole_labels_in_any_letter_case(org):
    longest = ["".join(map(chr, range(n, n + 100))) for n in range(0x4E00, 0x4E00 + 5000, 100)]
    for labels in (["Größe", 'say "a'], ["a", "b"], longest):
        await org.task(labels=labels)

    async def keys(label):
        return [task["key"] for task in await org.owner.items("/tasks", label=label)]

    assert await keys("GRÖSSE") == ["OPS-1"]
    assert await keys("A") == ["OPS-2"]
    assert await keys(longest[-1]) == ["OPS-3"]
    assert await keys(",") == await keys("%") == []
    await org.owner.patch("/tasks/OPS-1", labels=["a"])
    await org.owner.patch("/tasks/OPS-2", labels=[])
    assert (await keys("a"), await keys("größe")) == (["OPS-1"], [])


async def test_lists_filter_and_page(org):
    for title, labels in [("Écluse 100%", ["a_b"]), ("Gate", ["axb", "ui"]), ("Weir", ["UI"])]:
        await org.task(title=title, labels=labels)

    async def titles(**query):
        return [task["title"] for task in await org.owner.items("/tasks", **query)]

    assert await titles(label="ui") == ["Gate", "Weir"]
    assert await titles(label="a_b") == await titles(q="écluse") == await titles(q="100%")
    assert await titles(q="ops-3", project_id=org.project["id"]) == ["Weir"]
    first = await org.owner.get("/tasks", limit=2, newest_first="true")
    last = await org.owner.get("/tasks", limit=2, newest_first="true", cursor=first["next"])
    assert [task["key"] for task in first["items"] + last["items"]] == ["OPS-3", "OPS-2", "OPS-1"]
    assert last["next"] is None


async def test_only_its_author_edits_a_comment_and_an_admin_may_delete_it(org):
    member, other = await org.add_person(), await org.add_person()
    thread = f"/tasks/{(await org.task())['id']}/comments"
    path = f"/comments/{(await member.post(thread, body='Frist'))['id']}"
    await org.owner.patch(path, 403, body="Mine now")
    await other.delete(path, 403)
    assert (await member.patch(path, body="First"))["edited_at"]
    await org.owner.delete(path)
    assert await org.owner.items(thread) == []


async def test_a_completion_comment_cannot_be_removed(org):
    [completion] = await org.owner.items(f"/tasks/{(await org.in_review())['id']}/comments")
    await org.owner.delete(f"/comments/{completion['id']}", 409)


async def test_blocked_work_starts_when_its_last_blocker_closes(org):
    first, second = await org.task(), await org.task()
    task = await org.assigned(blocked_by=[first["id"], second["key"]])
    assert task["execution"]["state"] == "waiting_on_dependency"
    assert "OPS-1, OPS-2" in task["execution"]["reason"]
    await org.owner.patch("/tasks/OPS-1", status="done")
    assert await org.runtime.claim() is None
    waiting = asyncio.create_task(org.runtime.claim(wait_seconds=20))
    await org.owner.patch("/tasks/OPS-2", status="cancelled")
    assert await asyncio.wait_for(waiting, 2)


async def test_subtasks_start_with_their_parent_and_are_cancelled_with_it(org):
    parent = await org.task()
    subtask = await org.assigned(parent_id=parent["id"])
    assert subtask["execution"]["code"] == "parent_not_started"
    assert await org.runtime.claim() is None
    await org.owner.patch("/tasks/OPS-1", status="in_progress")
    claim = await org.runtime.claim()
    assert (await org.owner.patch("/tasks/OPS-1", 409, status="done"))["code"] == "open_subtasks"
    await org.owner.patch("/tasks/OPS-1", status="cancelled")
    assert (await org.fresh(subtask))["status"] == "cancelled"
    await org.runtime.submit(claim, expect=409)
    await org.owner.patch("/tasks/OPS-2", 409, status="todo")


async def test_cycles_are_refused_even_through_a_parent(org):
    parent = await org.task()
    child = await org.task(parent_id=parent["id"])
    outside = await org.task(blocked_by=[parent["id"]])
    for task, change in [
        (parent, {"blocked_by": [parent["id"]]}),
        (parent, {"blocked_by": [outside["id"]]}),
        (parent, {"blocked_by": [child["id"]]}),
        (parent, {"parent_id": child["id"]}),
        (parent, {"parent_id": parent["id"]}),
        (child, {"blocked_by": [parent["id"]]}),
        (child, {"blocked_by": [outside["id"]]}),
    ]:
        refusal = await org.owner.patch(f"/tasks/{task['id']}", 422, **change)
        assert refusal["code"] == "dependency_cycle"
    await org.task(parent_id=parent["id"], blocked_by=[child["id"]])


async def test_racing_edits_cannot_close_a_cycle_together(org):
    tasks = [await org.task() for _ in range(4)]
    answers = await asyncio.gather(
        *(
            org.owner.send(
                "PATCH", f"/tasks/{task['id']}", json={"blocked_by": [tasks[n - 1]["id"]]}
            )
            for n, task in enumerate(tasks)
        )
    )
    assert sorted(answer.status for answer in answers) == [200, 200, 200, 422]
