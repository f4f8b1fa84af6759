"""The notifications that ask for a decision which is still open, and so who has it."""

from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select, union_all

from hub.control_plane.notifications import has_topic, topic_of
from hub.protocol.notifications import Topic
from hub.store.statements import Statement, sql
from hub.store.tables.notifications import Notification
from hub.store.tables.people import Project
from hub.store.tables.proposals import Proposal
from hub.store.tables.tasks import Task
from hub.store.transaction import Db


def asks_since(topic: Topic, since_id: Any) -> ColumnElement[bool]:
    return (Notification.id > func.coalesce(since_id, "")) & has_topic(topic)


# Of a task and one of its notifications.
ASKS_FOR_REVIEW = (Task.status == "in_review") & asks_since("reviews", Task.submission_id)
ASKS_FOR_ANSWER = (
    (Task.status == "in_progress")
    & Task.question_id.is_not(None)
    & asks_since("questions", Task.question_id)
)


def _open_asks(tasks: ColumnElement[bool]) -> Statement[Notification]:
    asks = select(Notification.id).join(Task, Task.id == Notification.task_id).where(tasks)
    for_proposals = asks.where(
        Proposal.org_id == bindparam("org_id"),
        Proposal.state == "pending",
        Proposal.task_id == Task.id,
        Notification.path == "/proposals/" + Proposal.id,
    )
    ids = union_all(asks.where(ASKS_FOR_REVIEW), asks.where(ASKS_FOR_ANSWER), for_proposals)
    return sql(select(Notification).where(Notification.id.in_(ids)).order_by(Notification.id))


OPEN_IN_TASK = _open_asks(Task.id == bindparam("task_id"))
OPEN_IN_ORGANIZATION = _open_asks(
    Task.project_id.in_(select(Project.id).where(Project.org_id == bindparam("org_id")))
)


def reviewer_of(db: Db, task: Task) -> str:
    asked = _who_was_asked(db.all(OPEN_IN_TASK, org_id=task.org_id, task_id=task.id))
    return holder_among(asked.get(task.id, []), task.accountable_id)


def asked_by_task(db: Db, org_id: str) -> dict[str, list[str]]:
    """Who has each open review or question in their Inbox."""
    return _who_was_asked(db.all(OPEN_IN_ORGANIZATION, org_id=org_id))


def holder_among(asked: list[str], accountable_id: str) -> str:
    return asked[0] if asked and accountable_id not in asked else accountable_id


def _who_was_asked(asks: list[Notification]) -> dict[str, list[str]]:
    asked = defaultdict(list)
    for each in asks:
        if each.task_id and topic_of(each.kind) != "proposals":
            asked[each.task_id].append(each.person_id)
    return asked
