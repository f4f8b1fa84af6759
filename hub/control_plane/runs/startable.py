"""What about its task holds a queued run back, as conditions for other statements to use."""

from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    and_,
    bindparam,
    case,
    or_,
    select,
)

from hub.protocol.words import CLOSED, Status
from hub.store.statements import any_row, sql
from hub.store.tables.runs import QueuedRun
from hub.store.tables.tasks import Dependency, Task
from hub.store.transaction import Db

_OTHER_TASKS = Task.__table__.alias()
_Other = _OTHER_TASKS.c


def _status_of(task_id: SQLColumnExpression[str | None]) -> ColumnElement[Status]:
    """As a join, PostgreSQL might start from every task."""
    status = select(_Other.status).where(_Other.id == task_id)
    return status.correlate_except(_OTHER_TASKS).scalar_subquery()


HAS_OPEN_BLOCKER = any_row(
    select(Dependency.blocker_id)
    .where(Dependency.task_id == Task.id, _status_of(Dependency.blocker_id).not_in(CLOSED))
    .correlate_except(Dependency)
)
HAS_OPEN_SUBTASK = any_row(
    select(_Other.id)
    .where(_Other.parent_id == Task.id, _Other.status.not_in(CLOSED))
    .correlate_except(_OTHER_TASKS)
)
PARENT_NOT_STARTED = and_(Task.parent_id.is_not(None), _status_of(Task.parent_id) != "in_progress")
_WAITS_ON_OTHERS = or_(HAS_OPEN_BLOCKER, HAS_OPEN_SUBTASK, PARENT_NOT_STARTED)
STARTABLE = and_(
    QueuedRun.task_id == Task.id,
    Task.breaker.is_(None),
    case(
        (
            QueuedRun.kind == "review",
            and_(Task.review_lease_id.is_(None), Task.waiting_on.is_(None)),
        ),
        (QueuedRun.kind == "reply", Task.lease_id.is_(None)),
        else_=and_(Task.lease_id.is_(None), ~_WAITS_ON_OTHERS),
    ),
)
"""A queued run that nothing about its task holds back."""

_IF_WAITING = sql(select(Task.id).where(Task.id == bindparam("task"), _WAITS_ON_OTHERS))


def any_startable(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    runs = select(QueuedRun.id).where(*conditions, STARTABLE).correlate_except(QueuedRun, Task)
    return any_row(runs.order_by(QueuedRun.rank, QueuedRun.id))


def waits_on_other_tasks(db: Db, task: Task) -> bool:
    return db.first(_IF_WAITING, task=task.id) is not None
