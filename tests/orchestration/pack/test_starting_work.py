from hub.control_plane.tasks.editing import create_task
from hub.protocol.tasks import NewTask
from tests.conftest import sqlite_only
from tests.orchestration.pack.helpers import hire, move, switch, thread, told


@sqlite_only
async def test_triage__assigns_a_confident_match(org, on):
    agent = await hire(org, "ledger", specialties=["invoicing"])
    task = await org.task(title="Round invoicing totals")
    assert task["agent_id"] == (agent["id"] if on else None)
    assert task["execution"]["state"] == ("queued" if on else "idle")
    assert await thread(org, task) == []


async def test_triage_suggests_when_unsure_or_from_chat_and_is_silent_with_no_match(org, hub):
    await hire(org, "ledger", specialties=["invoicing"])
    unmatched = await org.task(title="Paint the shed")
    new = NewTask(project_id="OPS", title="Round invoicing totals")
    from_chat = await hub.store.write(lambda tx: create_task(tx, org.owner.actor, new, "slack"))
    await switch(org, "triage", assign_at=1)
    unsure = await org.task(title="Round invoicing totals")

    assert (unmatched["agent_id"], unmatched["version"]) == (None, 1)
    assert await thread(org, unmatched) == []
    for task in ({"id": from_chat.id}, unsure):
        [suggestion] = await thread(org, task)
        assert "@ledger may suit this task" in suggestion and "skill invoicing" in suggestion
        assert (await org.fresh(task))["agent_id"] is None


@sqlite_only
async def test_triage_leaves_subtasks_alone_and_never_gives_a_task_back(org):
    first = await hire(org, "ledger", specialties=["invoicing"])
    task = await org.task(title="Round invoicing totals")
    assert (await org.task(title="More invoicing", parent_id=task["id"]))["agent_id"] is None
    assert (await org.owner.patch(f"/tasks/{task['id']}", agent_id=None))["agent_id"] is None

    second = await hire(org, "abacus", specialties=["invoicing"])
    await org.owner.patch(f"/tasks/{task['id']}", agent_id=first["id"])
    assert (await org.owner.patch(f"/tasks/{task['id']}", agent_id=None))["agent_id"] == second[
        "id"
    ]


@sqlite_only
async def test_assignment__starts_the_agent(org, on):
    task = await org.assigned()
    assert task["execution"]["code"] != "not_started" if on else await org.runtime.claim() is None
    if not on:
        await move(org, task, "in_progress")
    assert (await org.runtime.claim())["run"]["trigger"] == "assignment"
    assert await thread(org, task) == []


async def test_a_manager_splits_an_epic_within_its_limits_and_it_rolls_up(org):
    await org.owner.call("PUT", f"/agents/{org.agent['id']}/profile", json={"autonomy": "delegate"})
    await switch(org, "assignment", max_subtasks=2)
    manager = await hire(org, "lead", manages=[org.agent], autonomy="delegate")
    await hire(org, "stranger")
    leading = await org.add_runtime(manager)
    epic = await org.task(agent_id=manager["id"], labels=["Epic"])
    claim = await leading.claim()
    assert "at most 2 subtasks" in claim["run"]["request"] and "builder" in claim["run"]["request"]

    await leading.under(claim, "subtasks", expect=422, title="Part", agent_id="stranger")
    for expect in (201, 201, 409):
        await leading.under(claim, "subtasks", expect=expect, title="Part", agent_id="builder")
    await leading.submit(claim, "The plan.")
    for _ in range(2):
        part = await org.runtime.claim()
        refused = await org.runtime.under(part, "subtasks", expect=409, title="Deeper")
        assert refused["code"] == "split_too_deep"
        await org.runtime.submit(part)
        await org.owner.post(f"/tasks/{part['task']['id']}/review", decision="accept")
    assert (await org.fresh(epic))["status"] == "in_review"
    assert await leading.claim() is None


@sqlite_only
async def test_review_gate__asks_for_each_submission_and_restarts_returned_work(org, on):
    task = await org.in_review()
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="Test it.")
    claim = await org.runtime.claim()
    if on:
        assert claim["run"]["trigger"] == "revision"
        await org.runtime.submit(claim)
    else:
        assert claim is None
        await org.owner.patch(f"/tasks/{task['id']}", 409, status="done")
    asked = ["OPS-1 is ready for your review: Fix the gate"] * 2
    assert await told(org.owner, "review") == (asked if on else [])


async def test_a_review_goes_to_the_accountable_person_else_the_creator_else_the_owner(org):
    accountable, creator = await org.add_person(), await org.add_person()
    new = {"project_id": "OPS", "title": "Fix", "agent_id": org.agent["id"]}
    for _ in range(3):
        await creator.post("/tasks", accountable_id=accountable.id, **new)
    # The owner also inherits the two that were open when their people became viewers.
    for person, numbers in ((accountable, [1]), (creator, [2]), (org.owner, [1, 2, 3])):
        await org.runtime.submit(await org.runtime.claim())
        assert await told(person, "review") == [
            f"OPS-{number} is ready for your review: Fix" for number in numbers
        ]
        if person is not org.owner:
            await org.owner.patch(f"/people/{person.id}", role="viewer")


@sqlite_only
async def test_mention_response__runs_the_agent_with_the_text(org, on):
    task = await org.task()
    await org.owner.post(f"/tasks/{task['id']}/comments", body="@builder is this safe?")
    claim = await org.runtime.claim()
    assert (claim and claim["run"]["request"]) == ("@builder is this safe?" if on else None)


async def test_the_kill_switch_holds_all_but_reviews_and_then_picks_each_up_once(org, pass_time):
    await hire(org, "ledger", specialties=["invoicing"])
    running = await org.running()
    await org.owner.patch("/settings", automation_enabled=False)

    await org.runtime.submit(running)
    assert len(await told(org.owner, "review")) == 1
    assigned, withdrawn = await org.assigned(), await org.assigned()
    await move(org, withdrawn, "cancelled")
    await org.owner.post(f"/tasks/{(await org.assigned())['id']}/stop")
    mentioned = await org.task(due_at="2020-01-01T00:00:00Z")
    await org.owner.post(f"/tasks/{mentioned['id']}/comments", body="@builder look")
    untriaged = await org.task(title="Round invoicing totals")
    taken = await org.task(title="More invoicing")
    await org.owner.patch(f"/tasks/{taken['id']}", agent_id=org.agent["id"])
    await pass_time(60)
    assert (await org.fresh(untriaged))["agent_id"] is None
    assert (await org.fresh(assigned))["execution"]["code"] == "automation_off"
    assert await told(org.owner, "sla") == []

    await org.owner.patch("/settings", automation_enabled=True, max_concurrent_runs=2)
    await pass_time(1)
    claims = [await org.runtime.claim() for _ in range(3)]
    assert claims.pop() is None
    await org.owner.patch("/settings", max_concurrent_runs=10)
    claims.append(await org.runtime.claim())
    assert await org.runtime.claim() is None
    assert [each["task"]["id"] for each in claims] == [
        each["id"] for each in (assigned, mentioned, taken)
    ]
    assert (await org.fresh(untriaged))["agent_id"] is not None
    assert len(await told(org.owner, "sla")) == 3


async def spend_the_budget(org, **second):
    await org.owner.patch(f"/agents/{org.agent['id']}", monthly_budget_usd=1)
    claim = await org.running()
    waiting = await org.assigned(**second)
    await org.runtime.submit(claim, cost_usd=1)
    submitted = await org.fresh(claim["task"])
    assert (submitted["status"], submitted["agent_id"]) == ("in_review", org.agent["id"])
    return await org.fresh(waiting)


async def test_budget_handoff__gives_waiting_work_to_the_manager(org, on):
    manager = await hire(org, "lead", manages=[org.agent])
    task = await spend_the_budget(org)
    assert task["agent_id"] == (manager if on else org.agent)["id"]
    assert task["execution"]["code"] == ("no_runtime" if on else "budget_spent")
    said = "Builder has spent its monthly budget, so this task went to its manager, Lead."
    assert await thread(org, task) == ([said] if on else [])


@sqlite_only
async def test_without_a_manager_work_goes_through_triage_to_an_agent_that_matches(org):
    other = await hire(org, "ledger", specialties=["invoicing"])
    assert (await spend_the_budget(org, title="Fix invoicing"))["agent_id"] == other["id"]


@sqlite_only
async def test_work_that_nobody_else_could_take_waits_for_the_budget(org):
    task = await spend_the_budget(org)
    assert (task["execution"]["code"], await thread(org, task)) == ("budget_spent", [])


@sqlite_only
async def test_the_triage_policy_unassigns_even_with_a_manager(org):
    await hire(org, "lead", manages=[org.agent])
    await switch(org, "budget-handoff", hand_to="triage")
    task = await spend_the_budget(org, status="in_progress")
    assert (task["agent_id"], task["status"]) == (None, "todo")
