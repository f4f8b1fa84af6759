"""What an agent is handed with its task: each source's documents, or an overview of a large one."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta

from hub.connectors.sources import collections
from hub.connectors.sources.census import Census, searchable_ids
from hub.connectors.sources.documents import lock_cache
from hub.connectors.sources.policy import REFUSALS
from hub.connectors.sources.reach import Reach
from hub.connectors.sources.reading import Reading, notice
from hub.connectors.sources.views import blind_label
from hub.protocol.base import Page, PageQuery
from hub.protocol.sources import DocumentList, DocumentSummary, SourceDocument
from hub.protocol.wording import plural
from hub.safety.escaping import escape_inline
from hub.store.tables.sources import Collection, Source
from hub.store.transaction import Tx

# A collection within these limits is handed over whole.
INLINE_DOCUMENTS = 100
INLINE_CHARS = 200_000
INLINE_FILES = 20
FIRST_SYNC_WAIT = timedelta(seconds=20)
# Sorts after every source's id, so a task's attached files come last.
_ATTACHED = "z"


@dataclass(frozen=True)
class _Entry:
    key: str
    source: Source | None
    document_id: str | None = None
    overview: SourceDocument | None = None


async def read_bundle(reading: Reading, query: PageQuery) -> Page[SourceDocument]:
    def upcoming(reach: Reach) -> list[_Entry]:
        return [entry for entry in _entries(reach) if entry.key > query.cursor]

    await catch_up(reading)
    entries = await reading.look_long(upcoming) if await reading.look(_has_any) else []
    if not entries:
        return Page(items=[])
    page = entries[: query.limit]
    await reading.check([entry.document_id for entry in page if entry.document_id])

    def present(reach: Reach) -> list[SourceDocument]:
        attached = {source.id for source in reach.sources}
        return [
            entry.overview or reading.present(reach, entry.document_id or "", entry.source)
            for entry in page
            if entry.source is None or entry.source.id in attached
        ]

    items = await reading.look_long(present)
    overviews = [entry.overview.id for entry in page if entry.overview]
    await reading.commit(**({"overviews": overviews} if overviews else {}))
    return Page(items=items, next=page[-1].key if len(entries) > query.limit else None)


async def catch_up(reading: Reading) -> None:
    """Wakes collections that were resting, and gives a first sync a moment to finish."""

    def synced(reach: Reach) -> list[Collection]:
        ids = [source.collection_id for source in reach.sources if source.collection_id]
        return [reach.db.get(Collection, each) for each in ids]

    def wake(tx: Tx) -> None:
        for collection in sorted(resting, key=lambda each: each.connection_id):
            lock_cache(tx, collection.connection_id)
            collections.request_sync(tx, collection)

    def just_begun(collection: Collection) -> bool:
        young = store.clock() - collection.created_at < FIRST_SYNC_WAIT
        return young and not (collection.synced_at or collection.error)

    store = reading.sources.store
    found = await reading.look(synced)
    long_ago = store.clock() - collections.INTERVAL
    resting = [c for c in found if not c.due_at and (not c.synced_at or c.synced_at < long_ago)]
    if resting:
        await store.write(wake)
    topics = [f"{collections.TOPIC}:{collection.id}" for collection in found]
    with store.bus.subscribe(*topics) as endings:
        while not store.bus.closed and any(map(just_begun, found)):
            await endings.wait(0.5)
            found = await reading.look(synced)


async def list_documents(reading: Reading, source_id: str, query: PageQuery) -> DocumentList:
    """One page of a source's documents, each checked as it would be for reading."""

    def candidates(reach: Reach) -> list[str]:
        return [
            each
            for each in sorted(document_ids(reach, reach.source(source_id)))
            if each > query.cursor
        ]

    def summaries(reach: Reach) -> DocumentList:
        items = []
        for document, ruling in (reading.rule(reach, each) for each in page):
            if document and ruling.served:
                summary = DocumentSummary.model_validate(document)
                items.append(summary.model_copy(update={"version": document.copy_version}))
        warnings = source_warnings(reach, reach.source(source_id))
        if len(items) < len(page):
            warnings.append(f"Left out {len(page) - len(items)} that can't be served now.")
        more = len(ids) > query.limit
        return DocumentList(items=items, next=page[-1] if more else None, warnings=warnings)

    ids = await reading.look_long(candidates)
    page = ids[: query.limit]
    await reading.check(page)
    listed = await reading.look_long(summaries)
    await reading.commit(listed=source_id)
    return listed


def document_ids(reach: Reach, source: Source) -> list[str]:
    """Of a collection, those that could be served when last seen."""
    if source.collection_id:
        collection = reach.db.get(Collection, source.collection_id)
        if not reach.policy.covers(collection.connection_id, collection.containers):
            return []
        return searchable_ids(reach.db, collection, reach.policy)
    if source.document_id:
        return [source.document_id]
    return [file.id for file in reach.files_of(source)]


def source_warnings(reach: Reach, source: Source) -> list[str]:
    if not source.collection_id:
        return []
    collection = reach.db.get(Collection, source.collection_id)
    if not reach.policy.covers(collection.connection_id, collection.containers):
        return [f"Withheld one source. {REFUSALS['out_of_scope']}"]
    warnings = Census(reach.db, collection, reach.policy).warnings
    return [f"{collection.title}: {warning}" for warning in warnings]


def _has_any(reach: Reach) -> bool:
    return bool(reach.sources or reach.attached_files())


def _entries(reach: Reach) -> list[_Entry]:
    entries: list[_Entry] = []
    given: set[str] = set()

    def add(source: Source | None, ids: list[str]) -> None:
        prefix = source.id if source else _ATTACHED
        entries.extend(_Entry(f"{prefix}:{each}", source, each) for each in sorted({*ids} - given))
        given.update(ids)

    for source in reach.sources:
        ids, overview = _expand(reach, source)
        if overview:
            entries.append(_Entry(source.id, source, overview=overview))
        add(source, ids)
    add(None, [file.id for file in reach.attached_files()])
    return entries


def _expand(reach: Reach, source: Source) -> tuple[list[str], SourceDocument | None]:
    """The documents to hand over, and an overview if there is more to say than they do."""
    if source.collection_id:
        collection = reach.db.get(Collection, source.collection_id)
        if not reach.policy.covers(collection.connection_id, collection.containers):
            return [], notice(
                source.id, source, *blind_label(source), source_warnings(reach, source)
            )
        census = Census(reach.db, collection, reach.policy)
        count, warnings = census.documents, census.warnings
        small = count <= INLINE_DOCUMENTS and census.characters <= INLINE_CHARS
        ids = document_ids(reach, source) if small else []
    else:
        ids, warnings = document_ids(reach, source), []
        if not source.is_collection:
            deleted = ["This document is not available. The file was deleted."]
            return ids, None if ids else notice(source.id, source, *blind_label(source), deleted)
        count, small = len(ids), len(ids) <= INLINE_FILES
    if small and ids and not warnings:
        return ids, None
    text = f"{escape_inline(source.title)} holds {plural(count, 'document')} for you."
    if not small:
        text += f" Search or list them (source id {source.id}), and read what you need by section."
        warnings = [*warnings, f"Its {count:,} documents are too much to include here."]
    overview = notice(source.id, source, source.title, source.url, warnings)
    overview.markdown, overview.sha256 = text, hashlib.sha256(text.encode()).hexdigest()
    overview.fetched_at = collection.synced_at if source.collection_id else reach.db.now
    return ids if small else [], overview
