"""A page takes as many queries with much to show as with little."""

import pytest

from hub.store.sqlite import SqliteConnection
from tests.conftest import sqlite_only
from tests.control_plane.routing.helpers import hire, put
from tests.hosts import say_hello

pytestmark = sqlite_only


@pytest.fixture
def queries_of(owner, monkeypatch):
    asked, fetch = [], SqliteConnection.fetch

    def counted(connection, text, arguments):
        asked.append(text)
        return fetch(connection, text, arguments)

    monkeypatch.setattr(SqliteConnection, "fetch", counted)

    async def load(path):
        asked.clear()
        await owner.get(path)
        return list(asked)

    return load


async def test_cards_that_wait_add_no_query_each(org, queries_of):
    async def add_cards():
        parent = await org.task(status="backlog")
        await org.assigned(blocked_by=[parent["id"]])
        await org.assigned(parent_id=parent["id"])
        await org.task(parent_id=(await org.assigned())["id"])
        await org.assigned()
        # The least of several, since a timer may add its own.
        return min([len(await queries_of("/")) for _ in range(3)])

    assert await add_cards() == await add_cards() == await add_cards()


async def test_agents_with_queued_work_add_no_query_each(org, queries_of):
    await org.owner.patch("/settings", default_budget_usd=100)

    async def add_agent(skill):
        runtime = await hire(org, skill, specialties=[skill])
        await say_hello(await org.add_runtime(runtime.agent))  # A coding agent, not yet approved.
        await org.task(agent_id=runtime.agent["id"])
        await org.task(agent_id=runtime.agent["id"], runtime_id=runtime.id)
        open_to_all = await org.task(agent_id="automatic", status="backlog")
        await put(org.owner, f"/tasks/{open_to_all['id']}/requirements", skills=[skill])
        await org.owner.patch(f"/tasks/{open_to_all['id']}", status="todo")
        return min([len(await queries_of("/")) for _ in range(3)])

    assert await add_agent("welding") == await add_agent("baking") == await add_agent("sewing")


async def test_the_first_dashboard_reads_all_its_days_at_once(queries_of):
    assert sum("FROM outcomes" in each for each in await queries_of("/dashboard?days=90")) == 1
