"""Keeps hub's copies true to their services.

Every read asks the service about the item first; only the body is cached, by version. What the
service answered goes into the document's row, and readers judge from that row alone.
"""

import asyncio
import hashlib
import tempfile
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import structlog

from hub.connectors.base import MAX_DOWNLOAD_BYTES, Connector, Download, Item, Render
from hub.connectors.convert.pool import converter
from hub.connectors.errors import ConnectorError, Gone, LoginFailed, ServiceDown
from hub.connectors.sources import documents
from hub.connectors.sources.clients import Clients
from hub.connectors.sources.documents import clean_line
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.health import add_history, note_health
from hub.connectors.sources.own_files import OwnFile
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.preparing import Prepared, prepare_file, prepare_rendering
from hub.errors import HubError, Unavailable
from hub.store.background import cancel_all
from hub.store.base import Store
from hub.store.tables.sources import Document
from hub.store.transaction import Tx

log = structlog.get_logger()
T = TypeVar("T")

# A reader with a copy to fall back on doesn't sit through every retry of a service that hangs.
CHECK_SECONDS = 12
FETCH_SECONDS = 900


@dataclass(frozen=True)
class Copy:
    prepared: Prepared
    version: str | None = None
    warnings: list[str] = field(default_factory=list)
    attachments: list[dict[str, Any]] = field(default_factory=list)


class Cache:
    def __init__(self, store: Store, clients: Clients) -> None:
        self._store = store
        self._clients = clients
        self._running: dict[tuple[str, ...], asyncio.Task[Any]] = {}

    async def close(self) -> None:
        await cancel_all(*self._running.values())

    async def refresh(self, document: Document) -> HubError | None:
        """Checks an item and fetches it if it changed. Returns what went wrong, once recorded."""
        found = await self.check(document)
        return found if isinstance(found, HubError) else await self.fetch(document, found)

    async def check(self, document: Document) -> Item | HubError:
        """Asks the service, and brings `document` up to date with the answer."""
        connection_id = document.connection_id
        assert connection_id
        policy = await self._store.read(lambda db: Policy.of_connection(db, connection_id))
        asked_at = self._store.clock()
        try:
            async with self._clients.use(connection_id) as connector:
                scope_ids, cached = policy.scope_ids(connection_id), documents.as_item(document)
                seconds = CHECK_SECONDS if cached else 5 * CHECK_SECONDS
                asking = connector.inspect(document.item_id, scope_ids, cached)
                item = await guarded(asking, seconds)
        except HubError as error:
            await self._fail(document, error, asked_at, spoils_copy=isinstance(error, Gone))
            return error

        def note(tx: Tx, row: Document) -> str | None:
            note_health(tx, connection_id, None)
            current = Policy.of_connection(tx, connection_id)
            documents.note_item(tx, row, item, asked_at, current)
            return None if current.verdict_on(row) == "served" else documents.release_copy(tx, row)

        await self.drop_sections(document.id, await self._change(document, note))
        return item

    async def fetch(self, document: Document, item: Item) -> HubError | None:
        """Gets the body of an item just noted, if some project may be served it and it is new."""
        return await self._fetch(document, lambda connector: connector.fetch(item))

    async def fetch_attachment(
        self, document: Document, parent: Item, attachment_id: str
    ) -> HubError | None:
        return await self._fetch(
            document, lambda connector: connector.fetch_attachment(parent, attachment_id)
        )

    async def read_own_file(self, org_id: str, file: OwnFile) -> HubError | None:
        def note(tx: Tx) -> tuple[Document, bool]:
            documents.lock_cache(tx, None)
            row = tx.find(Document, file.id) or tx.insert(
                Document, id=file.id, org_id=org_id, item_id=file.id
            )
            item = Item(file.id, file.version, file.name, file.url, {}, file.folder)
            documents.note_item(tx, row, item, tx.now, Policy([]))
            return row, documents.needs_fetch(row, Policy([]), tx.now)

        async def convert() -> Copy:
            async with file.on_disk() as path:
                return Copy(await converter.run(prepare_file, path, file.name, file.name))

        document, needed = await self._store.write(note)
        return await self._make_copy(document, convert) if needed else None

    async def drop_sections(self, document_id: str, copy_key: str | None) -> None:
        left = None
        while copy_key and left != 0:
            left = await self._store.write(
                partial(
                    documents.drop_some_sections,
                    document_id=document_id,
                    copy_key=copy_key,
                    left=left,
                )
            )

    async def _fetch(
        self, document: Document, get: Callable[[Connector], Awaitable[Render | Download]]
    ) -> HubError | None:
        connection_id = document.connection_id
        assert connection_id
        if documents.is_current(document) or not await self._store.read(
            lambda db: documents.needs_fetch(
                document, Policy.of_connection(db, connection_id), db.now
            )
        ):
            return None

        async def download() -> Copy:
            async with self._clients.use(connection_id) as connector:
                return await _prepare(await get(connector), document.title)

        return await self._make_copy(document, download)

    async def _make_copy(
        self, document: Document, make: Callable[[], Awaitable[Copy]]
    ) -> HubError | None:
        """Readers of one version share one download, which goes on if they stop waiting."""
        version = document.version

        async def make_and_keep() -> HubError | None:
            try:
                copy = await guarded(make(), FETCH_SECONDS)
            except HubError as error:
                passing = isinstance(error, ServiceDown | LoginFailed | Unavailable)
                now = self._store.clock()
                await self._fail(document, error, now, spoils_copy=not passing, version=version)
                return error
            await self._keep(document, version, copy)
            return None

        return await asyncio.shield(self.once(("fetch", document.id, version), make_and_keep))

    async def _keep(self, document: Document, version: str, copy: Copy) -> None:
        prepared = copy.prepared
        # The title is indexed with each section, so a new title is a new copy.
        copy_key = hashlib.sha256(f"{document.title}\0{prepared.sha256}".encode()).hexdigest()[:16]
        unused: str | None = None

        def store_some(tx: Tx, row: Document) -> bool:
            nonlocal unused
            if row.version != version or row.state in ("gone", "withheld"):
                unused = copy_key
                return True
            if not documents.add_some_sections(tx, row, copy_key, prepared.sections):
                return False
            unused = row.copy_key
            tx.update(
                row,
                state="seen",
                problem=None,
                retry_at=None,
                version=copy.version or version,
                copy_version=copy.version or version,
                copy_key=copy_key,
                sha256=prepared.sha256,
                characters=sum(len(section.body) for section in prepared.sections),
                sections=len(prepared.sections),
                fetched_at=tx.now,
                warnings=list(dict.fromkeys([*copy.warnings, *prepared.warnings])),
                attachments=copy.attachments,
            )
            return True

        while await self._change(document, store_some) is False:
            pass
        await self.drop_sections(document.id, unused)

    async def _fail(
        self,
        document: Document,
        error: HubError,
        asked_at: datetime,
        *,
        spoils_copy: bool,
        version: str | None = None,
    ) -> None:
        """A failure to fetch one `version` is not held against a later one."""

        def note(tx: Tx, row: Document) -> str | None:
            if version not in (None, row.version):
                return None
            before = row.state
            documents.note_failure(tx, row, error, asked_at)
            if row.connection_id:
                note_health(tx, row.connection_id, error)
                if row.title and row.state != before and row.state in ("gone", "failed"):
                    detail = f"{row.title}: {error.detail}"
                    add_history(tx, row.connection_id, "document", detail, ok=False)
            return documents.release_copy(tx, row) if spoils_copy else None

        await self.drop_sections(document.id, await self._change(document, note))

    async def _change(self, document: Document, change: Callable[[Tx, Document], T]) -> T | None:
        """Applies `change` to the row as it is now, if it still exists, and updates `document`."""

        def command(tx: Tx) -> tuple[Document, T] | None:
            documents.lock_cache(tx, document.connection_id)
            row = tx.find(Document, document.id)
            return None if row is None else (row, change(tx, row))

        changed = await self._store.write(command)
        if changed is None:
            document.state, document.copy_key = "gone", None
            return None
        row, result = changed
        for name in Document.__table__.columns.keys():  # noqa: SIM118
            setattr(document, name, getattr(row, name))
        return result

    def once(
        self, key: tuple[str, ...], work: Callable[[], Coroutine[Any, Any, T]]
    ) -> asyncio.Task[T]:
        """Starts `work` unless it is running. If a restart loses it, the next read redoes it."""

        def finished(task: asyncio.Task[T]) -> None:
            del self._running[key]
            if not task.cancelled() and task.exception():
                log.error("source_refresh_failed", exc_info=task.exception())

        if key not in self._running:
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(finished)
        return self._running[key]


async def _prepare(body: Render | Download, title: str) -> Copy:
    warnings = [clean_line(warning) for warning in body.warnings]
    if isinstance(body, Render):
        attachments = [
            asdict(each)
            | {"name": clean_line(each.name), "media_type": clean_line(each.media_type)}
            for each in body.attachments
        ]
        prepared = await converter.run(prepare_rendering, body.to_markdown, title)
        return Copy(prepared, body.version, warnings, attachments)
    with tempfile.NamedTemporaryFile(prefix="hub-source-") as file:
        async with aclosing(body.chunks) as chunks:
            _check_size(body.size or 0)
            async for chunk in chunks:
                _check_size(file.tell() + len(chunk))
                await asyncio.to_thread(file.write, chunk)
        file.flush()
        prepared = await converter.run(prepare_file, Path(file.name), body.name, title)
    return Copy(prepared, warnings=warnings)


def _check_size(size: int) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise ConnectorError(
            f"This file is larger than the limit of {MAX_DOWNLOAD_BYTES // 2**20} MB. "
            "Split it into smaller files."
        )
