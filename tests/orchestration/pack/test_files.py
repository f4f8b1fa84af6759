"""The pack as a whole: what is installed, what an edit can't do, and what it costs at rest."""

import json
from pathlib import Path

import pytest

from hub.errors import Invalid
from hub.orchestration.workflows import deadlines, versions
from hub.orchestration.workflows.plans import plan_of
from hub.orchestration.workflows.values import as_source
from hub.orchestration.workflows.worker import Worker
from hub.store.sqlite import SqliteConnection
from tests.clients import Org
from tests.conftest import sqlite_only
from tests.orchestration.pack.helpers import DAY, failed_runs, rewrite, switch, thread

MANUAL = Path(__file__).parents[3] / "docs" / "pack.md"


@pytest.fixture
async def org(hub, session):
    """Here, runs may fail."""
    return await Org.found(hub, session)


def step(action, **arguments):
    return {"id": action, "type": "action", "action": action, "with": arguments}


def test_the_manual_names_all_thirteen_and_their_variables():
    manual = MANUAL.read_text()
    assert len(versions.pack()) == 13
    for name, source in versions.pack().items():
        [row] = [line for line in manual.splitlines() if line.startswith(f"| `{name}`")]
        assert all(f"`{variable}`" in row for variable in plan_of(source).variables), name


@pytest.mark.parametrize("days", ["soon", None, 10**9])
def test_a_threshold_that_is_no_number_of_hours_is_refused_by_path(days):
    file = json.loads(versions.pack()["archive"])
    file["variables"]["days"]["value"] = days
    with pytest.raises(Invalid, match=r"triggers\.0\.after_hours"):
        plan_of(as_source(file))


@sqlite_only
async def test_an_edited_review_gate_cannot_set_done(org, hub):
    await rewrite(org, "review-gate", steps=[step("update_task", status="done")])
    assert (await org.in_review())["status"] == "in_review"
    [reason] = await failed_runs(hub)
    assert "Only a person" in reason


@sqlite_only
async def test_a_file_cannot_forge_a_mention(org, hub):
    await rewrite(org, "triage", steps=[step("answer_mention")])
    await org.task()
    assert await org.runtime.claim() is None
    assert len(await failed_runs(hub)) == 1


@sqlite_only
async def test_a_deadline_that_restarts_its_own_clock_fires_once_a_minute(org, pass_time):
    await switch(org, "review-gate", active=False)
    trigger = {"id": "idle", "type": "deadline", "clock": "idle", "after_hours": "0"}
    await rewrite(org, "stale-work", triggers=[trigger], steps=[step("comment", body="Again")])
    task = await org.in_review()
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="No.")
    for seconds in (1, 1, 1, 60):
        await pass_time(seconds)
    assert (await thread(org, task)).count("Again") == 2


@sqlite_only
async def test_idle_timers_do_no_more_work_with_more_tasks(org, hub, pass_time, monkeypatch):
    """Counts SQLite's own instructions, which any scan of the tasks would add to."""
    instructions, fetch = [], SqliteConnection.fetch

    def counting(connection, text, arguments):
        connection.driver.set_progress_handler(lambda: instructions.append(text), 1)
        try:
            return fetch(connection, text, arguments)
        finally:
            connection.driver.set_progress_handler(None, 1)

    async def cost_after_adding(count):
        for _ in range(count):
            await org.assigned(due_at="2020-01-01T00:00:00Z")
            await org.task(due_at="2999-01-01T00:00:00Z")
        for _ in range(3):
            await pass_time(DAY)
        costs = []
        with monkeypatch.context() as patch:
            patch.setattr(SqliteConnection, "fetch", counting)
            for _ in range(3):  # Another timer may happen to fire during one.
                instructions.clear()
                await deadlines.sweep(hub.store)
                await hub.service(Worker).sweep()
                costs.append(len(instructions))
        return min(costs)

    assert await cost_after_adding(1) == await cost_after_adding(20) > 0
