"""A task's thread."""

from sqlalchemy import bindparam, select

from hub.control_plane.access import editable_task, missing, owned, visible_task
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.paging import Listing
from hub.control_plane.runs.queue import withdraw_deleted_mentions
from hub.control_plane.tasks.mentions import note_mentions
from hub.errors import Conflict, Forbidden, Invalid
from hub.protocol.base import Page, PageQuery
from hub.protocol.tasks import CommentView
from hub.protocol.words import CommentKind
from hub.safety.sanitizer import sanitize
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx
from hub.store.words import words_to_store

_THREAD: Listing[Comment] = Listing(
    select(Comment).where(Comment.task_id == bindparam("task_id"), Comment.deleted_at.is_(None)),
    Comment.id,
)


def add_comment(
    tx: Tx, actor: Actor, task_id: str, body: str, origin: str | None = None
) -> Comment:
    """A person's comment, from the hub or from the chat platform that `origin` names."""
    return post_comment(tx, actor, editable_task(tx, actor, task_id), body, origin=origin)


def post_comment(
    tx: Tx,
    actor: Actor,
    task: Task,
    body: str,
    *,
    kind: CommentKind = "comment",
    origin: str | None = None,
) -> Comment:
    """For a caller that has checked the actor's right and locked the task.

    People's words are stored as typed and sanitized on their way to an agent. An agent's are
    sanitized here, so that a credential it let slip is never stored.
    """
    body = _sanitized(body) if actor.kind == "agent" else body
    comment = tx.insert(
        Comment,
        org_id=task.org_id,
        task_id=task.id,
        kind=kind,
        author_kind=actor.kind,
        author_id=actor.id or None,
        author_name=actor.name,
        origin=origin,
        body=body,
        body_words=words_to_store(body),
    )
    record(tx, actor, "comment.added", task, comment_id=comment.id, origin=origin)
    note_mentions(tx, actor, task, comment)
    return comment


def edit_comment(
    tx: Tx, actor: Actor, comment_id: str, body: str, origin: str | None = None
) -> Comment:
    comment, task = changeable(tx, actor, comment_id)
    if comment.author_id != actor.id:
        raise Forbidden("Only its author can edit a comment.")
    before = comment.body
    if body != before:
        tx.update(comment, body=body, body_words=words_to_store(body), edited_at=tx.now)
        record(tx, actor, "comment.edited", task, comment_id=comment.id, origin=origin)
        note_mentions(tx, actor, task, comment, before)
    return comment


def delete_comment(tx: Tx, actor: Actor, comment_id: str, origin: str | None = None) -> None:
    """Erases the words. The row stays, for what refers to it."""
    comment, task = changeable(tx, actor, comment_id)
    if comment.author_id != actor.id and not actor.is_admin:
        raise Forbidden("Only its author or an admin can delete a comment.")
    tx.update(comment, body="", body_words=None, deleted_at=tx.now)
    withdraw_deleted_mentions(tx, task)
    record(tx, actor, "comment.deleted", task, comment_id=comment.id, origin=origin)


def list_comments(db: Db, actor: Actor, task_id: str, query: PageQuery) -> Page[CommentView]:
    task = visible_task(db, actor, task_id)
    return _THREAD.page(db, query, CommentView.model_validate, task_id=task.id)


def changeable(tx: Tx, actor: Actor, comment_id: str) -> tuple[Comment, Task]:
    task = editable_task(tx, actor, owned(tx, actor, Comment, comment_id).task_id)
    comment = tx.lock(Comment, comment_id)
    if comment.deleted_at:
        raise missing("comment")
    if comment.kind != "comment":
        raise Conflict("This is part of the record of a run or a review, so it can't be changed.")
    return comment, task


def _sanitized(body: str) -> str:
    clean = sanitize(body)
    if not clean.text.strip():
        raise Invalid("The comment has no text that a person could see.")
    return "\n\n".join([clean.text, *(f"> hub: {warning}" for warning in clean.warnings)])
