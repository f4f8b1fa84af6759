"""Reading each active thread once after a gap, for what was written while nobody listened."""

from bisect import bisect
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select

from hub.chat.audiences import queue_look_up
from hub.chat.deliveries import queue_message
from hub.chat.inbound.intake import queue_heard
from hub.chat.mirrors import connection_mirrors
from hub.chat.platform import Place, Platform, Refused
from hub.chat.platforms import is_chat_on
from hub.store.base import Store
from hub.store.outbox import Delivery, Settle
from hub.store.statements import sql
from hub.store.tables.chat import ChatState, ChatThread, HeardMessage, Mirror
from hub.store.tables.system import Connection, OutboxMessage
from hub.store.transaction import Tx

ACTIVE_FOR = timedelta(days=14)
MAX_THREADS = 500

_ACTIVE = sql(
    select(Mirror.channel, ChatThread.root)
    .where(
        ChatThread.mirror_id == Mirror.id,
        Mirror.connection_id == bindparam("connection_id"),
        ChatThread.root.is_not(None),
        ChatThread.active_at > bindparam("since"),
    )
    .order_by(ChatThread.active_at.desc())
    .limit(bindparam("limit"))
)
_COMMENTS = sql(
    select(HeardMessage.id, HeardMessage.chat_user_id).where(
        HeardMessage.connection_id == bindparam("connection_id"),
        HeardMessage.channel == bindparam("channel"),
        HeardMessage.root == bindparam("root"),
        HeardMessage.comment_id.is_not(None),
        ~HeardMessage.deleted,
    )
)
_UNREAD = sql(
    select(OutboxMessage.payload).where(
        OutboxMessage.stream == bindparam("stream"), OutboxMessage.closed_at.is_(None)
    )
)


def queue_catch_up(tx: Tx, connection: Connection) -> None:
    stream = f"chat:catch-up:{connection.id}"
    tx.lock_name(stream)
    for channel in sorted({mirror.channel for mirror in connection_mirrors(tx, connection.id)}):
        queue_look_up(tx, connection.id, channel)
    # A hub that restarts again and again still reads each thread only once at a time.
    queued = {(payload["channel"], payload["root"]) for payload in tx.all(_UNREAD, stream=stream)}
    threads = tx.all(
        _ACTIVE, connection_id=connection.id, since=tx.now - ACTIVE_FOR, limit=MAX_THREADS
    )
    for channel, root in threads:
        if (channel, root) not in queued:
            about = {"channel": channel, "root": root}
            queue_message(tx, connection.org_id, connection.id, stream, "chat.catch_up", about)


async def catch_up(store: Store, platform: Platform, delivery: Delivery) -> Settle | None:
    connection_id = delivery.payload["connection_id"]
    place = Place(delivery.payload["channel"], delivery.payload["root"])
    # Read before the thread is, so that a reply written in between does not pass for deleted.
    comments = await store.read(lambda db: db.all(_COMMENTS, **delivery.payload))
    prefix = f"{connection_id}:{place.channel}:"
    known = {heard_id.removeprefix(prefix): author for heard_id, author in comments}
    try:
        replies = await platform.replies(place, known)
    except Refused:
        # Reading is optional, and the connection's test names the permission it needs.
        return None

    def take_in(tx: Tx) -> None:
        if state := tx.find(ChatState, connection_id):
            switches = [datetime.fromisoformat(moment).timestamp() for moment in state.switched_at]
            for heard in replies:
                was_on = bisect(switches, heard.revision) % 2 == 0
                if was_on or heard.deleted:
                    queue_heard(tx, delivery.org_id, connection_id, heard)

    return take_in


def note_switch(tx: Tx, connection_id: str) -> None:
    """Remembers when chat was off, so that what was written then is not read in later."""
    state = tx.lock(ChatState, connection_id)
    was_on = len(state.switched_at) % 2 == 0
    if was_on != is_chat_on(tx, state.org_id):
        tx.update(state, switched_at=[*state.switched_at, tx.now.isoformat()])
