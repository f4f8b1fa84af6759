"""Runtimes that are waiting for work in this process, on a long poll or a socket."""

import asyncio
from functools import partial

from sqlalchemy import select

from hub.control_plane.actors import Worker
from hub.control_plane.runs.signals import AGENT_TOPICS, RUNTIME_TOPICS, UNBLOCKED_TOPIC
from hub.control_plane.runs.startable import any_startable
from hub.control_plane.runs.workers import mark_seen
from hub.store.base import Store
from hub.store.bus import Bus, Subscription
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.people import Organization
from hub.store.tables.runs import QueuedRun
from hub.store.transaction import Db

# Covers wake-ups that were lost, as when Redis is away.
SWEEP_SECONDS = 3
# On a busy board, one look serves many moves. An assignment wakes its agent without any.
REST_SECONDS = 0.05

_WITH_WORK = sql(
    select(Agent.id)
    .join(Organization, Organization.id == Agent.org_id)
    .where(
        among(Agent.id, "ids"),
        Organization.automation_enabled,
        any_startable(QueuedRun.agent_id == Agent.id),
    )
)


def signals_for(bus: Bus, worker: Worker) -> Subscription:
    return bus.subscribe(AGENT_TOPICS + worker.actor.id, RUNTIME_TOPICS + worker.runtime_id)


async def wake_when_unblocked(store: Store) -> None:
    """Runs until cancelled. One query finds which of the waiting agents now have work."""
    with store.bus.subscribe(UNBLOCKED_TOPIC) as changes:
        while True:
            await changes.wait(SWEEP_SECONDS)
            if waiting := _listening(store.bus, AGENT_TOPICS):
                for agent_id in await store.glance(partial(_agents_with_work, waiting)):
                    store.bus.deliver(AGENT_TOPICS + agent_id, {"type": "wake"})
                await asyncio.sleep(REST_SECONDS)


async def keep_waiting_runtimes_online(store: Store) -> None:
    if waiting := _listening(store.bus, RUNTIME_TOPICS):
        await store.write(lambda tx: mark_seen(tx, waiting))


def _agents_with_work(agent_ids: list[str], db: Db) -> list[str]:
    return db.all(_WITH_WORK, ids=agent_ids)


def _listening(bus: Bus, prefix: str) -> list[str]:
    return [topic.removeprefix(prefix) for topic in bus.topics(prefix)]
