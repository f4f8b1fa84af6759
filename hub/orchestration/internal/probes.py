"""An internal agent that can't reach its model pauses as a runtime does, until a probe succeeds."""

from datetime import timedelta

from sqlalchemy import bindparam, select

from hub.control_plane import access, registry
from hub.control_plane.actors import Actor, Worker, system
from hub.control_plane.hub import Hub
from hub.control_plane.routing.hosts import is_paused
from hub.control_plane.runs import outages
from hub.errors import HubError
from hub.orchestration.models.approved import ask_approved, find_model
from hub.orchestration.models.calls import TRIAL, OutOfReach, ProviderRefuses
from hub.protocol.hosts import MAX_DETAIL_CHARS, OutageReport
from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.internal_agents import InternalAgent
from hub.store.tables.runs import Lease
from hub.store.tables.system import Event
from hub.store.transaction import Db, Tx

TOPIC = "internal_probes"
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=15)
# Each try starts the conversation again, so the same turns could be paid for without end.
MAX_WHOLE_RUNS_LOST = 3

_WAITING = select(InternalAgent).where(InternalAgent.probe_at.is_not(None))
_IN_ORG = sql(
    _WAITING.where(InternalAgent.org_id == bindparam("org_id")).order_by(InternalAgent.id)
)
_SOONEST = sql(_WAITING.order_by(InternalAgent.probe_at).limit(1))


def not_approved(model: str) -> OutOfReach:
    advice = "An admin can approve it again, or choose another for this agent."
    return ProviderRefuses(f"{model} is no longer an approved model. {advice}", "provider_outage")


def pause(tx: Tx, worker: Worker, lease_id: str, trouble: OutOfReach) -> None:
    """Where the provider said when to come back, its word stands in for a probe."""
    wait = trouble.retry_after and min(trouble.retry_after, outages.LONGEST_PAUSE.total_seconds())
    report = OutageReport(
        cause=trouble.cause,
        detail=trouble.detail[:MAX_DETAIL_CHARS],
        resets_at=tx.now + timedelta(seconds=wait) if wait else None,
    )
    lease, settings = tx.get(Lease, lease_id), tx.get(InternalAgent, worker.actor.id)
    lost = outages.earlier_outages(tx, lease)
    if (
        sum(each.tokens for each in lost) > MAX_WHOLE_RUNS_LOST * settings.max_run_tokens
        or sum(each.cost_usd for each in lost) > MAX_WHOLE_RUNS_LOST * settings.max_run_usd
    ):
        why = f"its {len(lost)} tries have cost more than {MAX_WHOLE_RUNS_LOST} whole runs may"
        outages.blame_the_run(tx, worker, lease, report, why)
        return
    outages.pause_for_outage(tx, worker, lease_id, report)
    if not wait:
        probe_at = tx.now + _wait_after(len(lost))
        tx.update(tx.lock(InternalAgent, worker.actor.id), probe_at=probe_at, probes=len(lost))
        tx.announce(TOPIC)


def _wait_after(tries: int) -> timedelta:
    return min(FIRST_WAIT * (1 << min(tries, 10)), LONGEST_WAIT)


def hasten(tx: Tx, settings: InternalAgent) -> None:
    """After a change that may have mended it."""
    if is_paused(tx.get(Runtime, settings.runtime_id), tx.now):
        tx.update(settings, probe_at=tx.now)
        tx.announce(TOPIC)


def hasten_all(tx: Tx, event: Event) -> None:
    for settings in tx.all(_IN_ORG, org_id=event.org_id):
        hasten(tx, settings)


def soonest(db: Db) -> InternalAgent | None:
    return db.first(_SOONEST)


def take_if_due(tx: Tx, agent_id: str) -> bool:
    """Puts off the next probe first, so that one hub process makes this one."""
    settings = tx.lock(InternalAgent, agent_id)
    if settings.probe_at is None or settings.probe_at > tx.now:
        return False
    revoked = tx.get(Agent, agent_id).approval == "revoked"
    wait = _wait_after(settings.probes + 1)
    needed = is_paused(tx.get(Runtime, settings.runtime_id), tx.now) and not revoked
    tx.update(settings, probe_at=tx.now + wait if needed else None, probes=settings.probes + 1)
    return needed


def resume_probing(tx: Tx, event: Event) -> None:
    """For an agent that is approved again, since a revoked one's probes have ended."""
    if settings := tx.find_locked(InternalAgent, event.data["agent_id"]):
        hasten(tx, settings)


async def probe(hub: Hub, agent_id: str, actor: Actor | None = None) -> None:
    """One short call. It ends the pause, or raises the cause."""
    settings = await hub.store.read(lambda db: db.get(InternalAgent, agent_id))
    model = await hub.store.read(lambda db: find_model(db, settings.org_id, settings.model))

    def resume(tx: Tx) -> None:
        outages.end_outage(tx, actor or system(settings.org_id), settings.runtime_id)
        tx.update(tx.lock(InternalAgent, agent_id), probe_at=None)

    def note(tx: Tx, cause: str) -> None:
        tx.update(tx.lock(Runtime, settings.runtime_id), outage_detail=cause)

    try:
        if model is None:
            raise not_approved(settings.model)
        await ask_approved(hub, model, TRIAL, "Probe for an internal agent")
    except HubError as error:
        cause = error.detail
        await hub.store.write(lambda tx: note(tx, cause))
        raise
    await hub.store.write(resume)


async def probe_now(hub: Hub, actor: Actor, agent_id: str) -> None:
    agent = await hub.store.read(lambda db: registry.visible(db, actor, Agent, agent_id))
    access.require_admin(actor)
    if not agent.internal:
        raise access.missing("internal agent")
    await probe(hub, agent.id, actor)
