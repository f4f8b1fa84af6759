"""The circuit breaker, which stops a task's runs from looping. It counts per task, not per agent.

Once tripped, it stays so until a person changes the task's status (`status.set_status`). Any action
by a person on the task restarts the count of unattended runs (`events.record`).
"""

from datetime import timedelta

from sqlalchemy import bindparam, func, select

from hub.control_plane.actors import system
from hub.control_plane.events import record
from hub.control_plane.notifications import admin_ids, notify
from hub.protocol.words import Breaker
from hub.store.statements import sql
from hub.store.tables.runs import Lease
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

_RESUME = "Look at the thread, then change its status to resume."
BREAKER_REASONS: dict[Breaker, str] = {
    "hourly": f"It started too many runs within an hour, so its automation is paused. {_RESUME}",
    "unattended": f"It has run many times with no person's action, so it is paused. {_RESUME}",
}

_STARTED_SINCE = sql(
    select(func.count()).where(
        Lease.task_id == bindparam("task_id"),
        Lease.created_at >= bindparam("since"),
        func.coalesce(Lease.outcome, "") != "outage",
    )
)


def trips(tx: Tx, task: Task, per_hour: int, unattended: int) -> bool:
    """Asked before each claim of the locked task. If one more run is too many, pauses the task."""
    breaker: Breaker
    if task.unattended_runs >= unattended:
        breaker = "unattended"
    elif task.runs >= per_hour and _started_within_the_hour(tx, task) >= per_hour:
        breaker = "hourly"
    else:
        return False
    _trip(tx, task, breaker)
    return True


def forgive_run(tx: Tx, task: Task) -> None:
    """Takes back the locked task's count of a run that an outage cut short."""
    tx.update(task, runs=max(task.runs - 1, 0), unattended_runs=max(task.unattended_runs - 1, 0))


def _trip(tx: Tx, task: Task, breaker: Breaker) -> None:
    tx.update(task, breaker=breaker)
    people = [task.accountable_id, *admin_ids(tx, task.org_id)]
    text = f"{task.key}: {BREAKER_REASONS[breaker]}"
    notify(tx, task.org_id, people, "breaker.tripped", text, task=task)
    record(tx, system(task.org_id), "breaker.tripped", task, breaker=breaker)


def _started_within_the_hour(tx: Tx, task: Task) -> int:
    since = max(tx.now - timedelta(hours=1), task.breaker_reset_at or task.created_at)
    return tx.one(_STARTED_SINCE, task_id=task.id, since=since)
