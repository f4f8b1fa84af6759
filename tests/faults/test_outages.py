"""One thing at a time goes away, at a chosen moment."""

import asyncio
import socket
from contextlib import suppress

import asyncpg
import pytest
from pydantic import SecretStr
from sqlalchemy import func, select
from sqlalchemy.util import await_
from yarl import URL

from hub.api import runtime_socket
from hub.app import open_hub, serving
from hub.chat.inbound import intake
from hub.control_plane.runs.signals import RUNTIME_TOPICS
from hub.errors import StoreUnavailable
from hub.store import postgres
from hub.store.statements import sql
from hub.store.tables.system import OutboxMessage
from hub.store.tables.tasks import Task
from tests.chat.rooms import Room, until
from tests.clients import Org
from tests.conftest import sqlite_only
from tests.connectors.proposals.conftest import desk, jira  # noqa: F401
from tests.connectors.spreadsheets.helpers import finished, preview
from tests.faults.cluster import Redis
from tests.orchestration.internal.conftest import provider  # noqa: F401
from tests.orchestration.internal.helpers import approve, ended, hire, reaches
from tests.standins.base import ALWAYS, Drop, Status
from tests.standins.slack import SlackStandIn
from tests.standins.teams import TeamsStandIn

postgresql_only = pytest.mark.parametrize("database", ["postgresql"])


@pytest.fixture
async def outage_on(hub):
    """The database drops the connection that first makes such a write, as a restart would."""
    connection = await asyncpg.connect(hub.settings.database_url.get_secret_value())

    async def arm(write):
        await connection.execute(f"""
            CREATE SEQUENCE tries;
            CREATE FUNCTION go_away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF nextval('tries') = 1 THEN
                    PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60);
                END IF;
                RETURN NEW;
            END $$;
            CREATE TRIGGER outage BEFORE {write} EXECUTE FUNCTION go_away()
        """)
        return lambda: connection.fetchval("SELECT is_called FROM tries")

    yield arm
    await connection.close()


@postgresql_only
async def test_an_outage_does_not_fail_an_approved_proposal(desk, outage_on):  # noqa: F811
    proposal = await desk.propose()
    struck = await outage_on("UPDATE ON proposals FOR EACH ROW WHEN (NEW.sends > OLD.sends)")
    await desk.decide(proposal)
    assert (await desk.after(proposal, 2))["state"] == "applied"
    assert await struck() and len(desk.issue.comments) == 1


@postgresql_only
async def test_an_outage_does_not_fail_an_import(org, outage_on, pass_time):
    job = await preview(org.owner, "Title\nOne\n")
    struck = await outage_on("INSERT ON tasks FOR EACH ROW")
    await org.owner.post(f"/imports/{job['id']}/start")
    await until(struck)
    await pass_time(151)
    assert (await finished(org.owner, job))["created"] == 1


@postgresql_only
async def test_an_outage_does_not_fail_an_internal_agents_run(org, provider, outage_on):  # noqa: F811
    await approve(org, provider)
    await org.owner.patch("/settings", lease_seconds=5)
    agent = await hire(org)
    struck = await outage_on("INSERT ON submissions FOR EACH ROW")
    task = await org.assigned(agent_id=agent["id"])
    assert "failed" not in [lease["outcome"] for lease in await ended(org, task)]
    await reaches(org, task, "in_review")
    assert await struck()


@postgresql_only
async def test_a_command_that_swallows_a_failed_statement_is_not_acknowledged(org, hub):
    task = await org.task()

    def careless(tx):
        tx.update(tx.lock(Task, task["id"]), title="Lost")
        tx.find_locked(Task, "sends the update")
        with suppress(Exception):
            tx.all(sql(select(func.no_such_function())))

    with pytest.raises(RuntimeError, match="undone"):
        await hub.store.write(careless)


@postgresql_only
async def test_a_hub_that_goes_silent_in_a_command_loses_its_locks(settings, monkeypatch):
    monkeypatch.setattr(postgres, "ABANDONED_AFTER", "1s")
    holding, overtaken = asyncio.Event(), asyncio.Event()

    def go_silent(tx):
        tx.lock_name("admission")
        holding.set()
        await_(overtaken.wait())

    async with open_hub(settings) as hub:
        silent = asyncio.create_task(hub.store.write(go_silent))
        await holding.wait()
        await hub.store.write(lambda tx: tx.lock_name("admission"))
        overtaken.set()
        with pytest.raises(StoreUnavailable):
            await silent


@postgresql_only
async def test_a_waiting_claim_sees_work_while_redis_hangs(settings, session):
    redis = Redis()
    settings.redis_url = SecretStr(redis.url)
    try:
        async with (
            open_hub(settings) as first,
            serving(first),
            open_hub(settings.model_copy(update={"port": 0})) as second,
            serving(second),
        ):
            org = await Org.found(first, session)
            org.runtime.url = second.settings.base_url
            await until(lambda: first.bus.is_relayed and second.bus.is_relayed)
            redis.hang()
            waiting = asyncio.create_task(org.runtime.claim(wait_seconds=30))
            await until(lambda: second.bus.topics(RUNTIME_TOPICS))
            await asyncio.sleep(0.3)
            task = await org.assigned()
            assert (await asyncio.wait_for(waiting, 5))["task"]["id"] == task["id"]
    finally:
        redis.kill()


@postgresql_only
@pytest.mark.parametrize("stand_in", [SlackStandIn, TeamsStandIn])
async def test_a_chat_event_that_meets_an_outage_gets_a_503(org, outage_on, stand_in):
    with stand_in() as service:
        room = await Room.open(service, org)
        task = await room.task()
        await outage_on(f"INSERT ON {OutboxMessage.__tablename__} FOR EACH ROW")
        _, [event] = service.say(room.olive, room.channel, "Again", root=task["root"])
        assert (await room.request(event)).status == 503
        await room.hear([event])
        assert await room.bodies(task) == ["Again"]


@postgresql_only
async def test_a_reply_is_kept_though_its_card_is_settled_between_two_looks(org, monkeypatch):
    with SlackStandIn() as slack:
        room = await Room.open(slack, org)
        slack.inject(Drop(after_work=True), slack.posting)
        slack.inject(Status(503), slack.reading, times=ALWAYS)
        task = await org.task()
        await until(lambda: slack.roots(room.channel))

        def then_settle(look):
            def looked(*arguments):
                found = look(*arguments)
                monkeypatch.undo()
                slack.heal()
                await_(asyncio.wait_for(room.settle(), 20))
                return found

            return looked

        await room.deliver(slack.say(room.olive, room.channel, "Unrelated")[1])
        for name in ("thread_at", "has_unsettled_card"):
            monkeypatch.setattr(intake, name, then_settle(getattr(intake, name)))
        await room.say("First", root=room.card(task).id)
        assert await room.bodies(task) == ["First"]


@sqlite_only
async def test_a_runtime_that_stops_reading_its_socket_is_dropped(org, hub, monkeypatch):
    monkeypatch.setattr(runtime_socket, "SEND_SECONDS", 0.2)
    url, loop = URL(org.owner.url), asyncio.get_running_loop()
    topic = RUNTIME_TOPICS + org.runtime.id
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect((url.host, url.port))
        slow.setblocking(False)
        slow.sendall(
            f"GET /api/v1/runtime/ws HTTP/1.1\r\nHost: {url.host}\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n"
            f"Authorization: Bearer {org.runtime.token}\r\n\r\n".encode()
        )
        assert b" 101 " in await loop.sock_recv(slow, 100)
        for number in range(200):
            hub.bus.deliver(topic, {"type": "stop", "lease_id": f"{number:0100000}"})
            await asyncio.sleep(0)
        await until(lambda: not hub.bus.topics(topic), seconds=8)
        received = 0
        with suppress(ConnectionResetError):
            while chunk := await loop.sock_recv(slow, 2**16):
                received += len(chunk)
        assert received < 10_000_000
