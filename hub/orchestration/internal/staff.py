"""Claims runs for internal agents. Every hub process does, and the database gives each run to one.

It sleeps until the bus tells of work. It looks again unasked only while runs are waiting for an
internal agent, or a probe is due, so an idle hub makes no query for them.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import exists, select

from hub.control_plane.hub import Hub
from hub.control_plane.runs import claims
from hub.control_plane.runs.briefs import brief
from hub.control_plane.runs.signals import AGENT_TOPICS, RUNTIME_TOPICS, UNBLOCKED_TOPIC
from hub.control_plane.runs.startable import STARTABLE
from hub.control_plane.runs.waiting import SWEEP_SECONDS
from hub.control_plane.runs.workers import worker_of
from hub.errors import Explained, Forbidden
from hub.orchestration.internal import probes
from hub.orchestration.tools.base import Holder
from hub.protocol.runtime import Claim
from hub.store.background import cancel_all
from hub.store.bus import Message
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.internal_agents import InternalAgent
from hub.store.tables.runs import QueuedRun
from hub.store.transaction import Db, Tx

# For runs that their own tasks hold back, in case the news of their release is lost.
BLOCKED_SWEEP_SECONDS = 60

_ITS_RUNS = QueuedRun.agent_id == InternalAgent.id
_WITH_RUNS = sql(
    select(InternalAgent.id, exists().where(_ITS_RUNS, STARTABLE)).where(exists().where(_ITS_RUNS))
)
_EXTERNAL = sql(select(Agent.id).where(among(Agent.id, "ids"), ~Agent.internal))


@dataclass(frozen=True, slots=True)
class _Outlook:
    startable: dict[str, bool]
    """By the id of each internal agent with queued runs."""
    next_probe: InternalAgent | None
    external: list[str]


class Staff:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._woken = asyncio.Event()
        self._runs_wait = False
        self._heard_of: set[str] = set()
        self._external: set[str] = set()
        self._jobs: dict[str, asyncio.Task[None]] = {}
        hub.bus.overhear(self._overhear)

    async def serve(self) -> None:
        """Runs until cancelled. Only then are its runs handed back: they outlast a failure here."""
        try:
            while True:
                self._woken.clear()
                seconds = await self._look()
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._woken.wait()
        except asyncio.CancelledError:
            await self.stop()
            raise

    async def stop(self) -> None:
        await cancel_all(*self._jobs.values())

    def _overhear(self, topic: str, message: Message) -> None:
        if topic.startswith(AGENT_TOPICS):
            if (agent_id := topic.removeprefix(AGENT_TOPICS)) not in self._external:
                self._heard_of.add(agent_id)
                self._woken.set()
        elif topic == probes.TOPIC or (topic == UNBLOCKED_TOPIC and self._runs_wait):
            self._woken.set()
        elif topic.startswith(RUNTIME_TOPICS) and message.get("lease_id") in self._jobs:
            self._jobs[message["lease_id"]].cancel()

    async def _look(self) -> float | None:
        """Starts what it can, and says how long it may then sleep."""
        store, heard_of = self._hub.store, list(self._heard_of)
        self._heard_of.clear()
        self._runs_wait = True  # Until it knows better, so that no news is missed meanwhile.
        outlook = await store.read(partial(_outlook, heard_of))
        self._external.update(outlook.external)
        self._runs_wait = bool(outlook.startable)
        waits: list[float] = []
        for agent_id, startable in outlook.startable.items():
            waits.append(SWEEP_SECONDS if startable else BLOCKED_SWEEP_SECONDS)
            if startable and (claimed := await store.write(partial(self._claim, agent_id))):
                self._start(claimed[0].lease_id, _carry_out(*claimed))
                waits.append(0)
        if (waiting := outlook.next_probe) and waiting.probe_at:
            waits.append(max((waiting.probe_at - self._hub.clock()).total_seconds(), 0))
            if waits[-1] == 0 and await store.write(lambda tx: probes.take_if_due(tx, waiting.id)):
                self._start(f"{waiting.id} {waiting.probe_at}", self._probe(waiting.id))
        return min(waits, default=None)

    def _claim(self, agent_id: str, tx: Tx) -> tuple[Holder, Claim, InternalAgent] | None:
        settings = tx.get(InternalAgent, agent_id)
        try:
            worker = worker_of(tx, settings.runtime_id)
        except Forbidden:  # It is not approved.
            return None
        lease = claims.claim_run(tx, worker, None) if worker else None
        if worker is None or lease is None:
            return None
        return Holder(self._hub, worker, lease.id), brief(tx, self._hub, worker, lease), settings

    def _start(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        self._jobs[name] = asyncio.create_task(job)
        self._jobs[name].add_done_callback(lambda _: self._jobs.pop(name))

    async def _probe(self, agent_id: str) -> None:
        with suppress(Explained):  # The agent's page shows the cause.
            await probes.probe(self._hub, agent_id)


async def _carry_out(holder: Holder, claim: Claim, settings: InternalAgent) -> None:
    from hub.orchestration.internal.running import InternalRun

    await InternalRun(holder, claim, settings).carry_out()


def _outlook(heard_of: list[str], db: Db) -> _Outlook:
    external = db.all(_EXTERNAL, ids=heard_of) if heard_of else []
    return _Outlook(dict(db.all(_WITH_RUNS)), probes.soonest(db), external)
