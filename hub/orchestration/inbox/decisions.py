"""What waits for a person's decision.

It is read from the things themselves, so it leaves every Inbox once anyone has decided. A review
or a question is in the Inbox of whoever has been told about it, which is the pack's policy.
"""

from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, select

from hub.connectors.proposals.queries import proposal_view
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.notifications import count_unread_notices
from hub.orchestration.approvals import own_approvals
from hub.orchestration.inbox.asks import ASKS_FOR_ANSWER, ASKS_FOR_REVIEW, asks_since
from hub.protocol.inbox import Decisions, WaitingOnTask
from hub.store.statements import sql
from hub.store.tables.notifications import Notification
from hub.store.tables.proposals import Proposal
from hub.store.tables.runs import Submission
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db

MAX_OF_A_KIND = 100
MAX_EXCERPT_CHARS = 4000


def _told(asks: ColumnElement[bool]) -> ColumnElement[bool]:
    return Task.project_id.in_(access.VISIBLE_PROJECT_IDS) & exists().where(
        Notification.person_id == bindparam("viewer_id"), Notification.task_id == Task.id, asks
    )


def _with_comment(about: Any) -> Select[*tuple[Any, ...]]:
    body = func.substr(Comment.body, 1, MAX_EXCERPT_CHARS)
    columns = select(Task.id, Task.key, Task.title, about, Comment.author_name, body)
    return columns.select_from(Task).order_by(Task.updated_at).limit(MAX_OF_A_KIND)


_REVIEWS = sql(
    _with_comment(Submission.id)
    .outerjoin(Submission, (Submission.id == Task.submission_id) & (Submission.state == "pending"))
    .outerjoin(Comment, Comment.id == Submission.comment_id)
    .where(Task.status == "in_review", _told(ASKS_FOR_REVIEW))
)
_QUESTIONS = sql(
    _with_comment(Task.question_id)
    .join(Comment, Comment.id == Task.question_id)
    .where(Task.status == "in_progress", _told(ASKS_FOR_ANSWER))
)
_PROPOSALS = sql(
    select(Proposal, Task.key)
    .join(Task, Task.id == Proposal.task_id)
    .where(
        Proposal.org_id == bindparam("org_id"),
        Proposal.state == "pending",
        Task.deleted_at.is_(None),
        _told(asks_since("proposals", Proposal.id)),
    )
    .order_by(Proposal.id)
    .limit(MAX_OF_A_KIND)
)


def waiting_decisions(db: Db, actor: Actor) -> Decisions:
    viewer = access.viewer(actor)
    return Decisions(
        reviews=[_on_task(row) for row in db.all(_REVIEWS, **viewer)],
        questions=[_on_task(row) for row in db.all(_QUESTIONS, **viewer)],
        approvals=own_approvals(db, actor, MAX_OF_A_KIND),
        proposals=[proposal_view(*row) for row in db.all(_PROPOSALS, **viewer)],
    )


def count_inbox(db: Db, actor: Actor) -> int:
    waiting = sum(len(items) for _, items in waiting_decisions(db, actor))
    return waiting + count_unread_notices(db, actor)


def _on_task(row: tuple[Any, ...]) -> WaitingOnTask:
    return WaitingOnTask(**dict(zip(WaitingOnTask.model_fields, row, strict=True)))
