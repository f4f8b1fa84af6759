"""Runs that ended short of their result and were not started again, grouped by why."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from sqlalchemy import and_, bindparam, exists, or_, select

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.runs.endings import RETRIABLE
from hub.control_plane.runs.oversight import in_scope, scope_values
from hub.control_plane.runs.passages import passages_of, still_asked
from hub.control_plane.runs.queue import offer_again
from hub.control_plane.tasks.moves import move_task
from hub.protocol.base import Page
from hub.protocol.oversight import Affected, FailureGroup, Retry, RunScope, TaskRef
from hub.protocol.words import Halt
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.reviews import AutomatedReview
from hub.store.tables.runs import Lease, QueuedRun, Submission
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_TASKS = 1000

_CAUSES: dict[Halt, str] = {
    "failed": "The run failed.",
    "expired": "The runtime went silent.",
    "over_allowance": "The run passed its allowance.",
    "stopped": "Someone stopped it.",
}
# Ids, hashes and times differ between failures of one cause. Exit and status codes are shorter.
_PARTICULAR = re.compile(r"\b(?=[\w:-]*\d)\w[\w:-]{4,}")
_LAST_CAUSE = (
    select(Lease.cause)
    .where(Lease.task_id == Task.id, Lease.run_kind == "work")
    .order_by(Lease.id.desc())
    .limit(1)
    .scalar_subquery()
)
_HALTED = sql(
    select(Task.id, Task.key, Task.title, Task.halt, _LAST_CAUSE)
    .where(*in_scope(Task.agent_id), Task.status == "todo", Task.halt.in_(RETRIABLE))
    .order_by(Task.updated_at.desc())
    .limit(MAX_TASKS)
)

_Later = Lease.__table__.alias().c
_NOT_RUN_AGAIN = (
    ~exists().where(
        _Later.task_id == Lease.task_id,
        _Later.id > Lease.id,
        _Later.run_kind == Lease.run_kind,
        or_(Lease.run_kind == "review", _Later.agent_id == Lease.agent_id),
    ),
    ~exists().where(
        QueuedRun.task_id == Lease.task_id,
        QueuedRun.kind == Lease.run_kind,
        or_(Lease.run_kind == "review", QueuedRun.agent_id == Lease.agent_id),
    ),
)
# A question that the orchestrator failed to answer has gone to a person already.
_REPLY_IS_WANTED = and_(
    Lease.run_kind == "reply",
    Lease.trigger.not_in(["escalation", "smoke"]),
    Task.status != "cancelled",
)
_REVIEW_IS_WANTED = and_(
    Lease.run_kind == "review",
    Task.status == "in_review",
    Task.waiting_on.is_(None),
    exists().where(
        Submission.id == Task.submission_id, Submission.state == "pending", Submission.id < Lease.id
    ),
    exists().where(AutomatedReview.id == Task.project_id),
)
_STILL_WANTED = (
    select(Lease, Task.key, Task.title)
    .join(Task, Task.id == Lease.task_id)
    .join(Agent, Agent.id == Lease.agent_id)
    .where(
        Lease.org_id == bindparam("org_id"),
        Lease.fell_short.is_not(None),
        Task.archived_at.is_(None),
        Agent.approval == "approved",
        or_(_REPLY_IS_WANTED, _REVIEW_IS_WANTED),
        *_NOT_RUN_AGAIN,
    )
)
_FELL_SHORT = sql(
    _STILL_WANTED.where(*in_scope(Lease.agent_id)).order_by(Lease.id.desc()).limit(MAX_TASKS)
)
_IF_STILL_WANTED = sql(_STILL_WANTED.where(Lease.id == bindparam("lease_id")))


class _Failure(NamedTuple):
    task: TaskRef
    halt: Halt
    said: str | None
    lease: Lease | None = None
    """Of a reply or a review. Work is started afresh."""

    @property
    def cause(self) -> str:
        if self.halt == "failed" and self.said:
            return _PARTICULAR.sub("…", " ".join(self.said.replace(self.task.key, "…").split()))
        return _CAUSES[self.halt]


def list_failures(db: Db, actor: Actor, scope: RunScope) -> Page[FailureGroup]:
    """The largest group comes first."""
    groups: dict[str, FailureGroup] = {}
    for each in _failures(db, actor, scope):
        new = FailureGroup(cause=each.cause, halt=each.halt, tasks=[])
        groups.setdefault(new.cause, new).tasks.append(each.task)
    return Page(items=sorted(groups.values(), key=lambda group: -len(group.tasks)))


def retry_failures(tx: Tx, actor: Actor, retry: Retry) -> Affected:
    """Each run is queued as if a person had asked, so it still passes the gate."""
    access.require_member(actor)
    chosen = [each for each in _failures(tx, actor, retry) if each.cause == retry.cause]
    keys = []
    for each in sorted(chosen, key=lambda each: each.task.id):
        task = access.editable_task(tx, actor, each.task.id)
        if each.lease and tx.first(_IF_STILL_WANTED, org_id=task.org_id, lease_id=each.lease.id):
            offer_again(tx, actor, task, each.lease, 1)
            keys.append(task.key)
        elif task.halt and not each.lease:
            move_task(tx, actor, task, "in_progress")
            keys.append(task.key)
    return Affected(task_keys=list(dict.fromkeys(keys)))


def _failures(db: Db, actor: Actor, scope: RunScope) -> Iterator[_Failure]:
    values = scope_values(db, actor, scope)
    for task_id, key, title, halt, said in db.all(_HALTED, **values):
        assert halt
        yield _Failure(TaskRef(id=task_id, key=key, title=title, kind="work"), halt, said)
    for lease, key, title in db.all(_FELL_SHORT, **values):
        if still_asked(db, passages_of(lease)):
            task = TaskRef(id=lease.task_id, key=key, title=title, kind=lease.run_kind)
            yield _Failure(task, cast(Halt, lease.outcome), lease.cause, lease)
