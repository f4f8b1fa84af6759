"""The phases that a real bridge reports, for the robot on a task's card."""

import asyncio

from hub.control_plane.runs.presence import TOPIC
from hub.protocol.runtime import Claim
from hub.runtime import lease as leases
from hub.runtime.client import HubClient
from tests.chat.rooms import until
from tests.conftest import sqlite_only
from tests.orchestrators import automate_review, submitted
from tests.runtime.helpers import eventually
from tests.runtime.network import Link


@sqlite_only
async def test_a_review_says_how_far_it_has_got(hub, org, start_bridge):
    phases = []
    hub.bus.listen(TOPIC, lambda message: phases.append(message["phase"]))
    lead = await automate_review(org)
    await submitted(org)
    reviewer = start_bridge(lead, "--executor", "reviewer")
    await until(lambda: "Submitted." in reviewer.output, 60)
    expected = ["claiming review", "checking Git and CI", "checking evidence", "accepting"]
    assert list(dict.fromkeys(phases)) == expected


async def test_a_submission_that_takes_a_while_says_so(hub, org, start_bridge, command):
    phases = []
    hub.bus.listen(TOPIC, lambda message: phases.append(message["phase"]))
    task = await org.assigned()
    async with Link(hub.settings.port).open() as link:
        link.lost_requests.add(b"/submit ")
        bridge = start_bridge(org.runtime, *command("echo Done"), url=link.url)
        await until(lambda: "submitting" in phases, 60)
        link.lost_requests.clear()
        await until(lambda: "Submitted." in bridge.output, 60)
    assert (await org.fresh(task))["status"] == "in_review"


@sqlite_only
async def test_a_phase_that_lasts_is_said_again(org, pass_time, monkeypatch):
    async def shown():
        [run] = await org.owner.items("/tasks/OPS-1/leases")
        return run["progress"]

    monkeypatch.setattr(leases, "LONGEST_BEAT_SECONDS", 0.02)
    monkeypatch.setattr(leases, "PROGRESS_REFRESH_SECONDS", 0)
    await org.owner.patch("/settings", lease_seconds=600)
    client = HubClient(org.runtime.url, org.runtime.token)
    lease = leases.Lease(client, Claim(**await org.running()))
    await lease.progress("testing")
    await pass_time(301)
    assert await shown() is None
    beating = asyncio.create_task(lease.keep_alive())
    try:
        assert (await eventually(shown))["phase"] == "testing"
    finally:
        beating.cancel()
        await client.close()
