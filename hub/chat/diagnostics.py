"""How a chat connection is doing, and what an admin can do about its failures."""

from typing import Literal

from sqlalchemy import bindparam, func, select

from hub.chat.deliveries import DESCRIPTIONS, WAITING, release_held
from hub.chat.platforms import Platforms, chat_connection, for_a_caller
from hub.chat.slack.manifest import SCOPES
from hub.chat.teams.package import READ_PERMISSION
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.errors import Conflict
from hub.protocol.chat import ChatDiagnostics, ChatFailure
from hub.store.outbox import discard_failed, retry_failed
from hub.store.statements import sql
from hub.store.tables.chat import ChatState, ChatThread, Mirror
from hub.store.tables.system import OutboxMessage
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_FAILURES_SHOWN = 50
PERMISSIONS = SCOPES | {
    READ_PERMISSION: "replies that don't mention the bot, and checking whether a message arrived"
}

_UNSENT = (
    OutboxMessage.subject == bindparam("connection_id"),
    OutboxMessage.state.in_(["pending", "failed"]),
)
_QUEUE = sql(
    select(func.count(), func.min(OutboxMessage.created_at)).where(
        *_UNSENT, OutboxMessage.closed_at.is_(None)
    )
)
_FAILING = (
    select(OutboxMessage)
    .where(*_UNSENT, ~OutboxMessage.last_error.startswith(WAITING))
    .order_by(OutboxMessage.id.desc())
)
_ALL_FAILING = sql(_FAILING)
_LATEST_FAILING = sql(_FAILING.limit(bindparam("limit")))


def diagnose(db: Db, actor: Actor, connection_id: str) -> ChatDiagnostics:
    connection = chat_connection(db, actor, connection_id)
    state = db.get(ChatState, connection.id)
    depth, oldest = db.one(_QUEUE, connection_id=connection.id)
    failing = db.all(_LATEST_FAILING, connection_id=connection.id, limit=MAX_FAILURES_SHOWN)
    missing = {name: PERMISSIONS[name] for name in connection.facts["missing_permissions"]}
    health: Literal["ok", "degraded", "down"] = "degraded"
    if state.problem:
        health, summary = "down", state.problem
    elif failing:
        summary = "Some messages are not getting through."
    elif missing:
        summary = "Messages get through, but the app lacks permissions."
    else:
        health, summary = "ok", "Nothing is failing."
    return ChatDiagnostics(
        health=health,
        summary=summary,
        missing=missing,
        last_event_at=state.last_event_at,
        last_message_at=state.last_message_at,
        queue_depth=depth,
        oldest_queued_at=oldest,
        failures=[_failure(db, message) for message in failing],
    )


def retry_failures(tx: Tx, actor: Actor, connection_id: str, failure_id: str | None = None) -> None:
    """Tries one failing message again now, or all of them."""
    connection = chat_connection(tx, actor, connection_id)
    if failure_id:
        failing = [_message(tx, actor, connection.id, failure_id)]
    else:
        failing = tx.all(_ALL_FAILING, connection_id=connection.id)
    for message in failing:
        retry_failed(tx, message)
    record(tx, actor, "chat.retried", connection_id=connection.id, messages=len(failing))


def skip_failure(tx: Tx, actor: Actor, connection_id: str, failure_id: str) -> None:
    """Drops a message that was given up on, so that those behind it can go."""
    message = _message(tx, actor, chat_connection(tx, actor, connection_id).id, failure_id)
    if message.state != "failed":
        raise Conflict("Only a message that hub has given up on can be skipped.")
    discard_failed(tx, message)
    record(tx, actor, "chat.skipped", connection_id=connection_id, what=_failure(tx, message).what)


async def check_again(hub: Hub, actor: Actor, connection_id: str) -> None:
    """Tests the stored credentials, as after scopes were added to the app."""
    platform = await hub.service(Platforms).for_admin(actor, connection_id)
    with for_a_caller():
        facts = await platform.check()

    def save(tx: Tx) -> None:
        connection = chat_connection(tx, actor, connection_id)
        tx.update(connection, facts=connection.facts | facts)
        works_again(tx, connection.id)

    await hub.store.write(save)


def works_again(tx: Tx, connection_id: str) -> None:
    tx.update(tx.lock(ChatState, connection_id), problem=None)
    release_held(tx, connection_id)


def _message(db: Db, actor: Actor, connection_id: str, message_id: str) -> OutboxMessage:
    message = db.find(OutboxMessage, message_id)
    if message is None or message.subject != connection_id:
        raise access.missing("failure")
    return message


def _failure(db: Db, message: OutboxMessage) -> ChatFailure:
    what = DESCRIPTIONS[message.kind]
    if thread := db.find(ChatThread, message.payload.get("thread_id", "")):
        channel = db.get(Mirror, thread.mirror_id).channel_name
        what += f" for {db.get(Task, thread.task_id).key} in {channel}"
    return ChatFailure(
        id=message.id,
        what=what,
        cause=message.last_error or "",
        attempts=message.attempts,
        gave_up=message.state == "failed",
        since=message.created_at,
    )
