"""Who read what: a task's receipts, and the read audit."""

import asyncio
import json
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Literal

from sqlalchemy import ColumnElement, SQLColumnExpression, bindparam, case, func, or_, select

from hub.connectors.sources import documents
from hub.connectors.sources.judging import Ruling
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.reach import Reach
from hub.connectors.sources.service import Sources
from hub.connectors.sources.together import each_at_once
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.events import board_topic
from hub.control_plane.paging import Listing
from hub.protocol.base import Page, PageQuery
from hub.protocol.sources import (
    ReadFilter,
    ReadKind,
    ReadView,
    Receipt,
)
from hub.store.statements import sql, text_param
from hub.store.tables.sources import Document, EnabledScope, SourceRead
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

RECHECK_SECONDS = 15
RECHECKS_AT_ONCE = 4

_SAME = (SourceRead.lease_id, SourceRead.document_id, SourceRead.version, SourceRead.sha256)
_FIRSTS = (
    select(
        func.min(SourceRead.id).label("id"),
        func.count(case((SourceRead.kind.in_(["document", "attachment"]), SourceRead.id))).label(
            "whole"
        ),
    )
    .where(SourceRead.task_id == bindparam("task_id"), SourceRead.sha256 != "")
    .group_by(*_SAME)
    .subquery()
)
_RECEIPTS: Listing[tuple[SourceRead, int]] = Listing(
    select(SourceRead, _FIRSTS.c.whole).join(_FIRSTS, _FIRSTS.c.id == SourceRead.id),
    SourceRead.id,
    newest_first=True,
)
_GIVEN = sql(
    select(Document)
    .where(
        Document.id.in_(
            select(SourceRead.document_id).where(
                SourceRead.task_id == bindparam("task_id"), SourceRead.sha256 != ""
            )
        ),
        Document.connection_id.is_not(None),
        Document.parent_id.is_(None),
        Document.checked_at <= bindparam("before"),
    )
    .order_by(Document.checked_at)
    .limit(200)
)


def _holds(text: SQLColumnExpression[str], name: str) -> ColumnElement[bool]:
    """Unlike LIKE, this needs no escaping."""
    return func.replace(text, text_param(name), "") != text


_FILTERS: dict[str, ColumnElement[bool]] = {
    "connection_id": SourceRead.connection_id == bindparam("connection_id"),
    "task_id": SourceRead.task_id == bindparam("task_id"),
    "scope_id": _holds(SourceRead.placement, "scope_id"),
    "path": _holds("/" + func.lower(SourceRead.path) + "/", "path"),
    "item": or_(
        func.lower(SourceRead.item_id) == text_param("item"),
        func.lower(SourceRead.url) == text_param("item"),
        _holds(func.lower(SourceRead.title), "item"),
    ),
}


async def recheck_given(
    sources: Sources, actor: Actor, task_id: str, unless_within: float = 0
) -> None:
    """Asks the services about what the task's agents were given, to tell what has changed."""

    def due(db: Db) -> tuple[Task, list[Document]]:
        task = access.visible_task(db, actor, task_id)
        before = db.now - timedelta(seconds=unless_within)
        return task, db.all(_GIVEN, task_id=task.id, before=before)

    def standing() -> list[tuple[str, ...]]:
        return [(each.version, each.state, each.placement) for each in given]

    task, given = await sources.store.read(due)
    before = standing()
    with suppress(TimeoutError):
        async with asyncio.timeout(RECHECK_SECONDS):
            await each_at_once(given, sources.cache.refresh, RECHECKS_AT_ONCE)
    if standing() != before:
        changed = {"project_id": task.project_id, "task_id": task.id}
        sources.store.bus.publish(board_topic(task.org_id), changed)


def list_receipts(
    db: Db, sources: Sources, actor: Actor, task_id: str, query: PageQuery
) -> Page[Receipt]:
    """Newest first, compared with each document as last seen."""
    task = access.visible_task(db, actor, task_id)
    rows, cursor = _RECEIPTS.rows(db, query, task_id=task.id)
    return Page(items=_receipts(db, sources, task, rows) if rows else [], next=cursor)


def _receipts(
    db: Db, sources: Sources, task: Task, rows: list[tuple[SourceRead, int]]
) -> list[Receipt]:
    policy = Policy.of_project(db, task.org_id, task.project_id)
    ids = [read.document_id for read, _ in rows]
    current = {document.id: document for document in db.all(documents.BY_IDS, ids=ids)}
    receipts = []
    for read, whole in rows:
        document = current.get(read.document_id)
        version = None
        if read.connection_id is None and sources.own_files:
            files = sources.own_files.under(db, task.org_id, read.document_id)
            version = files[0].version if files else None
        elif document and document.state != "gone" and policy.verdict_on(document) == "served":
            version = document.version
        since: Literal["unchanged", "changed", "unavailable"] = "changed"
        if version is None:
            since = "unavailable"
        elif version == read.version or (
            document and (document.copy_version, document.sha256) == (version, read.sha256)
        ):
            since = "unchanged"
        receipts.append(
            Receipt(
                lease_id=read.lease_id or "",
                agent_name=read.reader_name,
                document_id=read.document_id,
                title=read.title,
                url=read.url,
                version=read.version,
                sha256=read.sha256,
                read_at=read.created_at,
                whole=bool(whole),
                stale=read.outcome == "stale",
                since=since,
                current_version=version,
                checked_at=document.checked_at if document and read.connection_id else db.now,
            )
        )
    return receipts


def list_reads(db: Db, actor: Actor, query: ReadFilter) -> Page[ReadView]:
    """Admins see every read. Others see agents' reads of connected sources in their projects."""
    filters = {name: value for name in _FILTERS if (value := getattr(query, name))}
    if query.task_id:
        filters["task_id"] = access.visible_task(db, actor, query.task_id).id
    if query.scope_id:
        scope = access.owned(db, actor, EnabledScope, query.scope_id, "scope_id")
        filters["connection_id"] = scope.connection_id
        filters["scope_id"] = f"{json.dumps(scope.external_id)}:"
    if query.path:
        filters["path"] = f"/{query.path.strip('/').lower()}/"
    if query.item:
        filters["item"] = query.item.lower()
    listing = _reads(tuple(filters), actor.is_admin)
    return listing.page(db, query, ReadView.model_validate, **filters, **access.viewer(actor))


@cache
def _reads(filters: tuple[str, ...], for_admin: bool) -> Listing[SourceRead]:
    reads = select(SourceRead).where(SourceRead.org_id == bindparam("org_id"))
    if not for_admin:
        reads = reads.where(
            SourceRead.project_id.in_(access.VISIBLE_PROJECT_IDS),
            SourceRead.lease_id.is_not(None),
            SourceRead.connection_id.is_not(None),
        )
    conditions = [_FILTERS[name] for name in filters]
    return Listing(reads.where(*conditions), SourceRead.id, newest_first=True)


def record_read(
    tx: Tx, reach: Reach, kind: ReadKind, document: Document, ruling: Ruling
) -> SourceRead:
    # All who see the task see its receipts, and only the owner may follow this one's link.
    is_personal = document.connection_id is None and not (
        reach.lease and document.id in reach.shared_files
    )
    title = "A file in a personal workspace" if is_personal else document.title
    return tx.insert(
        SourceRead,
        org_id=document.org_id,
        connection_id=document.connection_id,
        project_id=reach.project_id,
        task_id=reach.task.id if reach.task else None,
        task_key=reach.task.key if reach.task else None,
        lease_id=reach.lease.id if reach.lease else None,
        reader_name=reach.actor.name,
        kind=kind if reach.lease else "preview",
        outcome=ruling.outcome,
        document_id=document.id,
        item_id=document.item_id if ruling.may_name else "",
        title=title if ruling.may_name else "",
        url=document.url if ruling.may_name else "",
        path=document.path if ruling.may_name else "",
        placement=document.placement,
        version=document.copy_version if ruling.served else "",
        sha256=document.sha256 if ruling.served else "",
    )
