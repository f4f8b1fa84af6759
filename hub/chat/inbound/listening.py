"""Keeping one listener running for each chat connection."""

import asyncio

import structlog
from sqlalchemy import select

from hub.chat.inbound.catch_up import queue_catch_up
from hub.chat.inbound.intake import sink_for
from hub.chat.platforms import LABELS, Platforms
from hub.control_plane.hub import Hub
from hub.store.background import cancel_all
from hub.store.statements import sql
from hub.store.tables.system import Connection

log = structlog.get_logger()

CONNECTIONS_TOPIC = "chat:connections"
SWEEP_SECONDS = 30

_CHAT_CONNECTIONS = sql(select(Connection).where(Connection.kind.in_(list(LABELS))))


async def keep_listening(hub: Hub, platforms: Platforms) -> None:
    listeners: dict[tuple[str, int], asyncio.Task[bool]] = {}
    try:
        with hub.bus.subscribe(CONNECTIONS_TOPIC) as changes:
            while not hub.bus.closed:
                connections = await hub.store.read(lambda db: db.all(_CHAT_CONNECTIONS))
                wanted = {(one.id, one.version): one for one in connections}
                for key, listener in list(listeners.items()):
                    if key not in wanted or (listener.done() and not listener.result()):
                        listeners.pop(key).cancel()
                for key in wanted.keys() - listeners.keys():
                    listeners[key] = asyncio.create_task(_listen(hub, platforms, wanted[key]))
                await changes.wait(SWEEP_SECONDS)
    finally:
        await cancel_all(*listeners.values())


async def _listen(hub: Hub, platforms: Platforms, connection: Connection) -> bool:
    """Returns True if the service needs no socket, and False if listening failed."""

    async def catch_up() -> None:
        await hub.store.write(lambda tx: queue_catch_up(tx, connection))

    try:
        # Built now, so that the first event doesn't wait for it.
        platform = await platforms.find(connection.id)
        if platform and connection.facts.get("socket_mode"):
            await platform.listen(sink_for(hub.store, connection.id), catch_up)
        elif platform:
            await catch_up()
    except Exception:
        log.exception("chat_listener_failed", connection_id=connection.id)
        return False
    return True
