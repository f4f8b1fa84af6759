"""Looking up whether outsiders can now read a channel, and holding its messages meanwhile."""

from sqlalchemy import bindparam, func, select

from hub.chat.deliveries import queue_message
from hub.chat.mirrors import channel_mirrors, follow_channel
from hub.chat.platform import ChannelChanged, Platform, Refused, Wait
from hub.store.base import Store
from hub.store.outbox import Delivery, Settle
from hub.store.statements import sql
from hub.store.tables.system import OutboxMessage
from hub.store.transaction import Db, Tx

WAIT_SECONDS = 2

_UNANSWERED = sql(
    select(func.count()).where(
        OutboxMessage.stream == bindparam("stream"), OutboxMessage.closed_at.is_(None)
    )
)


class Audiences:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._started_at = store.clock()
        self._seen: set[tuple[str, str]] = set()

    async def require_known(self, connection_id: str, channel: str) -> None:
        """Raises `Wait` until the channel's mirrors say who can read it."""
        # The outbox starts before any listener does, so it can't count on one having asked.
        if (connection_id, channel) not in self._seen:
            await self._store.write(lambda tx: self._after_downtime(tx, connection_id, channel))
            self._seen.add((connection_id, channel))
        if await self._store.read(lambda db: _unanswered(db, connection_id, channel)):
            raise Wait(WAIT_SECONDS, "hub is checking who can read the channel.")

    def _after_downtime(self, tx: Tx, connection_id: str, channel: str) -> None:
        mirrors = channel_mirrors(tx, connection_id, channel)
        if any(mirror.created_at < self._started_at for mirror in mirrors):
            queue_look_up(tx, connection_id, channel)


def queue_look_up(tx: Tx, connection_id: str, channel: str) -> None:
    unshared = [
        one for one in channel_mirrors(tx, connection_id, channel) if not one.channel_external
    ]
    stream = _stream(connection_id, channel)
    tx.lock_name(f"outbox:{stream}")
    # The first may have been answered before the channel was shared. The second has not begun.
    if unshared and _unanswered(tx, connection_id, channel) < 2:
        about = {"channel": channel}
        queue_message(tx, unshared[0].org_id, connection_id, stream, "chat.audience", about)


async def look_up(platform: Platform, delivery: Delivery) -> Settle | None:
    connection_id, channel = delivery.payload["connection_id"], delivery.payload["channel"]
    try:
        external = (await platform.channel(channel)).external
    except Refused:
        # Whatever hides the channel refuses its posts too, and is reported there.
        return None
    change = ChannelChanged(channel, now_external=external)
    return lambda tx: follow_channel(tx, connection_id, change)


def _stream(connection_id: str, channel: str) -> str:
    return f"chat:audience:{connection_id}:{channel}"


def _unanswered(db: Db, connection_id: str, channel: str) -> int:
    return db.one(_UNANSWERED, stream=_stream(connection_id, channel))
