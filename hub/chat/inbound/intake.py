"""Storing what a chat service reports, before it is acknowledged.

The outbox is the inbox too: each thread's messages wait in a stream of their own. Talk that has
nothing to do with a task or the bot is never stored.
"""

from hub.chat.audiences import queue_look_up
from hub.chat.deliveries import queue_message
from hub.chat.mirrors import connection_mirrors, follow_channel
from hub.chat.outbound.threads import has_unsettled_card, thread_at
from hub.chat.platform import (
    ChannelChanged,
    Happening,
    Heard,
    Learned,
    MaybeShared,
    Sink,
    Uninstalled,
)
from hub.chat.platforms import is_chat_on, note_traffic
from hub.store.base import Store
from hub.store.outbox import Delivery, Settle
from hub.store.tables.chat import ChatState, HeardMessage
from hub.store.tables.system import OutboxMessage, OutboxStream
from hub.store.transaction import Db, Tx


def sink_for(store: Store, connection_id: str) -> Sink:
    async def sink(happenings: list[Happening]) -> None:
        await store.write(lambda tx: _take_in(tx, connection_id, happenings))

    return sink


def _take_in(tx: Tx, connection_id: str, happenings: list[Happening]) -> None:
    if (state := tx.find(ChatState, connection_id)) is None:
        return
    note_traffic(tx, connection_id, "last_event_at")
    for happening in happenings:
        match happening:
            case Heard() if is_chat_on(tx, state.org_id):
                queue_heard(tx, state.org_id, connection_id, happening)
            case ChannelChanged():
                follow_channel(tx, connection_id, happening)
            case MaybeShared(channel):
                mirrors = [] if channel else connection_mirrors(tx, connection_id)
                for each in [channel] if channel else sorted({one.channel for one in mirrors}):
                    queue_look_up(tx, connection_id, each)
            case Learned(facts):
                state = tx.lock(ChatState, connection_id)
                tx.update(state, learned=state.learned | facts)
            case Uninstalled(cause):
                tx.update(state, problem=f"{cause} Install it again and enter the new token.")


def queue_heard(tx: Tx, org_id: str, connection_id: str, heard: Heard) -> None:
    known = heard_before(tx, connection_id, heard)
    stream = f"chat:in:{connection_id}:{heard.channel}:{known.root if known else heard.root}"
    if is_news(known, heard) and (
        known
        or heard.mentions_bot
        or heard.direct
        # In this order, or a card that is settled between the two looks would be in neither.
        or (heard.root != heard.id and has_unsettled_card(tx, connection_id, heard.channel))
        or thread_at(tx, connection_id, heard.place)
        # A command that is still waiting may be about to adopt this thread.
        or tx.find(OutboxStream, stream)
    ):
        queue_message(tx, org_id, connection_id, stream, "chat.heard", {"heard": vars(heard)})


def forget_text(delivery: Delivery) -> Settle:
    """Once handled, a message's text lives in a comment or nowhere, so deleting that deletes it."""
    return lambda tx: tx.update(tx.get(OutboxMessage, delivery.id), payload={})


def heard_id(connection_id: str, heard: Heard) -> str:
    return f"{connection_id}:{heard.channel}:{heard.id}"


def heard_before(db: Db, connection_id: str, heard: Heard) -> HeardMessage | None:
    return db.find(HeardMessage, heard_id(connection_id, heard))


def is_news(known: HeardMessage | None, heard: Heard) -> bool:
    """False for a retry, for a second event about one post, and for a revision that came late."""
    if known is None:
        return True
    if heard.deleted:
        return not known.deleted
    # Editing a command, or a message that was turned away, doesn't run it again.
    return heard.revision > known.revision and (known.deleted or known.comment_id is not None)
