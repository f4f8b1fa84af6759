"""Chat's use of the outbox: what is queued, when it is tried again, when it waits for a person."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cachetools import TTLCache
from sqlalchemy import bindparam, select

from hub.chat.platform import ChatError, Doubtful, Platform, Refused, Unreachable, Wait
from hub.chat.platforms import Platforms, is_chat_on
from hub.control_plane.hub import Hub
from hub.errors import Unavailable
from hub.store.outbox import (
    Delivery,
    GiveUp,
    Handler,
    Retry,
    Settle,
    enqueue,
    retry_failed,
)
from hub.store.statements import sql
from hub.store.tables.system import OutboxMessage
from hub.store.transaction import Tx

MAX_BACKOFF_SECONDS = 60
# About three minutes, which covers an invitation sent just after the mirror was made.
MAX_REFUSALS = 9
# Opens the cause of a delay that is no failure.
WAITING = "Waiting:"

# Every kind of message. Only these get a handler, so diagnostics can name whichever fails.
DESCRIPTIONS = {
    "chat.card": "Card",
    "chat.card_edit": "Card update",
    "chat.comment": "Comment",
    "chat.comment_change": "Edit or deletion",
    "chat.call": "Call for a decision",
    "chat.acknowledgement": "An agent's acknowledgement",
    "chat.files": "Links to files",
    "chat.answer": "The bot's answer",
    "chat.link_offer": "Account link",
    "chat.direct": "Notification by direct message",
    "chat.heard": "Incoming message",
    "chat.question": "Question for an agent",
    "chat.catch_up": "Catching up",
    "chat.audience": "Checking who can read a channel",
}

ChatHandler = Callable[[Platform, Delivery], Awaitable[Settle | None]]

_GIVEN_UP = sql(
    select(OutboxMessage)
    .where(OutboxMessage.subject == bindparam("connection_id"), OutboxMessage.state == "failed")
    .order_by(OutboxMessage.id)
)


def queue_message(
    tx: Tx, org_id: str, connection_id: str, stream: str, kind: str, about: dict[str, Any]
) -> None:
    payload = {"connection_id": connection_id, **about}
    enqueue(tx, org_id=org_id, stream=stream, kind=kind, subject=connection_id, payload=payload)


def with_retries(hub: Hub, handler: ChatHandler) -> Handler:
    # The outbox's own count of attempts includes waits for a rate limit, which are not failures.
    failures: TTLCache[str, int] = TTLCache(100_000, 10 * MAX_BACKOFF_SECONDS)

    async def deliver(delivery: Delivery) -> Settle | None:
        if not await hub.store.read(lambda db: is_chat_on(db, delivery.org_id)):
            raise GiveUp("Chat is turned off in the organization's settings.")
        try:
            platform = await hub.service(Platforms).find(delivery.payload["connection_id"])
            return await handler(platform, delivery) if platform else None
        except Unavailable as error:
            raise Retry(error.detail) from None
        except Wait as wait:
            raise Retry(f"{WAITING} {wait}", after=wait.seconds) from None
        except ChatError as error:
            count = failures[delivery.id] = failures.get(delivery.id, 0) + 1
            if isinstance(error, Refused) and count >= MAX_REFUSALS:
                del failures[delivery.id]
                raise GiveUp(str(error)) from None
            delay = min(2 ** min(count - 1, 10), MAX_BACKOFF_SECONDS)
            raise Retry(str(error), after=delay, in_doubt=isinstance(error, Doubtful)) from None

    return deliver


@contextmanager
def not_holding_the_thread() -> Iterator[None]:
    """Reports a refusal at once, and lets the thread's later messages go on."""
    try:
        yield
    except Refused as refusal:
        raise GiveUp(str(refusal), hold_stream=False) from None


@contextmanager
def only_looking() -> Iterator[None]:
    """A lost answer to a look-up leaves no message in doubt."""
    try:
        yield
    except Doubtful as error:
        raise Unreachable(str(error)) from None


def release_held(tx: Tx, connection_id: str) -> None:
    """Tries again each thread that waits for a person, after one has changed something."""
    for message in tx.all(_GIVEN_UP, connection_id=connection_id):
        if message.closed_at is None:
            retry_failed(tx, message)
