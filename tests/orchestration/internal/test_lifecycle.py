"""Drafts, limits, outages, stops, and several hub processes."""

import asyncio

import pytest

from hub.app import open_hub, serving
from hub.orchestration.internal import probes, staff
from tests.clients import Api, Org
from tests.conftest import sqlite_only
from tests.orchestration.internal.helpers import (
    REQUEST_USD,
    approve,
    ended,
    hire,
    last_words,
    reaches,
    turns,
)
from tests.processes import HubProcess
from tests.standins.base import ALWAYS, Delay, Drop, Status
from tests.standins.models import use
from tests.waiting import until


async def state_of(org, agent):
    return await org.owner.get(f"/internal-agents/{agent['id']}")


async def in_flight(provider):
    async def look():
        return turns(provider)

    await until(look)


async def skip_to_probe(org, pass_time, seconds):
    await pass_time(seconds)
    org.hub.bus.deliver(probes.TOPIC, {})  # Its sleep is in real time.


async def test_a_member_drafts_on_an_approved_model_and_an_admin_activates(org, provider):
    member, new = await org.add_person(), {"name": "Analyst", "handle": "analyst"}
    assert "No model" in (await member.post("/internal-agents", 422, **new))["detail"]
    model = await approve(org, provider)
    refusal = await member.post("/internal-agents", 422, **new, model="o9")
    assert "Choose one of: gpt-4o" in refusal["detail"]
    agent = await member.post("/internal-agents", **new, model="GPT-4O")
    here, there = f"/internal-agents/{agent['id']}", f"/agents/{agent['id']}"
    assert (agent["state"], agent["model"]) == ("draft", "gpt-4o")
    await org.task(agent_id=agent["id"], expect=422)
    await member.patch(here, 422, model="o9")
    await member.patch(here, max_turns=5)
    await org.owner.post(f"{there}/approve")
    await member.patch(here, 403, max_turns=200)
    await member.post(f"{here}/probe", 403)
    await org.owner.post(f"{there}/runtimes", 409, name="Another")
    [runtime] = await org.owner.items(f"{there}/runtimes")
    await org.owner.post(f"/runtimes/{runtime['id']}/revoke", 409)
    await org.owner.post(f"/runtimes/{runtime['id']}/sharing", 409, shared=False)

    await org.owner.patch(there, paused=True)
    task = await org.task(agent_id=agent["id"])
    assert (await org.fresh(task))["execution"]["code"] == "agent_paused"
    assert [each["state"] for each in await member.items("/internal-agents")] == ["paused"]
    await org.owner.delete(f"/models/{model['id']}")
    await org.owner.patch(there, paused=False)
    await ended(org, task)
    failing = await state_of(org, agent)
    assert failing["state"] == "failing" and "no longer an approved model" in failing["cause"]
    await org.owner.post(f"/connections/{model['connection_id']}/models", name="gpt-4o")
    await reaches(org, task, "in_review")
    assert (await state_of(org, agent))["state"] == "active"


@sqlite_only
@pytest.mark.parametrize(
    ("limit", "house", "words"),
    [
        ({"max_turns": 3}, {}, "limit of 3 turns"),
        ({"max_run_tokens": 6000}, {}, "limit of 6,000 tokens"),
        ({"max_run_usd": 0.02}, {}, "limit of $0.02"),
        ({}, {"run_limit_usd": 0.02}, "allowance of $0.02"),
    ],
)
async def test_a_run_that_never_finishes_stops_within_its_limit(org, provider, limit, house, words):
    await approve(org, provider)
    await org.owner.patch("/settings", **house)
    provider.usual = use("report_progress", phase="thinking")
    task = await org.task(agent_id=(await hire(org, **limit))["id"])
    [lease] = await ended(org, task)
    assert lease["outcome"] == "failed" and words in await last_words(org, task)
    assert 0 < float(lease["cost_usd"]) == pytest.approx(len(turns(provider)) * REQUEST_USD)
    assert float(lease["cost_usd"]) <= 0.02 and lease["tokens"] <= limit.get("max_run_tokens", 9e9)


@sqlite_only
async def test_a_passing_fault_is_waited_out_within_the_run(org, provider):
    await approve(org, provider, "anthropic")
    provider.inject(Status(529), times=2)
    task = await org.task(agent_id=(await hire(org))["id"])
    assert [each["outcome"] for each in await ended(org, task)] == ["submitted"]


@pytest.mark.parametrize(("status", "words"), [(503, "not answering"), (401, "rejected this API")])
async def test_it_pauses_with_one_alert_until_a_probe_succeeds(
    org, provider, pass_time, status, words
):
    await approve(org, provider)
    agent = await hire(org)
    provider.inject(Status(status), times=ALWAYS)
    tasks = [await org.task(agent_id=agent["id"]) for _ in range(2)]
    await ended(org, tasks[0])
    failing = await state_of(org, agent)
    assert failing["state"] == "failing" and words in failing["cause"]
    assert (await org.fresh(tasks[0]))["execution"]["code"] == "runtime_paused"

    async def probed():
        calls = await org.owner.items("/model-calls")
        return [each for each in calls if "Probe" in each["purpose"] and each["error"]]

    async def both_runs_ended():
        return not (await org.owner.get("/activity"))["working"]

    # A pause that began before the skip and committed after it would make a second probe due.
    await until(both_runs_ended)
    await skip_to_probe(org, pass_time, 31)
    assert len(await until(probed)) == 1
    provider.heal()
    await skip_to_probe(org, pass_time, 61)
    for task in tasks:
        await reaches(org, task, "in_review")
    assert {each["attempt"] for each in await ended(org, tasks[0])} == {1}
    alerts = await org.owner.items("/notifications")
    assert sum(each["kind"] == "runtime.paused" for each in alerts) == 1


@sqlite_only
async def test_a_rate_limit_pauses_it_for_as_long_as_the_provider_says(org, provider, pass_time):
    await approve(org, provider)
    agent = await hire(org)
    provider.inject(Status(429, retry_after=600))
    task = await org.task(agent_id=agent["id"])
    await ended(org, task)
    await pass_time(590)
    assert (await state_of(org, agent))["state"] == "failing"
    await pass_time(11)
    await reaches(org, task, "in_review")


@sqlite_only
async def test_a_run_that_keeps_breaking_the_provider_is_not_paid_for_without_end(
    org, provider, monkeypatch
):
    await approve(org, provider)
    agent = await hire(org)
    provider.inject(Drop(), times=3)
    task = await org.task(agent_id=agent["id"])
    for count in (1, 2, 3, 4, 5):
        await ended(org, task, count)
        assert (await org.fresh(task))["execution"]["code"] == "runtime_paused"
        if count == 5:
            monkeypatch.setattr(probes, "MAX_WHOLE_RUNS_LOST", 0)
        provider.inject(Drop(), times=3, skip=1)
        await org.owner.post(f"/internal-agents/{agent['id']}/probe")
    assert [each["outcome"] for each in await ended(org, task, 6)] == ["outage"] * 5 + ["failed"]
    await reaches(org, await org.task(agent_id=agent["id"]), "in_review")


@sqlite_only
@pytest.mark.parametrize("place", ["repository", "workspace"])
async def test_it_takes_no_work_saved_for_a_place_that_its_profile_lacks(org, provider, place):
    await approve(org, provider)
    agent = await hire(org)
    profile = f"/agents/{agent['id']}/profile"
    await org.owner.call("PUT", profile, json={"specialties": ["reports"]})
    task = await org.task(agent_id="automatic", status="backlog")
    await org.owner.call("PUT", f"/tasks/{task['id']}/requirements", json={place: "acme/shop"})
    assert (await org.owner.get(f"/tasks/{task['id']}/preview"))["chosen"] is None
    await org.owner.patch(f"/tasks/{task['id']}", agent_id=agent["id"], status="todo")
    assert (await org.fresh(task))["execution"]["code"] == "out_of_scope"
    listed = {"repositories": ["acme/shop"], "workspaces": ["acme/shop"]}
    await org.owner.call("PUT", profile, json=listed)
    await reaches(org, task, "in_review")


@sqlite_only
async def test_a_stop_cuts_the_request_short_and_books_it(org, provider):
    await approve(org, provider)
    provider.inject(Delay(2))
    task = await org.task(agent_id=(await hire(org))["id"])
    await in_flight(provider)
    await org.owner.post(f"/tasks/{task['id']}/stop")

    async def closed():
        call = (await org.owner.items("/model-calls"))[0]
        return not call["running"] and call

    call, [lease] = await until(closed), await ended(org, task)
    assert call["estimated"] and "cut short" in call["error"]
    assert (lease["outcome"], float(lease["cost_usd"])) == ("stopped", call["cost_usd"])


@sqlite_only
async def test_an_idle_hub_does_not_look_for_their_work(org, provider, monkeypatch):
    looks, look = [], staff._outlook
    monkeypatch.setattr(staff, "SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(staff, "BLOCKED_SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(staff, "_outlook", lambda *given: looks.append(1) or look(*given))
    await approve(org, provider)
    await org.in_review()
    await reaches(org, await org.task(agent_id=(await hire(org))["id"]), "in_review")
    busy = len(looks)
    await org.in_review()
    await asyncio.sleep(0.3)
    assert len(looks) == busy > 0
    assert org.hub.bus.topics("agent:") == org.hub.bus.topics("runtime:") == []


@pytest.mark.parametrize("database", ["postgresql"])
async def test_two_hubs_run_each_task_once_and_one_that_stops_hands_its_runs_back(
    org, provider, settings, clock, session
):
    await approve(org, provider)
    agent = await hire(org)
    async with open_hub(settings.model_copy(update={"port": 0}), clock) as other, serving(other):
        # Each hears the other, as through Redis.
        other.bus.relay, org.hub.bus.relay = org.hub.bus.deliver, other.bus.deliver
        tasks = await asyncio.gather(*(org.task(agent_id=agent["id"]) for _ in range(6)))
        for task in tasks:
            assert len(await ended(org, task)) == 1
        assert len(turns(provider)) == 6

        other.bus.relay = None
        provider.requests.clear()
        provider.inject(Delay(2))
        there = Api(session, other.settings.base_url, org.owner.token)
        task = await there.post("/tasks", project_id="OPS", title="Last", agent_id=agent["id"])
        await in_flight(provider)
        other.bus.relay = org.hub.bus.deliver
    assert [each["outcome"] for each in await ended(org, task, 2)] == ["released", "submitted"]


@sqlite_only
async def test_a_killed_hubs_run_is_taken_up_and_its_request_booked(settings, session, provider):
    with HubProcess(settings) as server:
        org = Org(None, Api(session, server.url, server.token))
        await org.furnish()
        await approve(org, provider)
        await org.owner.patch("/settings", lease_seconds=2)
        provider.inject(Delay(2))
        task = await org.task(agent_id=(await hire(org))["id"])
        await in_flight(provider)
        server.kill()
        await asyncio.to_thread(server.start)
        lost, second = await ended(org, task, 2)
        assert (lost["outcome"], second["outcome"]) == ("expired", "submitted")
        [call] = [c for c in await org.owner.items("/model-calls") if c["lease_id"] == lost["id"]]
        assert call["estimated"] and float(lost["cost_usd"]) == call["cost_usd"] > 0


@sqlite_only
async def test_a_run_stops_calling_a_model_that_is_withdrawn(org, provider):
    model = await approve(org, provider)
    provider.inject(Delay(0.5))
    provider.usual = use("read_task")
    task = await org.task(agent_id=(await hire(org))["id"])
    await in_flight(provider)
    await org.owner.delete(f"/models/{model['id']}")
    assert [each["outcome"] for each in await ended(org, task)] == ["outage"]
