"""Two hubs on one PostgreSQL, one Redis and one data folder, with no sticky routing."""

import asyncio
import time
from contextlib import AsyncExitStack, ExitStack, suppress
from datetime import timedelta

import aiohttp
import pytest
from pydantic import SecretStr
from redis.asyncio import Redis
from yarl import URL

from hub.chat.pace import Paces
from hub.chat.platform import Wait
from hub.control_plane.runs.expiry import record_pulse
from hub.errors import RateLimited
from hub.store import redis_allowances
from tests.chat.rooms import Room, until
from tests.clients import Api, Org
from tests.control_plane.files.helpers import content, upload
from tests.databases import free_port, redis_server
from tests.operations.helpers import postgresql_only, running
from tests.orchestration.workflows.helpers import act, save, states
from tests.standins.slack import SlackStandIn
from tests.web.visitors import Visitor, sign_in_link

pytestmark = postgresql_only


@pytest.fixture
def redis(settings, monkeypatch):
    """Closing it takes Redis away."""
    monkeypatch.setattr(redis_allowances, "PATIENCE_SECONDS", 10)  # For a busy machine.
    with ExitStack() as server:
        settings.redis_url = SecretStr(server.enter_context(redis_server(free_port())))
        yield server


@pytest.fixture
async def hubs(settings, redis, clock):
    async with AsyncExitStack() as stack:
        both = [await stack.enter_async_context(running(settings, clock=clock)) for _ in "ab"]
        await until(lambda: all(hub.bus.is_relayed for hub in both))
        yield both


def at(hub, api):
    return Api(api.session, hub.settings.base_url, api.token)


async def allowed(limit, caller="caller"):
    try:
        await limit.spend(caller)
    except RateLimited as refusal:
        assert refusal.retry_after > 0
        return False
    return True


async def test_a_caller_has_one_allowance_which_is_drawn_in_batches(hubs, settings):
    limits = [hub.rate_limit("test", 200, 400, "Slow down.") for hub in hubs]
    began = time.monotonic()
    passed = sum(await asyncio.gather(*(allowed(limits[n % 2]) for n in range(1000))))
    assert 400 <= passed <= 400 + 200 * (time.monotonic() - began) + 1
    assert await allowed(limits[0], "another")
    async with Redis.from_url(settings.redis_url.get_secret_value()) as redis:
        before = (await redis.info("commandstats"))["cmdstat_evalsha"]["calls"]
        assert all([await allowed(limits[0], "third") for _ in range(300)])
        assert (await redis.info("commandstats"))["cmdstat_evalsha"]["calls"] - before <= 35
        assert all([await redis.pttl(key) != -1 for key in await redis.keys()])


async def test_sign_in_attempts_add_up_and_are_still_limited_without_redis(hubs, redis):
    limits = [hub.rate_limit("sign-in by", 1 / 30, 10, "Wait.") for hub in hubs]
    attempt = "127.0.0.1 ada@example.com"
    assert sum([await allowed(limits[n % 2], attempt) for n in range(30)]) == 10
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        visitor = Visitor(session, hubs[1].settings.base_url)
        typed = {"email": "Ada@example.com", "password": "a guess at it"}
        await visitor.submit("/sign-in", "/sign-in", expect=429, **typed)
    redis.close()
    assert sum([await allowed(limits[0], "bo@example.com") for _ in range(30)]) == 10


async def test_a_channel_has_one_pace_and_each_process_its_own_without_redis(hubs, redis):
    paces = [Paces(hub.allowances, "test", [(3, 0.1), (7, 60)]) for hub in hubs]

    async def posted(channel):
        moments = []
        for number in range(20):
            with suppress(Wait):
                async with paces[number % 2][channel].turn(str(number)):
                    moments.append(time.monotonic())
        return moments

    began, moments = time.monotonic(), await posted("ops")
    assert len(moments) == 7 and moments[6] - began >= 0.2
    redis.close()
    assert len(await posted("talk")) == 14


async def test_what_one_process_begins_another_finishes(hubs, session):
    first, second = hubs
    org = await Org.found(first, session)
    other = at(second, org.owner)
    second.settings.public_url = first.settings.base_url
    file = await upload(org.owner, "notes.md", b"The hinge squeaks.")
    assert await content(other, f"/files/{file['id']}") == b"The hinge squeaks."
    task = await org.task(idempotency_key="once")
    repeat = {"project_id": org.project["id"], "title": "Fix the gate"}
    assert (await other.post("/tasks", idempotency_key="once", **repeat))["id"] == task["id"]

    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        link = URL(await sign_in_link(first, org.owner.actor)).path
        visitor = Visitor(browser, first.settings.base_url)
        await visitor.submit(link, link)
        assert "Fix the gate" in (await Visitor(browser, other.url).get("/tasks/OPS-1")).text

    heard = []
    second.bus.overhear(lambda topic, message: heard.append(message.get("task_id")))
    made = await org.task()
    await until(lambda: made["id"] in heard)


async def test_timers_schedules_and_mirrors_fire_once(hubs, session, clock):
    org = await Org.found(hubs[0], session)
    hourly = {"id": "hourly", "type": "schedule", "cron": "0 * * * *"}
    await save(org, hourly, act("make", "create_task", project_id="OPS", title="Hourly"))
    claim = await org.running()

    def vouch_for_the_next_hour(tx):
        """Or either hub would take the jump for an outage, and renew the lease."""
        tx.now += timedelta(hours=1)
        record_pulse(tx)

    await hubs[0].store.write(vouch_for_the_next_hour)
    clock.advance(3600)
    await asyncio.gather(*(hub.background.run_timers_now() for hub in hubs))
    assert await states(org) == ["succeeded"]
    assert [task["title"] for task in await org.owner.items("/tasks")].count("Hourly") == 1
    [lease] = await org.owner.items(f"/tasks/{claim['task']['id']}/leases")
    assert lease["outcome"] == "expired"
    assert await org.runtime.claim() and not await org.runtime.claim()

    with SlackStandIn(specs=None) as slack:
        room = await Room.open(slack, org, clock)
        task, words = await room.task(), [f"word {n}" for n in range(6)]
        for n, word in enumerate(words):
            await at(hubs[n % 2], org.owner).post(f"/tasks/{task['id']}/comments", body=word)
        await until(lambda: len(room.texts(task["root"])) >= len(words))
        await asyncio.gather(*(hub.outbox.flush() for hub in hubs))
        said = room.texts(task["root"])
        assert len(said) == len(words) and all(map(str.__contains__, said, words))
