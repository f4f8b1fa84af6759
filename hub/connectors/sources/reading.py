"""One request's reading: check with the service, judge, then record before answering."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from hub.connectors.base import Item
from hub.connectors.errors import ServiceDown, Throttled
from hub.connectors.sources import documents
from hub.connectors.sources.documents import clean_url, lock_cache, stable_id
from hub.connectors.sources.guarding import Unresponsive
from hub.connectors.sources.judging import Ruling, judge
from hub.connectors.sources.own_files import OwnFile
from hub.connectors.sources.policy import Policy, containers_of
from hub.connectors.sources.reach import Reach, Reacher, lease_reach
from hub.connectors.sources.receipts import record_read
from hub.connectors.sources.service import Sources, sources_of
from hub.connectors.sources.together import each_at_once
from hub.connectors.sources.views import blind_label
from hub.control_plane.access import missing
from hub.control_plane.actors import Worker
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.errors import Conflict, HubError, Invalid, NotFound
from hub.protocol.base import Page
from hub.protocol.sources import AttachmentView, OutlineEntry, ReadKind, SourceDocument
from hub.store.tables.sources import Document, Source
from hub.store.transaction import Tx

T = TypeVar("T")

WAIT_SECONDS = 55
CHECKS_AT_ONCE = 8
MAX_WHOLE_CHARS = 500_000


class Reading:
    def __init__(self, sources: Sources, reach: Reacher) -> None:
        self.sources = sources
        self._reach = reach
        self.whole_chars = MAX_WHOLE_CHARS
        self._deadline = asyncio.get_running_loop().time() + WAIT_SECONDS
        self._errors: dict[str, HubError | None] = {}
        self._items: dict[str, Item] = {}
        self._silent: dict[str | None, ServiceDown] = {}
        self._given: dict[str, tuple[ReadKind, Document, Ruling]] = {}

    async def look(self, query: Callable[[Reach], T]) -> T:
        return await self.sources.store.read(lambda db: query(self._reach(db)))

    async def look_long(self, query: Callable[[Reach], T]) -> T:
        return await self.sources.store.read_long(lambda db: query(self._reach(db)))

    def is_checked(self, document_id: str) -> bool:
        return document_id in self._errors

    async def check(self, document_ids: Sequence[str]) -> None:
        """Asks about each document, and fetches what changed, until this request's time is up."""
        ids = [each for each in dict.fromkeys(document_ids) if not self.is_checked(each)]
        if not ids:
            return
        org_id, work = await self.look(lambda reach: (reach.actor.org_id, self._plan(reach, ids)))

        async def check_one(subject: Document | OwnFile) -> None:
            cache = self.sources.cache
            if isinstance(subject, OwnFile):
                self._errors[subject.id] = await cache.read_own_file(org_id, subject)
                return
            found = self._silent.get(subject.connection_id) or await cache.check(subject)
            if isinstance(found, HubError):
                self._errors[subject.id] = found
                if isinstance(found, Unresponsive | Throttled):
                    self._silent[subject.connection_id] = found
            else:
                self._errors[subject.id], self._items[subject.id] = None, found
                self._errors[subject.id] = await cache.fetch(subject, found)

        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                await each_at_once(work, check_one, CHECKS_AT_ONCE)

    def _plan(self, reach: Reach, ids: list[str]) -> list[Document | OwnFile]:
        rows = {row.id: row for row in reach.db.all(documents.BY_IDS, ids=ids)}
        work: list[Document | OwnFile] = []
        for document_id in ids:
            row = rows.get(document_id)
            self._errors[document_id] = Unresponsive("It could not be checked in time.")
            if row and row.connection_id:
                # A service with no scope for this project is not even asked.
                if reach.policy.scope_ids(row.connection_id):
                    work.append(row)
            elif file := reach.file(document_id):
                if row and documents.is_copy_of(row, file.version, file.name):
                    self._errors[document_id] = None
                else:
                    work.append(file)
        return work

    def rule(self, reach: Reach, document_id: str) -> tuple[Document | None, Ruling]:
        """Only for what `check` was given: nothing is served unasked."""
        document = reach.db.find(Document, document_id)
        if document and document.connection_id is None and document.id not in reach.files:
            document = None
        return document, judge(reach.db, document, reach.policy, self._errors[document_id])

    def note(self, kind: ReadKind, document: Document, ruling: Ruling) -> None:
        self._given[document.id] = kind, document, ruling

    def present(
        self, reach: Reach, document_id: str, source: Source | None, section: int | None = None
    ) -> SourceDocument:
        document, ruling = self.rule(reach, document_id)
        if document and ruling.served:
            return self._serve(reach, document, ruling, source, section)
        if document:
            self.note("document", document, ruling)
        if document and ruling.may_name:
            title, url = document.title, document.url
        elif source and not source.is_collection:
            title, url = blind_label(source)
        else:
            title, url = "A document that is not available", ""
        return notice(document_id, source, title, url, ruling.warnings)

    def _serve(
        self,
        reach: Reach,
        document: Document,
        ruling: Ruling,
        source: Source | None,
        section: int | None,
    ) -> SourceDocument:
        db, warnings, heading = reach.db, list(ruling.warnings), ""
        last = document.sections
        if section is not None:
            part = documents.find_section(db, document, section)
            if part is None:
                raise NotFound(f"This document has {last} sections.", field="section")
            markdown, heading = part.lead + part.body, part.heading
        else:
            if document.characters > self.whole_chars:
                last = documents.last_section_within(db, document, self.whole_chars)
                warnings.append(
                    f"Cut after section {last} of {document.sections}, because it has "
                    f"{document.characters:,} characters. Search it, or read on by section."
                )
            markdown = documents.text_until(db, document, last)
        whole: ReadKind = "attachment" if document.parent_id else "document"
        self.note("section" if section or last < document.sections else whole, document, ruling)
        return SourceDocument(
            id=document.id,
            title=document.title,
            url=document.url,
            version=document.copy_version,
            markdown=markdown,
            sha256=document.sha256,
            fetched_at=document.fetched_at,
            warnings=warnings,
            source_id=source.id if source else None,
            sections=document.sections,
            section=section,
            heading=heading,
            attachments=[AttachmentView(**each) for each in document.attachments],
        )

    async def document(self, document_id: str, section: int | None) -> SourceDocument:
        await self._check_within_reach(document_id)
        found = await self.look(
            lambda reach: self.present(reach, document_id, _holding(reach, document_id), section)
        )
        await self.commit()
        return found

    async def outline(self, document_id: str) -> Page[OutlineEntry]:
        def headings(reach: Reach) -> list[OutlineEntry]:
            document, ruling = self._require_served(reach, document_id)
            self.note("section", document, ruling)
            return [
                OutlineEntry(section=number, heading=heading, characters=characters)
                for number, heading, characters in documents.outline(reach.db, document)
            ]

        await self._check_within_reach(document_id)
        entries = await self.look(headings)
        await self.commit()
        return Page(items=entries)

    async def attachment(
        self, document_id: str, attachment_id: str, section: int | None
    ) -> SourceDocument:
        """An attachment is cached as a document of its own, in the same place as its parent."""
        child_id = stable_id(document_id, "attachment", attachment_id)

        def note_child(tx: Tx) -> Document:
            reach = self._reach(tx)
            lock_cache(tx, checked.connection_id)
            parent, _ = self._require_served(reach, document_id)
            return _note_attachment(tx, parent, attachment_id, child_id, reach.policy)

        def present_child(reach: Reach) -> SourceDocument:
            self._require_served(reach, document_id)
            return self.present(reach, child_id, None, section)

        await self._check_within_reach(document_id)
        checked, _ = await self.look(lambda reach: self._require_served(reach, document_id))
        child = await self.sources.store.write(note_child)
        self._errors[child_id] = self._errors[document_id]
        if parent := self._items.get(document_id):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._deadline):
                    fetch = self.sources.cache.fetch_attachment(child, parent, attachment_id)
                    self._errors[child_id] = await fetch
        found = await self.look(present_child)
        await self.commit()
        return found

    async def commit(self, **details: object) -> None:
        """Writes the receipts and the audit event. Nothing is answered before this."""

        def command(tx: Tx) -> None:
            reach = self._reach(tx)
            reads = [record_read(tx, reach, *given) for given in self._given.values()]
            record(
                tx,
                reach.actor,
                "source.read" if reach.lease else "source.previewed",
                reach.task,
                project_id=reach.project_id,
                lease_id=reach.lease.id if reach.lease else None,
                documents=[
                    {"id": read.document_id, "version": read.version, "outcome": read.outcome}
                    for read in reads
                ],
                **details,
            )

        if self._given or details:
            await self.sources.store.write(command)

    async def _check_within_reach(self, document_id: str) -> None:
        await self.look(lambda reach: _holding(reach, document_id))
        await self.check([document_id])

    def _require_served(self, reach: Reach, document_id: str) -> tuple[Document, Ruling]:
        _holding(reach, document_id)
        document, ruling = self.rule(reach, document_id)
        if document is None or not ruling.served:
            raise Conflict(ruling.warnings[0], code=f"source_{ruling.outcome}")
        return document, ruling


def notice(
    notice_id: str, source: Source | None, title: str, url: str, warnings: list[str]
) -> SourceDocument:
    """Stands where a document would, to say why there is none."""
    return SourceDocument(
        id=notice_id,
        title=title,
        url=clean_url(url),
        version="",
        markdown="",
        sha256="",
        fetched_at=None,
        warnings=warnings,
        source_id=source.id if source else None,
    )


def _holding(reach: Reach, document_id: str) -> Source | None:
    """The source through which a document is reached; a Work File may need none."""
    source = reach.source_holding(document_id)
    if source is None and reach.file(document_id) is None:
        raise missing("document")
    return source


def lease_reading(hub: Hub, worker: Worker, lease_id: str) -> Reading:
    sources = sources_of(hub)
    return Reading(sources, lease_reach(sources, worker, lease_id))


def _note_attachment(
    tx: Tx, parent: Document, attachment_id: str, child_id: str, policy: Policy
) -> Document:
    listed = next((a for a in parent.attachments if a["id"] == attachment_id), None)
    if listed is None:
        raise missing("attachment")
    if not listed["readable"]:
        raise Invalid(
            f"hub lists {listed['name']} but does not read it. It reads only Jira's attachments, "
            "up to their size limit."
        )
    child = tx.find(Document, child_id) or tx.insert(
        Document,
        id=child_id,
        org_id=parent.org_id,
        connection_id=parent.connection_id,
        parent_id=parent.id,
        item_id=attachment_id,
    )
    version = f"{attachment_id}:{listed['size']}"
    containers = containers_of(parent.placement)
    item = Item(attachment_id, version, listed["name"], parent.url, containers, parent.path)
    tx.update(child, placement=parent.placement, allowed_unverified=parent.allowed_unverified)
    documents.note_item(tx, child, item, tx.now, policy)
    return child
