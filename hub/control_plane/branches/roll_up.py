"""Submitting a parent once its subtasks have closed.

Where they made commits, one of their runtimes first gets a run in which no agent works: the bridge
combines the branches and runs the checks. Either way the submission is the hub's, and has no agent.
"""

from datetime import datetime

from sqlalchemy import bindparam, select

from hub.control_plane import overviews
from hub.control_plane.access import editable_task
from hub.control_plane.actors import Actor, system
from hub.control_plane.branches.plans import accepted_subtasks
from hub.control_plane.routing.gates import Need
from hub.control_plane.runs import endings, queue
from hub.control_plane.runs.admission import Gate
from hub.control_plane.runs.leases import live_lease
from hub.control_plane.runs.submitting import put_up_for_review
from hub.control_plane.tasks.relations import name_keys, open_subtasks, require_subtasks_closed
from hub.errors import Conflict
from hub.protocol.words import CLOSED, STATUS_NAMES
from hub.safety.escaping import escape_inline
from hub.store.statements import sql
from hub.store.tables.agents import Runtime
from hub.store.tables.runs import Submission
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_SUBTASKS_LISTED = 50
OPENING = "Every subtask is closed, so this is ready for review."

_OUTCOMES = sql(
    select(Task.key, Task.status, Submission.state)
    .outerjoin(Submission, Submission.id == Task.submission_id)
    .where(Task.parent_id == bindparam("task_id"), Task.deleted_at.is_(None))
    .order_by(Task.id)
)


def roll_up(tx: Tx, actor: Actor, task_id: str, summary: str | None = None) -> Task:
    task = editable_task(tx, actor, task_id)
    require_subtasks_closed(tx, task)
    listed = list_subtasks(tx, task)
    lease = live_lease(tx, task)
    if not listed:
        raise Conflict(f"{task.key} has no subtasks to roll up.", code="no_subtasks")
    if task.status in (*CLOSED, "in_review"):
        raise Conflict(f"{task.key} is {STATUS_NAMES[task.status]} already.", code="not_open")
    if lease and lease.run_kind == "work" and lease.trigger != "roll_up":
        raise Conflict(f"An agent is still working on {task.key}.", code="running")
    endings.abandon_work(tx, actor, task, "moved")
    tx.update(task, halt=None)
    summary = summary or f"{OPENING}\n\n{listed}"
    if found := _combiner(tx, task):
        runtime, starter_id = found
        tx.update(task, started_by=starter_id)
        queue.queue_roll_up(tx, actor, task, runtime, summary)
    else:
        put_up_for_review(tx, system(task.org_id), task, summary)
    return task


def is_left_to_roll_up(db: Db, actor: Actor, task: Task) -> bool:
    """Its subtasks are closed, and no agent is going to submit it."""
    if not actor.may_write or task.status in (*CLOSED, "in_review") or task.lease_id:
        return False
    if task.question_id or open_subtasks(db, task) or not list_subtasks(db, task):
        return False
    return queue.queued_work(db, task) is None


def call_off(tx: Tx, parent: Task) -> None:
    """A subtask of the locked parent is open again, so what is being combined is not the whole."""
    run = live_lease(tx, parent) or queue.queued_work(tx, parent)
    if run and run.trigger == "roll_up":
        endings.abandon_work(tx, system(parent.org_id), parent, "released")


def shortfalls(db: Db, task: Task, *, combined: bool) -> tuple[list[str], list[str]]:
    """A roll-up's caveats, and the keys of the subtasks that are Done with nothing to show."""
    rows = db.all(_OUTCOMES, task_id=task.id)
    caveats = []
    if cancelled := [key for key, status, _ in rows if status == "cancelled"]:
        caveats.append(f"The work of {name_keys(cancelled)} was cancelled.")
    if not combined and (apart := [each.key for each, _ in accepted_subtasks(db, task.id)]):
        caveats.append(f"The commits of {name_keys(apart)} were not combined and checked here.")
    return (
        caveats,
        [key for key, status, state in rows if status == "done" and state != "accepted"],
    )


def list_subtasks(db: Db, task: Task) -> str:
    subtasks, _ = overviews.subtasks_of(db, task)
    lines = [
        f"- {each.key}, {STATUS_NAMES[each.status]}: {escape_inline(each.title)}"
        for each in subtasks[:MAX_SUBTASKS_LISTED]
    ]
    return "\n".join(lines + ["- and more"] * (len(subtasks) > MAX_SUBTASKS_LISTED))


def _combiner(db: Db, task: Task) -> tuple[Runtime, str | None] | None:
    """Of the runtimes that made the commits, one that can start or else was heard from last. With
    the person whose run it would be, since a personal runtime takes no other's."""
    made = {
        branch.runtime_id: task.started_by or subtask.started_by
        for subtask, branch in accepted_subtasks(db, task.id)
        if branch.repository
    }

    def readiness(runtime: Runtime) -> tuple[bool, datetime]:
        need = Need("work", task.project_id, None, made[runtime.id])
        held_up = Gate(db, runtime.agent_id, runtime.id).refusal(need)
        return held_up is None, runtime.last_seen_at or runtime.created_at

    able = [
        each
        for each in (db.get(Runtime, runtime_id) for runtime_id in made)
        if each.approval == "approved"
        and queue.pinned_runtime(task, each.agent_id) in (None, each.id)
    ]
    best = max(able, key=readiness, default=None)
    return (best, made[best.id]) if best else None
