"""Leases: a runtime's sole, expiring right to carry out one run.

- A task has at most one live execution lease and one live review lease.
  A unique index backs that.
- The task's lock guards its leases: everything that reads one to decide, or changes one, holds it.
- A holder whose lease has ended or run out can write nothing more, whatever it believes.
- Time that the hub spent down is not held against a runtime, which had no way to send heartbeats.
"""

from datetime import timedelta

from sqlalchemy import bindparam, select

from hub.control_plane.access import missing, visible_task
from hub.control_plane.actors import Actor, Worker
from hub.control_plane.paging import Listing
from hub.control_plane.routing.history import note_lease
from hub.control_plane.runs.budgets import book_spend
from hub.control_plane.runs.presence import Presence
from hub.control_plane.runs.signals import announce_interruption, announce_unblocked
from hub.errors import Conflict
from hub.protocol.base import Page, PageQuery
from hub.protocol.runtime import Spend
from hub.protocol.tasks import LeaseView
from hub.protocol.words import LeaseOutcome
from hub.store.statements import sql
from hub.store.tables.runs import Lease
from hub.store.tables.system import HubPulse
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, RaiseAfterCommit, Tx

PULSE_ID = "hub"
# While any lease is live, some hub process beats the pulse every second.
OUTAGE_AFTER = timedelta(seconds=3)

_ENDED_BY_HOLDER: tuple[LeaseOutcome, ...] = (
    "submitted",
    "replied",
    "reviewed",
    "asked",
    "failed",
    "released",
    "outage",
)
_WITH_ITS_TASK = select(Task, Lease).where(
    Task.id == Lease.task_id,
    Lease.id == bindparam("lease_id"),
    Lease.runtime_id == bindparam("runtime_id"),
)
_OWN = sql(_WITH_ITS_TASK)
# Rows are locked in the order named: the task first, as everywhere.
_OWN_LOCKED = sql(_WITH_ITS_TASK.with_for_update(key_share=True, of=[Task, Lease]))
_HISTORY: Listing[Lease] = Listing(
    select(Lease).where(Lease.task_id == bindparam("task_id")), Lease.id
)


def held_lease(db: Db, worker: Worker, lease_id: str) -> tuple[Lease, Task]:
    """The check behind everything done under a lease. In a write transaction, it locks first."""
    lease, task = _own_lease(db, worker, lease_id)
    if not is_live(db, lease):
        raise lease_ended(lease, task)
    return lease, task


def spending_lease(tx: Tx, worker: Worker, lease_id: str, spend: Spend) -> tuple[Lease, Task]:
    """`held_lease` for a request that reports spend, which is booked even after its end."""
    lease, task = _own_lease(tx, worker, lease_id)
    book_spend(tx, lease, spend)
    if not is_live(tx, lease):
        raise RaiseAfterCommit(lease_ended(lease, task))
    return lease, task


def lease_ended(lease: Lease, task: Task) -> Conflict:
    return Conflict(
        f"This lease has ended ({lease.outcome or 'expired'}). Stop working on {task.key}.",
        code="lease_ended",
    )


def _own_lease(db: Db, worker: Worker, lease_id: str) -> tuple[Lease, Task]:
    statement = _OWN_LOCKED if isinstance(db, Tx) else _OWN
    found = db.first(statement, lease_id=lease_id, runtime_id=worker.runtime_id)
    if found is None:
        raise missing("lease")
    task, lease = found
    return (db.remember(lease), db.remember(task)) if isinstance(db, Tx) else (lease, task)


def is_live(db: Db, lease: Lease) -> bool:
    return lease.ended_at is None and (lease.expires_at > db.now or hub_was_down(db, lease))


def hub_was_down(db: Db, lease: Lease) -> bool:
    pulse = db.find(HubPulse, PULSE_ID)
    last_sign_of_life = max(pulse.beat_at, lease.created_at) if pulse else lease.created_at
    return db.now - last_sign_of_life > OUTAGE_AFTER


def live_lease(tx: Tx, task: Task) -> Lease | None:
    return tx.lock(Lease, task.lease_id) if task.lease_id else None


def live_leases(tx: Tx, task: Task) -> list[Lease]:
    """The execution lease and the review lease, where they exist."""
    return [tx.lock(Lease, each) for each in (task.lease_id, task.review_lease_id) if each]


def end_lease(tx: Tx, task: Task, lease: Lease, outcome: LeaseOutcome, caveats: int = 0) -> None:
    """The only way a lease ends. The caller decides what becomes of the task, and records why."""
    tx.update(lease, ended_at=tx.now, outcome=outcome)
    tx.update(task, **{"review_lease_id" if lease.kind == "review" else "lease_id": None})
    note_lease(tx, task, lease, caveats)
    announce_unblocked(tx)
    if outcome not in _ENDED_BY_HOLDER:
        announce_interruption(tx, lease, "reload" if outcome == "reloaded" else "stop")


def list_leases(
    db: Db, actor: Actor, task_id: str, query: PageQuery, presence: Presence
) -> Page[LeaseView]:
    task = visible_task(db, actor, task_id)
    page = _HISTORY.page(db, query, LeaseView.model_validate, task_id=task.id)
    for lease in page.items:
        if lease.ended_at is None:
            lease.progress = presence.of(lease.id)
    return page
