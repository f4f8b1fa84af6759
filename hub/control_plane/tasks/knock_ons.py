"""What a change to one task means for its parent and for the tasks it blocks, as events on those.

Each is locked before it is looked at, or two tasks closing together would each see the other open.
"""

from sqlalchemy import bindparam, select

from hub.control_plane.actors import system
from hub.control_plane.branches.merging import ask_for_the_merge
from hub.control_plane.branches.roll_up import call_off
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.control_plane.tasks import relations
from hub.control_plane.tasks.reviews import pending_submission
from hub.protocol.words import CLOSED
from hub.store.statements import sql
from hub.store.tables.people import Project
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

_STATUSES_UNDER = sql(
    select(Task.status)
    .where(Task.parent_id == bindparam("task_id"), Task.deleted_at.is_(None))
    .distinct()
)


def install(hub: Hub) -> None:
    hub.on("task.created", _after_creation)
    hub.on("task.moved", _after_move)
    hub.on("task.moved", ask_for_the_merge)
    hub.on("task.updated", _after_edit)


def _after_creation(tx: Tx, event: Event) -> None:
    task = _task_of(tx, event)
    if task.parent_id and task.status not in CLOSED:
        _subtask_opened(tx, task.parent_id, task)


def _after_move(tx: Tx, event: Event) -> None:
    closed = event.data["status"] in CLOSED
    if closed == (event.data["previous"] in CLOSED):
        return
    task = _task_of(tx, event)
    if closed:
        how = "deleted" if task.deleted_at else task.status
        for dependent_id in relations.dependent_ids(tx, task):
            _blocker_cleared(tx, tx.lock(Task, dependent_id), task, how)
    if task.parent_id and closed:
        _subtask_gone(tx, task.parent_id)
    elif task.parent_id:
        _subtask_opened(tx, task.parent_id, task)


def _after_edit(tx: Tx, event: Event) -> None:
    task, changes = _task_of(tx, event), event.data["changes"]
    if "parent_id" in changes and task.status not in CLOSED:
        if former := changes["parent_id"]["from"]:
            _subtask_gone(tx, former)
        if task.parent_id:
            _subtask_opened(tx, task.parent_id, task)
    if "blocked_by" in changes:
        removed = (each for each in changes["blocked_by"]["from"] if each not in task.blocked_by)
        blockers = (tx.get(Task, each) for each in removed)
        if blocker := next((each for each in blockers if each.status not in CLOSED), None):
            _blocker_cleared(tx, task, blocker, "removed")


def _task_of(tx: Tx, event: Event) -> Task:
    assert event.task_id
    return tx.lock(Task, event.task_id)


def _blocker_cleared(tx: Tx, task: Task, blocker: Task, how: str) -> None:
    if task.deleted_at:
        return
    # Under a parent that was just cancelled, this task is about to be cancelled too.
    if task.status in CLOSED or (task.parent_id and tx.get(Task, task.parent_id).status in CLOSED):
        return
    private = tx.get(Project, blocker.project_id).private
    record(
        tx,
        system(task.org_id),
        "blocker.cleared",
        task,
        blocker=relations.name_for(task, blocker.key, blocker.project_id, private),
        how=how,
        remaining=relations.name_keys(relations.open_blocker_keys(tx, task)),
    )


def _subtask_gone(tx: Tx, parent_id: str) -> None:
    parent = tx.lock(Task, parent_id)
    statuses = set(tx.all(_STATUSES_UNDER, task_id=parent.id))
    if parent.status not in CLOSED and statuses and statuses <= set(CLOSED):
        all_cancelled = statuses == {"cancelled"}
        record(tx, system(parent.org_id), "subtasks.closed", parent, all_cancelled=all_cancelled)


def _subtask_opened(tx: Tx, parent_id: str, subtask: Task) -> None:
    parent = tx.lock(Task, parent_id)
    call_off(tx, parent)
    if parent.status == "in_review":
        pending = pending_submission(tx, parent)
        submitted = pending is not None and pending.agent_id is not None
        record(
            tx,
            system(parent.org_id),
            "subtasks.reopened",
            parent,
            subtask=subtask.key,
            has_submission=submitted,
        )
