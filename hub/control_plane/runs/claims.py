"""Claiming: the step that turns a queued run into a lease."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import bindparam, or_, select

from hub.control_plane.actors import Worker
from hub.control_plane.events import record
from hub.control_plane.routing.gates import NEED_COLUMNS, Need
from hub.control_plane.routing.routes import (
    END_OF_QUEUE,
    NEEDS_A_RUNTIME,
    choose_runtime,
    has_routed_runs,
    route_waiting,
)
from hub.control_plane.runs import breaker
from hub.control_plane.runs.admission import ONLINE_FOR, Gate, lock_admission
from hub.control_plane.runs.briefs import thread_of
from hub.control_plane.runs.budgets import Allowance, book_run
from hub.control_plane.runs.leases import is_live
from hub.control_plane.runs.queue import as_absorbed, join_requests
from hub.control_plane.runs.startable import STARTABLE
from hub.control_plane.runs.turns import must_give_way, rivals_of
from hub.control_plane.runs.verdicts import Admitted
from hub.control_plane.tasks.status import set_status
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

_FOR_WORKER = (
    select(QueuedRun)
    .where(
        QueuedRun.agent_id == bindparam("agent_id"),
        STARTABLE,
        or_(QueuedRun.runtime_id.is_(None), QueuedRun.runtime_id == bindparam("runtime_id")),
        or_(
            Task.runtime_id.is_(None),
            Task.runtime_id == bindparam("runtime_id"),
            Task.agent_id != QueuedRun.agent_id,
        ),
    )
    .order_by(QueuedRun.rank, QueuedRun.id)
)
_NEEDS = _FOR_WORKER.with_only_columns(
    QueuedRun.rank, QueuedRun.id, Task.id, NEEDS_A_RUNTIME, *NEED_COLUMNS
)
_FIRST = sql(_NEEDS.limit(1))
_ALL = sql(_NEEDS)
_ON_TASK = sql(_FOR_WORKER.where(QueuedRun.task_id == bindparam("task_id")).order_by(None))
_HELD = sql(
    select(Lease)
    .where(
        Lease.org_id == bindparam("org_id"),
        Lease.agent_id == bindparam("agent_id"),
        Lease.runtime_id == bindparam("runtime_id"),
        Lease.ended_at.is_(None),
    )
    .order_by(Lease.id)
)


def held_leases(db: Db, worker: Worker) -> list[Lease]:
    leases = db.all(
        _HELD, org_id=worker.org_id, agent_id=worker.actor.id, runtime_id=worker.runtime_id
    )
    return [lease for lease in leases if is_live(db, lease)]


def claim_run(tx: Tx, worker: Worker, claim_key: str | None) -> Lease | None:
    """The most urgent, then oldest, run that the gate admits. A repeated key gets its lease."""
    lock_admission(tx, worker.org_id)
    if claim_key is not None:
        for lease in held_leases(tx, worker):
            if lease.claim_key == claim_key:
                return lease
    ids = {"agent_id": worker.actor.id, "runtime_id": worker.runtime_id}
    gate = None
    for rank, run_id, task_id, unranked, *need in _in_order(tx, worker.org_id, ids):
        gate = gate or Gate(tx, worker.actor.id, worker.runtime_id)
        if gate.is_shut:
            return None
        admitted = gate.admit(Need.of_row(*need))
        if not isinstance(admitted, Admitted):
            continue
        task = tx.lock(Task, task_id)
        if unranked:
            choose_runtime(tx, task)
        # Read again under the task's lock: it may have been stopped or reassigned meanwhile.
        on_task = partial(tx.all, _ON_TASK, task_id=task.id, **ids)
        tx.read_ahead(
            on_task,
            partial(rivals_of, tx, worker.org_id, worker.actor.id, rank, run_id),
            partial(thread_of, tx, task),
            partial(tx.get, Agent, worker.actor.id),
        )
        runs = [run for run in on_task() if not gate.refusal(Need.of_run(run, task))]
        first = min(runs, key=lambda run: run.id, default=None)
        if first and must_give_way(tx, first, admitted.free_in_organization):
            return None
        if runs and not breaker.trips(tx, task, admitted.runs_per_hour, admitted.unattended_runs):
            return _grant(tx, worker, task, _served_together(runs), admitted.allowance, claim_key)
    return None


def _in_order(tx: Tx, org_id: str, ids: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    """The first nearly always passes, so the rest are routed and read only if it does not."""
    asking = {**ids, "online_since": tx.now - ONLINE_FOR}
    find_first = partial(tx.first, _FIRST, **asking)
    gate = partial(Gate, tx, ids["agent_id"], ids["runtime_id"])
    tx.read_ahead(find_first, partial(has_routed_runs, tx, org_id), gate)
    first = find_first()
    place = (first[0], first[1]) if first else END_OF_QUEUE
    if has_routed_runs(tx, org_id) and route_waiting(tx, org_id, place, ids["runtime_id"]):
        first = find_first()
        if first and (first[0], first[1]) > place:
            first = None  # Its own went elsewhere, and a run that is not yet routed may come next.
    elif first is None:
        return
    if first:
        yield first
    route_waiting(tx, org_id)
    yield from tx.all(_ALL, **asking)


def _served_together(runs: list[QueuedRun]) -> list[QueuedRun]:
    """The run to start comes first. A work run absorbs the mentions waiting for the same agent."""
    by_kind = {run.kind: run for run in runs}
    if work := by_kind.get("work"):
        reply = by_kind.get("reply")
        # A workflow waits for the answer to its own run, so that one keeps its place.
        absorbs = reply and reply.trigger != "workflow" and work.trigger != "roll_up"
        return [work, reply] if reply and absorbs else [work]
    return [min(runs, key=lambda run: run.id)]


def _grant(
    tx: Tx,
    worker: Worker,
    task: Task,
    runs: list[QueuedRun],
    allowance: Allowance,
    claim_key: str | None,
) -> Lease:
    run = runs[0]
    for each in runs:
        tx.delete(each)
    lease = tx.insert(
        Lease,
        org_id=task.org_id,
        task_id=task.id,
        agent_id=worker.actor.id,
        runtime_id=worker.runtime_id,
        kind="review" if run.kind == "review" else "execution",
        run_id=run.id,
        run_kind=run.kind,
        trigger=run.trigger,
        attempt=run.attempt,
        started_by=run.started_by if len({each.started_by for each in runs}) == 1 else None,
        from_chat=run.from_chat,
        request=join_requests(*(each.request for each in runs)),
        passages=run.passages,
        absorbed=as_absorbed(runs[1]) if runs[1:] else None,
        instructions_version=task.instructions_version,
        claim_key=claim_key,
        seconds=worker.lease_seconds,
        expires_at=tx.now + timedelta(seconds=worker.lease_seconds),
        month_id=allowance.budget.month_id(tx),
        allowance_usd=allowance.dollars,
        allowance_tokens=allowance.tokens,
        economize=allowance.economize,
    )
    held = {
        "review_lease_id" if run.kind == "review" else "lease_id": lease.id,
        "runs": task.runs + 1,
        "unattended_runs": task.unattended_runs + 1,
    }
    if run.kind == "work":
        set_status(tx, worker.actor, task, "in_progress", needs_review=True, **held)
    else:
        tx.update(task, **held)
    record(
        tx,
        worker.actor,
        "run.claimed",
        task,
        lease_id=lease.id,
        runtime=worker.name,
        kind=run.kind,
        attempt=run.attempt,
    )
    book_run(tx, task.org_id, allowance.budget)
    return lease
