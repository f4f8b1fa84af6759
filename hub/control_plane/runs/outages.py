"""A usage limit, a provider's outage or an expired login: the runtime waits, and so does its work.

None is the task's fault, so the run costs no attempt, no breaker count and no reliability.

A run may provoke such an error itself, and one error can't show that. So one that meets them again
goes behind other work, waits for the probe of the runtime that it paused instead of pausing the
next, and fails only when very many probes have passed while it has not.
"""

from datetime import datetime, timedelta

from sqlalchemy import bindparam, or_, select

from hub.control_plane.actors import Actor, Worker
from hub.control_plane.events import record
from hub.control_plane.notifications import admin_ids, notify
from hub.control_plane.routing.hosts import is_paused, pause_sentence
from hub.control_plane.runs import breaker, queue
from hub.control_plane.runs.admission import ONLINE_FOR, lock_admission
from hub.control_plane.runs.budgets import book_spend, unbook_run
from hub.control_plane.runs.endings import fail_run, interrupt
from hub.control_plane.runs.leases import spending_lease
from hub.control_plane.runs.signals import announce_unblocked
from hub.protocol.hosts import OutageReport
from hub.protocol.runtime import Fail, Spend
from hub.safety.redaction import redact
from hub.store.base import Store
from hub.store.statements import sql
from hub.store.tables.agents import Runtime
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

# A reset time that has passed would start a tight loop, and a wild one would pause it for good.
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=30), timedelta(days=32)
# An outage that comes back this soon never really ended, so nobody is told again.
SAME_OUTAGE_WITHIN = timedelta(hours=1)
MAX_OUTAGES_OF_A_RUN = 100
SWEEP_SECONDS = 15

_LAST_CUT_SHORT = sql(
    select(Lease)
    .where(Lease.runtime_id == bindparam("runtime_id"), Lease.outcome == "outage")
    .order_by(Lease.id.desc())
    .limit(1)
)
_OUTAGES_OF_RUN = sql(
    select(Lease).where(
        Lease.task_id == bindparam("task_id"),
        Lease.run_id == bindparam("run_id"),
        Lease.outcome == "outage",
    )
)
_WAITING_IN_VAIN = sql(
    select(QueuedRun)
    .join(Runtime, Runtime.agent_id == QueuedRun.agent_id)
    .where(
        Runtime.outage.is_not(None),
        QueuedRun.runtime_id == Runtime.id,
        QueuedRun.routed_since.is_(None),
        QueuedRun.trigger.not_in(("roll_up", "smoke")),
        or_(
            Runtime.paused_until <= bindparam("now"),
            Runtime.approval != "approved",
            Runtime.last_seen_at <= bindparam("online_since"),
        ),
    )
    .order_by(QueuedRun.org_id, QueuedRun.task_id)
)


def pause_for_outage(tx: Tx, worker: Worker, lease_id: str, report: OutageReport) -> Task:
    lock_admission(tx, worker.org_id)
    lease, task = spending_lease(tx, worker, lease_id, report)
    earlier = len(earlier_outages(tx, lease))
    is_endless = earlier >= MAX_OUTAGES_OF_A_RUN
    # A pause with a reset time ends without a probe, so nothing shows that the provider came back.
    if is_endless and not report.resets_at:
        return blame_the_run(tx, worker, lease, report, f"it has met this {earlier + 1} times")
    _pause(tx, worker, report)
    interrupt(tx, worker.actor, task, lease, "outage")
    breaker.forgive_run(tx, task)
    unbook_run(tx, lease)
    run = queue.offer_again(tx, worker.actor, task, lease, lease.attempt)
    if run and (is_endless or (earlier and not report.resets_at)):
        queue.put_last(tx, run)
    # A login or a limit is one runtime's, so another is worth a try. A provider is shared.
    if run and not report.resets_at and (earlier or report.cause == "provider_outage"):
        tx.update(run, runtime_id=lease.runtime_id, routed_since=None)
    return task


def earlier_outages(db: Db, lease: Lease) -> list[Lease]:
    return db.all(_OUTAGES_OF_RUN, task_id=lease.task_id, run_id=lease.run_id)


def blame_the_run(tx: Tx, worker: Worker, lease: Lease, report: OutageReport, why: str) -> Task:
    reason = (
        f"The model provider comes back each time, but never for this run: {why}. Make the task "
        f"smaller, or choose another agent. The provider last said:\n\n{report.detail}"
    )
    return fail_run(tx, worker, lease.id, Fail(reason=reason))


async def free_waiting_runs(store: Store) -> None:
    """Once the runtime that a run waits for has recovered or gone, any other may take it."""

    def found(db: Db) -> list[QueuedRun]:
        return db.all(_WAITING_IN_VAIN, now=db.now, online_since=db.now - ONLINE_FOR)

    def free(tx: Tx) -> None:
        for each in found(tx):
            lock_admission(tx, each.org_id)
            task = tx.lock(Task, each.task_id)
            if run := tx.find_locked(QueuedRun, each.id):
                is_routed = task.automatic and run.kind == "work"
                tx.update(run, runtime_id=None, routed_since=tx.now if is_routed else None)
        announce_unblocked(tx)

    if await store.read(found):
        await store.write(free)


def note_good_probe(tx: Tx, worker: Worker, spent: Spend) -> None:
    """Every ledger is of runs, so its cost goes to the run whose outage called for it."""
    paid = spent.cost_usd or spent.tokens
    found = tx.first(_LAST_CUT_SHORT, runtime_id=worker.runtime_id) if paid else None
    end_outage(tx, worker.actor, worker.runtime_id)
    if found:
        tx.lock(Task, found.task_id)
        lease = tx.lock(Lease, found.id)
        dollars, tokens = lease.cost_usd + (spent.cost_usd or 0), lease.tokens + (spent.tokens or 0)
        book_spend(tx, lease, Spend.model_construct(cost_usd=dollars, tokens=tokens))


def end_outage(tx: Tx, actor: Actor, runtime_id: str) -> Runtime:
    """After a successful probe, or on a person's word."""
    lock_admission(tx, actor.org_id)
    runtime = tx.lock(Runtime, runtime_id)
    if is_paused(runtime, tx.now):
        tx.update(runtime, paused_until=tx.now)
        announce_unblocked(tx)
        record(tx, actor, "runtime.resumed", runtime_id=runtime.id, name=runtime.name)
    return runtime


def _pause(tx: Tx, worker: Worker, report: OutageReport) -> None:
    runtime = tx.lock(Runtime, worker.runtime_id)
    was_paused = is_paused(runtime, tx.now)
    told = is_paused(runtime, tx.now - SAME_OUTAGE_WITHIN) and runtime.outage == report.cause
    until = _within_reason(report.resets_at, tx.now)
    tx.update(
        runtime,
        outage=report.cause,
        outage_detail=redact(report.detail),
        paused_until=until or (runtime.paused_until if told and was_paused else None),
    )
    if not was_paused:
        about = {"runtime_id": runtime.id, "name": runtime.name, "cause": report.cause}
        record(tx, worker.actor, "runtime.paused", **about)
    if not told:
        people = [*admin_ids(tx, worker.org_id), runtime.created_by]
        text = f"{worker.actor.name}'s runtime {runtime.name} {pause_sentence(runtime)}"
        notify(tx, worker.org_id, people, "runtime.paused", text, path=f"/runtimes/{runtime.id}")


def _within_reason(resets_at: datetime | None, now: datetime) -> datetime | None:
    return resets_at and min(max(resets_at, now + SHORTEST_PAUSE), now + LONGEST_PAUSE)
