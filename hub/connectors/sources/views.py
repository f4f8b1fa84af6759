"""A source as people see it listed: its name, its state and how much it serves."""

from typing import NamedTuple

from hub.connectors.sources.census import Census, sync_view
from hub.connectors.sources.judging import judge
from hub.connectors.sources.policy import REFUSALS, Policy
from hub.connectors.sources.service import Sources
from hub.protocol.sources import (
    SourceState,
    SourceView,
    SyncView,
)
from hub.store.tables.sources import Collection, Document, Source
from hub.store.transaction import Db


def blind_label(source: Source, *, in_project: bool = True) -> tuple[str, str]:
    """A title and link that say no more than whoever attached the source told this audience."""
    if source.holder_kind == "agent" and in_project:
        return "A source of the agent", ""
    return source.address, source.address if source.address.startswith("http") else ""


class _Standing(NamedTuple):
    state: SourceState
    documents: int
    warnings: list[str]
    label: tuple[str, str] | None
    """Its title and link, if those may be shown."""
    sync: SyncView | None = None


def source_view(db: Db, sources: Sources, source: Source, project_id: str | None) -> SourceView:
    """As last seen: this asks no service."""
    if project_id:
        policy = Policy.of_project(db, source.org_id, project_id)
    else:
        policy = Policy.of_connection(db, source.connection_id or "")
    if source.collection_id:
        standing = _of_collection(db, source, db.get(Collection, source.collection_id), policy)
    elif source.document_id:
        standing = _of_document(db, db.get(Document, source.document_id), policy)
    else:
        standing = _of_own_files(db, sources, source)
    title, url = standing.label or blind_label(source, in_project=project_id is not None)
    return SourceView(
        id=source.id,
        holder_kind=source.holder_kind,
        holder_id=source.holder_id,
        kind=source.kind,
        connection_id=source.connection_id,
        title=title,
        url=url,
        collection=source.is_collection,
        state=standing.state,
        documents=standing.documents,
        warnings=standing.warnings,
        sync=standing.sync,
        created_at=source.created_at,
    )


def _of_collection(db: Db, source: Source, collection: Collection, policy: Policy) -> _Standing:
    if not policy.covers(collection.connection_id, collection.containers):
        return _Standing("withheld", 0, [REFUSALS["out_of_scope"]], None)
    census, sync = Census(db, collection, policy), sync_view(collection)
    if collection.containers is None:  # A query's listing counts withheld matches too.
        sync.listed, sync.total = census.documents, None
    is_syncing = collection.holder or collection.synced_at is None
    state: SourceState = "failed" if collection.error else "syncing" if is_syncing else "ready"
    return _Standing(state, census.documents, census.warnings, (source.title, source.url), sync)


def _of_document(db: Db, document: Document, policy: Policy) -> _Standing:
    ruling = judge(db, document, policy, None)
    state: SourceState = "ready"
    if ruling.outcome == "withheld":
        state = "withheld"
    elif not ruling.served:
        state = "failed" if document.problem else "pending"
    label = (document.title, document.url) if ruling.may_name else None
    return _Standing(state, int(ruling.served), ruling.warnings, label)


def _of_own_files(db: Db, sources: Sources, source: Source) -> _Standing:
    files = sources.own_files.under(db, source.org_id, source.ref) if sources.own_files else []
    if files or source.is_collection:
        return _Standing("ready", len(files), [], (source.title, source.url))
    return _Standing("failed", 0, ["The file was deleted."], (source.title, source.url))
