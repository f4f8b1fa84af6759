"""What a bridge must know to lay out a run's branch, and to look after branches between runs.

A subtask is merged into its parent's branch soon after it is accepted, by a runtime that has it.
Nothing depends on that: every run's plan lists the accepted subtasks again, and the bridge merges
what is missing before the agent starts.
"""

import re
from datetime import timedelta

from sqlalchemy import bindparam, or_, select

from hub.control_plane.actors import Worker
from hub.control_plane.branches.records import pull_request_of
from hub.control_plane.paging import Listing
from hub.control_plane.runs import queue
from hub.control_plane.runs.endings import interrupt
from hub.control_plane.runs.leases import held_lease, lease_ended
from hub.control_plane.runs.startable import waits_on_other_tasks
from hub.protocol.base import Page, PageQuery
from hub.protocol.branches import BranchChore, BranchLevel, BranchPlan, TaskWork
from hub.protocol.words import CLOSED
from hub.store.statements import sql
from hub.store.tables.backlog import IssueLink
from hub.store.tables.branches import BranchCopy, TaskBranch
from hub.store.tables.people import Organization
from hub.store.tables.runs import Lease
from hub.store.tables.sources import Source
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, RaiseAfterCommit, Tx

WATCHED_AFTER_DONE = timedelta(days=30)
_ISSUE_ADDRESS = re.compile(r"/browse/([A-Z][A-Z0-9_]*-\d+)$")

_ACCEPTED = sql(
    select(Task, TaskBranch)
    .join(TaskBranch, TaskBranch.id == Task.id)
    .where(Task.parent_id == bindparam("task_id"), Task.status == "done", Task.deleted_at.is_(None))
    .order_by(Task.moved_at, Task.id)
)
_IMPORTED_ISSUE = sql(select(IssueLink.issue).where(IssueLink.task_id == bindparam("task_id")))
_LINKED_ISSUES = sql(
    select(Source.url)
    .where(Source.holder_id == bindparam("task_id"), Source.kind == "jira")
    .order_by(Source.id)
)
COPY = sql(
    select(BranchCopy).where(
        BranchCopy.runtime_id == bindparam("runtime_id"), BranchCopy.task_id == bindparam("task_id")
    )
)
_CHORES: Listing[tuple[Task, TaskBranch | None]] = Listing(
    select(Task, TaskBranch)
    .join(BranchCopy, BranchCopy.task_id == Task.id)
    .outerjoin(TaskBranch, TaskBranch.id == Task.id)
    .where(
        BranchCopy.runtime_id == bindparam("runtime_id"),
        or_(
            Task.status.in_(CLOSED),
            (Task.status == "in_review")
            & Task.parent_id.is_(None)
            & (TaskBranch.state == "unmerged"),
        ),
    ),
    Task.id,
)


def plan_run(tx: Tx, worker: Worker, lease_id: str) -> BranchPlan:
    lease, task = held_lease(tx, worker, lease_id)
    plan = plan_if_ready(tx, worker, lease, task)
    if plan is None:
        # Since the claim, a task that it builds on went back to its agent, as after a conflict.
        interrupt(tx, worker.actor, task, lease, "released")
        queue.offer_again(tx, worker.actor, task, lease, lease.attempt)
        raise RaiseAfterCommit(lease_ended(lease, task))
    return plan


def plan_if_ready(tx: Tx, worker: Worker, lease: Lease, task: Task) -> BranchPlan | None:
    works = lease.run_kind == "work"
    if works and not lease.delegated and waits_on_other_tasks(tx, task):
        return None
    lineage = _lineage(tx, task)
    if works:
        tx.lock_name(f"branch copies:{worker.runtime_id}")
        for level in lineage:
            level.accepted = [_work(*each) for each in accepted_subtasks(tx, level.id)]
            ids = {"runtime_id": worker.runtime_id, "task_id": level.id}
            if tx.first(COPY, **ids) is None:
                tx.insert(BranchCopy, org_id=task.org_id, **ids)
    branch = tx.find(TaskBranch, task.id)
    return BranchPlan(lineage=lineage, commit=branch.commit if branch else None)


def accepted_subtasks(db: Db, task_id: str) -> list[tuple[Task, TaskBranch]]:
    """Leaves out those that a person saw to, and those that went out with an earlier merge."""
    found = db.all(_ACCEPTED, task_id=task_id)
    parent = db.find(TaskBranch, task_id) if found else None

    def is_settled(branch: TaskBranch) -> bool:
        if branch.state != "merged" or branch.merged_at is None:
            return False
        return bool(
            branch.marked_by
            or (parent and parent.merged_at and branch.merged_at <= parent.merged_at)
        )

    return [(task, branch) for task, branch in found if not is_settled(branch)]


def list_chores(db: Db, worker: Worker, query: PageQuery) -> Page[BranchChore]:
    automation = db.get(Organization, worker.org_id).automation_enabled

    def chore(row: tuple[Task, TaskBranch | None]) -> BranchChore:
        task, branch = row
        pull_request = pull_request_of(branch)
        dropped = task.status == "cancelled" or task.deleted_at
        awaits_merge = bool(branch and branch.state != "merged" and not dropped)
        in_open_parent = bool(task.parent_id and db.get(Task, task.parent_id).status not in CLOSED)
        recent = db.now - (task.moved_at or task.created_at) < WATCHED_AFTER_DONE
        return BranchChore(
            lineage=_lineage(db, task),
            closed=task.status in CLOSED,
            watched=awaits_merge and (recent or task.status not in CLOSED),
            work=_work(task, branch) if branch else None,
            base=branch.base if branch else None,
            to_merge=awaits_merge and in_open_parent and automation,
            merged_commit=pull_request.head
            if pull_request and pull_request.state == "merged"
            else None,
        )

    return _CHORES.page(db, query, chore, runtime_id=worker.runtime_id)


def _work(task: Task, branch: TaskBranch) -> TaskWork:
    return TaskWork(
        id=task.id,
        key=task.key,
        commit=branch.commit,
        repository=branch.repository,
        merged=branch.state == "merged",
    )


def _lineage(db: Db, task: Task) -> list[BranchLevel]:
    above = _lineage(db, db.get(Task, task.parent_id)) if task.parent_id else []
    return [*above, BranchLevel(id=task.id, key=task.key, jira_key=_jira_key(db, task))]


def _jira_key(db: Db, task: Task) -> str | None:
    """The issue that it came from, or else the first that is linked to it."""
    if imported := db.first(_IMPORTED_ISSUE, task_id=task.id):
        return imported
    matches = map(_ISSUE_ADDRESS.search, db.all(_LINKED_ISSUES, task_id=task.id))
    return next((match[1] for match in matches if match), None)
