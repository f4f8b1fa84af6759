"""Opens the configured store, and brings its schema up to date first."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from hub.errors import Unavailable
from hub.settings import Settings
from hub.store.base import Store
from hub.store.bus import Bus
from hub.store.clock import Clock, system_clock
from hub.store.direct import SQLITE_FILE, changing, schema_on_postgresql, snapshot
from hub.store.migrations import known_schemas, upgrade
from hub.store.sqlite import SqliteStore

# A hub that has just stopped leaves its sessions behind for a moment.
_LOOKS, _BETWEEN_LOOKS_SECONDS = 4, 0.25


@asynccontextmanager
async def open_store(settings: Settings, bus: Bus, clock: Clock) -> AsyncIterator[Store]:
    with ExitStack() as stack:
        _take_folder(settings, stack)
        if not settings.database_url or await schema_on_postgresql(settings) != known_schemas()[-1]:
            async with changing(settings) as run:
                await run(upgrade)
        async with _connected(settings, bus, clock) as store:
            yield store


@asynccontextmanager
async def open_beside(settings: Settings) -> AsyncIterator[Store]:
    """For reading a store of the current schema, on which a hub may be serving."""
    async with _connected(settings, Bus(), system_clock) as store:
        yield store


@asynccontextmanager
async def alone(settings: Settings) -> AsyncIterator[None]:
    """Refuses while a hub is using the store."""
    with ExitStack() as stack:
        _take_folder(settings, stack)
        if settings.database_url:
            await _require_no_hub_connected(settings)
        yield


def _take_folder(settings: Settings, stack: ExitStack) -> None:
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.database_url:
        return
    try:
        stack.enter_context(FileLock(settings.data / "hub.lock", blocking=False))
    except Timeout:
        raise Unavailable(
            f"Another hub is using {settings.data}. Stop it first, or choose another --data folder."
        ) from None


async def _require_no_hub_connected(settings: Settings) -> None:
    from hub.store.postgres import APPLICATION_NAME

    def any_hub(connection: Connection) -> object:
        return connection.exec_driver_sql(
            "SELECT count(*) FROM pg_stat_activity "
            f"WHERE datname = current_database() AND application_name = '{APPLICATION_NAME}'"
        ).scalar()

    for _ in range(_LOOKS):
        async with snapshot(settings) as run:
            if not await run(any_hub):
                return
        await asyncio.sleep(_BETWEEN_LOOKS_SECONDS)
    raise Unavailable("Another hub is using that database. Stop every hub process first.")


@asynccontextmanager
async def _connected(settings: Settings, bus: Bus, clock: Clock) -> AsyncIterator[Store]:
    store: Store
    if settings.database_url:
        from hub.store.postgres import PostgresStore

        url = settings.database_url.get_secret_value()
        store = await PostgresStore.connect(url, settings.database_connections, bus, clock)
    else:
        store = SqliteStore(settings.data / SQLITE_FILE, bus, clock)
    try:
        yield store
    finally:
        await store.close()
