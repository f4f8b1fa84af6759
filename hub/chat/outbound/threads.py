"""A task's threads, and what is queued for them as the task changes.

A queued message holds ids, not text: it is written when it is sent, from the task as it is then.
Each thread's posts share one stream, which keeps their order. Edits of its card have a stream of
their own, so that a service's lower limit on edits delays no comment.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import and_, bindparam, select

from hub.chat.deliveries import queue_message
from hub.chat.platform import Place
from hub.chat.platforms import is_chat_on
from hub.control_plane.files.attachments import attached_files
from hub.control_plane.standing import standing_of
from hub.store.statements import sql
from hub.store.tables.chat import ChatThread, Mirror
from hub.store.tables.runs import Lease
from hub.store.tables.system import Event, OutboxMessage
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

NOTE_ACTIVITY_EVERY = timedelta(minutes=10)
CARD_FIELDS = frozenset({"title", "agent_id", "accountable_id"})

# The moments that need someone. The event's `person_id` says whom, or else it is the accountable
# person. Each link is a path, filled in from the task's key and the event's data.
CALLS = {
    "task.submitted": (
        "{actor} has work ready for your review.",
        "Review it",
        "/tasks/{key}#review",
    ),
    "task.moved": ("{actor} has put this up for your review.", "Review it", "/tasks/{key}#review"),
    "proposal.created": (
        "{actor} proposes a change in Jira.",
        "Decide",
        "/proposals/{proposal_id}",
    ),
    "question.asked": ("{actor} has a question for you.", "Answer it", "/tasks/{key}"),
    "task.escalated": ("{actor} needs a person to decide.", "Decide", "/tasks/{key}"),
}

_STREAM_PREFIX = "chat:out:"
_MIRRORS_AND_THREADS = sql(
    select(Mirror, ChatThread)
    .outerjoin(
        ChatThread,
        and_(ChatThread.mirror_id == Mirror.id, ChatThread.task_id == bindparam("task_id")),
    )
    .where(Mirror.project_id == bindparam("project_id"))
)
_IN_CHANNEL = select(ChatThread).where(
    ChatThread.mirror_id == Mirror.id,
    Mirror.connection_id == bindparam("connection_id"),
    Mirror.channel == bindparam("channel"),
)
_AT_ROOT = sql(_IN_CHANNEL.where(ChatThread.root == bindparam("root")))
_CARD_IN_DOUBT = sql(
    _IN_CHANNEL.where(
        ChatThread.root.is_(None),
        OutboxMessage.stream == _STREAM_PREFIX + ChatThread.id,
        OutboxMessage.closed_at.is_(None),
        OutboxMessage.in_doubt,
    ).limit(1)
)
_OF_TASK = sql(
    select(ChatThread).where(
        ChatThread.task_id == bindparam("task_id"), ChatThread.mirror_id == bindparam("mirror_id")
    )
)


def on_task_changed(tx: Tx, event: Event) -> None:
    if event.kind == "task.updated" and not CARD_FIELDS & event.data["changes"].keys():
        return
    for mirror, thread in _mirrored(tx, event):
        # Edits are queued even while chat is off, so that nothing is stale once it is on again.
        if thread and thread.card_id:
            queue_card_edit(tx, mirror, _active(tx, thread))
        elif not is_chat_on(tx, event.org_id):
            continue
        elif thread:
            _queue(tx, mirror, _active(tx, thread), "chat.card")
        elif not tx.get(Task, event.task_id or "").deleted_at:
            _open(tx, mirror, event)


def on_comment_added(tx: Tx, event: Event) -> None:
    for mirror, thread in _threads(tx, event):
        _queue(tx, mirror, thread, "chat.comment", comment_id=event.data["comment_id"])


def on_comment_changed(tx: Tx, event: Event) -> None:
    for mirror, thread in _mirrored(tx, event):
        if thread:
            _queue(tx, mirror, thread, "chat.comment_change", comment_id=event.data["comment_id"])


def on_call(tx: Tx, event: Event) -> None:
    # Of moves, only a workflow's into review calls, unless a submission has called.
    moved_by_to = (event.actor_kind, event.data.get("status"))
    if event.kind == "task.moved" and (
        moved_by_to != ("system", "in_review") or event.data.get("submitted")
    ):
        return
    if event.kind == "proposal.created" and not event.data["waits"]:
        return
    for mirror, thread in _threads(tx, event):
        _queue(tx, mirror, thread, "chat.call", event_id=event.id)


def on_claimed(tx: Tx, event: Event) -> None:
    """An assigned agent acknowledges once: not at each later attempt, revision or reply."""
    if (event.data["kind"], event.data["attempt"]) != ("work", 1) or not _mirrored(tx, event):
        return
    if tx.get(Lease, event.data["lease_id"]).trigger == "assignment":
        for mirror, thread in _threads(tx, event):
            _queue(tx, mirror, thread, "chat.acknowledgement", event_id=event.id)


def on_replied(tx: Tx, event: Event) -> None:
    """The answer to a question from chat is followed by links to the files that its run saved."""
    lease = tx.get(Lease, event.data["lease_id"])
    file_ids = [
        file.id
        for file in (attached_files(tx, lease.task_id) if lease.from_chat else [])
        if file.writer_id == lease.agent_id and file.updated_at >= lease.created_at
    ]
    if file_ids:
        for mirror, thread in _threads(tx, event):
            _queue(tx, mirror, thread, "chat.files", file_ids=file_ids)


def queue_card_edit(tx: Tx, mirror: Mirror, thread: ChatThread) -> None:
    _queue(tx, mirror, thread, "chat.card_edit", stream=f"{stream_of(thread)}:card")


def replace_card(tx: Tx, mirror: Mirror, thread: ChatThread, card_id: str) -> None:
    """Posts a new card in place of one that was deleted."""
    forget_message(tx, thread, card_id)
    _queue(tx, mirror, thread, "chat.card")


def forget_message(tx: Tx, thread: ChatThread, message_id: str) -> None:
    """Notes a deletion. If it was the root or the card, the next message brings a new one."""
    held = tx.find_locked(ChatThread, thread.id)
    if held and message_id in (held.root, held.card_id):
        root = None if message_id == held.root else held.root
        tx.update(held, root=root, card_id=None, generation=held.generation + 1)


def adopt(tx: Tx, mirror: Mirror, task_id: str, root: str, starts_at: float) -> ChatThread:
    """Makes a person's thread that of a task made in this transaction. The card becomes a reply."""
    thread = tx.one(_OF_TASK, task_id=task_id, mirror_id=mirror.id)
    tx.update(thread, root=root, starts_at=starts_at)
    return thread


def thread_at(db: Db, connection_id: str, place: Place) -> ChatThread | None:
    return db.first(_AT_ROOT, connection_id=connection_id, channel=place.channel, root=place.root)


def has_unsettled_card(db: Db, connection_id: str, channel: str) -> bool:
    """Whether the channel may show a card whose id hub doesn't know yet, its answer being lost."""
    return bool(db.first(_CARD_IN_DOUBT, connection_id=connection_id, channel=channel))


def stream_of(thread: ChatThread) -> str:
    return _STREAM_PREFIX + thread.id


def _mirrored(tx: Tx, event: Event) -> Sequence[tuple[Mirror, ChatThread | None]]:

    if not standing_of(tx, event.org_id).has_mirrors:
        return []
    return tx.all(_MIRRORS_AND_THREADS, project_id=event.project_id, task_id=event.task_id)


def _threads(tx: Tx, event: Event) -> Iterator[tuple[Mirror, ChatThread]]:
    """The task's thread in each mirror, opened if need be."""
    for mirror, thread in _mirrored(tx, event):
        if is_chat_on(tx, event.org_id):
            yield mirror, _active(tx, thread) if thread else _open(tx, mirror, event)


def _open(tx: Tx, mirror: Mirror, event: Event) -> ChatThread:
    thread = tx.insert(
        ChatThread,
        org_id=event.org_id,
        mirror_id=mirror.id,
        task_id=event.task_id,
        active_at=tx.now,
    )
    _queue(tx, mirror, thread, "chat.card")
    return thread


def _active(tx: Tx, thread: ChatThread) -> ChatThread:
    if tx.now - thread.active_at > NOTE_ACTIVITY_EVERY:
        tx.update(thread, active_at=tx.now)
    return thread


def _queue(
    tx: Tx, mirror: Mirror, thread: ChatThread, kind: str, stream: str | None = None, **ids: Any
) -> None:
    stream = stream or stream_of(thread)
    about = {"thread_id": thread.id, **ids}
    queue_message(tx, mirror.org_id, mirror.connection_id, stream, kind, about)
