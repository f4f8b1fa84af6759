"""Brings collections up to date in the background.

Any hub process may take a collection that is due, by leasing its row. The cursor is committed
after each page, and only by the holder, so a restart or a second process repeats one page at most.
"""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

import structlog
from sqlalchemy import bindparam, update

from hub.connectors.base import Changes, Item, Listed
from hub.connectors.errors import ConnectorError, CursorExpired, LoginFailed, Throttled
from hub.connectors.sources import collections
from hub.connectors.sources.cache import Cache
from hub.connectors.sources.clients import Clients
from hub.connectors.sources.collections import BATCH, TOPIC
from hub.connectors.sources.documents import lock_cache
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.together import each_at_once
from hub.errors import HubError
from hub.store.background import cancel_all
from hub.store.base import Store
from hub.store.schema import new_id
from hub.store.statements import among, sql
from hub.store.tables.sources import Collection, Document
from hub.store.transaction import Tx

log = structlog.get_logger()
T = TypeVar("T")

LEASE = timedelta(seconds=15)
SWEEP_SECONDS = 3
LISTING_SECONDS = 600
MAX_SYNCS_AT_ONCE = 4
FETCHES_AT_ONCE = 4
MAX_ITEMS = 250_000

_RENEW = sql(
    update(Collection)
    .where(among(Collection.id, "ids"), among(Collection.holder, "holders"))
    .values(due_at=bindparam("until"))
)


class _Superseded(Exception):
    """The collection was removed, restarted or taken over."""


class Syncer:
    def __init__(self, store: Store, clients: Clients, cache: Cache) -> None:
        self._store = store
        self._clients = clients
        self._cache = cache
        self._running: dict[asyncio.Task[None], Collection] = {}
        self._starting = asyncio.Lock()

    async def run(self) -> None:
        """Starts what is due and renews what is running, until cancelled."""
        with self._store.bus.subscribe(TOPIC) as wakes:
            while not self._store.bus.closed:
                await self._start_due()
                await wakes.wait(SWEEP_SECONDS)

    async def stop(self) -> None:
        await cancel_all(*self._running)

    async def flush(self) -> None:
        """Returns once nothing is due or running in this process."""
        while await self._start_due():
            await asyncio.wait(self._running)

    async def _start_due(self) -> bool:
        """Says whether anything is running now."""
        async with self._starting:
            await self._lease_due()
        return bool(self._running)

    async def _lease_due(self) -> None:
        held = list(self._running.values())
        if not held and not await self._store.read(collections.any_due):
            return

        def lease(tx: Tx) -> list[Collection]:
            until = tx.now + LEASE
            ids, holders = [each.id for each in held], [each.holder for each in held]
            tx.run(_RENEW, ids=ids, holders=holders, until=until)
            due = collections.lock_due(tx, max(MAX_SYNCS_AT_ONCE - len(held), 0))
            for collection in due:
                tx.update(collection, holder=new_id(), due_at=until)
                collections.begin_sync(tx, collection)
            return due

        leased = await self._store.write(lease)
        for collection in leased:
            task = asyncio.create_task(self._sync(collection))
            self._running[task] = collection
            task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        if not task.cancelled() and task.exception():
            # The lease runs out, and the collection is taken up again.
            log.error("sync_failed", exc_info=task.exception())
        self._store.bus.deliver(TOPIC, {})

    async def _sync(self, collection: Collection) -> None:
        try:
            try:
                await self._list_all(collection)
                await self._finish(collection)
            except HubError as error:
                await self._holding(collection, partial(collections.fail_sync, error=error))
        except _Superseded:
            pass

    async def _list_all(self, collection: Collection) -> None:
        cursor, more = collection.cursor, True
        cursors = {cursor}
        while more:
            asked_at = self._store.clock()
            page = await self._list_page(collection, cursor)
            for start in range(0, len(page.items), BATCH):
                await self._take(collection, page.items[start : start + BATCH], asked_at)
            for start in range(0, len(page.removed), BATCH):
                remove = partial(collections.remove_items, ids=page.removed[start : start + BATCH])
                await self._refresh(await self._holding(collection, remove))
            if page.more and page.cursor in cursors:
                raise CursorExpired("The service's listing went round in a circle.")
            cursor, more = page.cursor, page.more
            cursors.add(cursor)
            if not more:
                # Before the last cursor is saved, so that a restart can't skip it.
                await self._sweep(collection)
            await self._holding(collection, partial(collections.advance, page=page))

    async def _list_page(self, collection: Collection, cursor: str | None) -> Changes:
        connection_id = collection.connection_id
        policy = await self._store.read(lambda db: Policy.of_connection(db, connection_id))
        if not policy.covers(connection_id, collection.containers):
            raise ConnectorError("No enabled scope holds it any more, so it is not synced.")
        async with self._clients.use(connection_id) as connector:
            listing = connector.changes(collection.ref, cursor, policy.scope_ids(connection_id))
            return await guarded(listing, LISTING_SECONDS)

    async def _take(
        self, collection: Collection, items: Sequence[Item | Listed], asked_at: datetime
    ) -> None:
        def add(tx: Tx, row: Collection) -> list[tuple[Document, Item | None]]:
            if row.listed >= MAX_ITEMS:
                raise ConnectorError(
                    f"It holds more than {MAX_ITEMS:,} items, and the rest are not synced. "
                    "Attach a smaller part of it."
                )
            return collections.add_items(tx, row, items, asked_at)

        await self._update(await self._holding(collection, add))

    async def _sweep(self, collection: Collection) -> None:
        while (kept := await self._holding(collection, collections.remove_unlisted)) is not None:
            await self._refresh(kept)

    async def _finish(self, collection: Collection) -> None:
        after = ""
        while again := await self._holding(collection, partial(collections.to_retry, after=after)):
            await self._refresh(again)
            after = again[-1].id
        await self._holding(collection, collections.finish_sync)

    async def _refresh(self, stale: list[Document]) -> None:
        await self._update([(document, None) for document in stale])

    async def _update(self, work: list[tuple[Document, Item | None]]) -> None:
        """One bad document fails alone. A pause or a dead login would fail all, so it stops."""

        async def update(pair: tuple[Document, Item | None]) -> None:
            document, item = pair
            error = await (
                self._cache.fetch(document, item) if item else self._cache.refresh(document)
            )
            if isinstance(error, Throttled | LoginFailed):
                raise error

        await each_at_once(work, update, FETCHES_AT_ONCE)

    async def _holding(self, collection: Collection, change: Callable[[Tx, Collection], T]) -> T:
        def command(tx: Tx) -> T:
            lock_cache(tx, collection.connection_id)
            row = tx.find_locked(Collection, collection.id)
            if row is None or row.holder != collection.holder:
                raise _Superseded
            return change(tx, row)

        return await self._store.write(command)
