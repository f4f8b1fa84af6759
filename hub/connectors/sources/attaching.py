"""Sources on tasks, projects and agents."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import bindparam, select, update

from hub.connectors.sources.collections import request_sync
from hub.connectors.sources.documents import clean_line, lock_cache
from hub.connectors.sources.locating import Located, locate
from hub.connectors.sources.service import Sources
from hub.connectors.sources.views import source_view
from hub.control_plane import access, registry
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.paging import Listing
from hub.control_plane.tasks.editing import create_task
from hub.errors import Conflict, HubError
from hub.protocol.base import Page, PageQuery
from hub.protocol.sources import AddSource, HolderKind, NewTaskWithSources, SourceView
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.sources import Collection, Document, Member, Source
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_SOURCES = 200

_HELD = select(Source).where(among(Source.holder_id, "holder_ids"))
HELD_BY = sql(_HELD.order_by(Source.id))
_SOURCES: Listing[Source] = Listing(_HELD, Source.id)
_RETRY_MEMBERS = sql(
    update(Document)
    .where(
        Document.retry_at.is_not(None),
        Document.id.in_(
            select(Member.document_id).where(Member.collection_id == bindparam("collection_id"))
        ),
    )
    .values(retry_at=bindparam("now"))
)


@dataclass(frozen=True)
class Holder:
    kind: HolderKind
    id: str
    project_id: str | None = None
    task: Task | None = None


def visible_holder(db: Db, actor: Actor, kind: HolderKind, holder_id: str) -> Holder:
    if kind == "task":
        task = access.visible_task(db, actor, holder_id)
        return Holder(kind, task.id, task.project_id, task)
    if kind == "project":
        project = access.visible_project(db, actor, holder_id)
        return Holder(kind, project.id, project.id)
    agent = registry.visible(db, actor, Agent, holder_id)
    # An agent's sources may lie in scopes that serve only private projects.
    access.require_admin(actor)
    return Holder(kind, agent.id)


def editable_holder(db: Db, actor: Actor, kind: HolderKind, holder_id: str) -> Holder:
    holder = visible_holder(db, actor, kind, holder_id)
    access.require_member(actor)
    if kind == "project":
        access.administered_project(db, actor, holder.id)
    return holder


async def prepare_source(
    sources: Sources, actor: Actor, kind: HolderKind, holder_id: str, new: AddSource
) -> Callable[[Tx], SourceView]:
    """Asks the service what was pasted, and returns the command that attaches it, once."""
    project_id = await sources.store.read(
        lambda db: editable_holder(db, actor, kind, holder_id).project_id
    )
    located = await locate(sources, actor, project_id, new)

    def save(tx: Tx) -> SourceView:
        holder = editable_holder(tx, actor, kind, holder_id)
        return source_view(tx, sources, _attach(tx, actor, holder, located), holder.project_id)

    return save


async def prepare_task(
    sources: Sources, actor: Actor, new: NewTaskWithSources
) -> Callable[[Tx], Task]:
    """The command makes the task and its sources in one commit, so no runtime claims between."""

    def project_id(db: Db) -> str:
        project = access.visible_project(db, actor, new.project_id)
        access.require_member(actor)
        return project.id

    located: list[Located] = []
    for asked in new.sources:
        where = await sources.store.read(project_id)
        try:
            located.append(await locate(sources, actor, where, asked))
        except HubError as error:
            error.detail = f"{clean_line(asked.url or asked.query or '')}: {error.detail}"
            error.field, error.problems = "sources", [("sources", error.detail)]
            raise

    def create(tx: Tx) -> Task:
        task = create_task(tx, actor, new)
        for each in located:
            _attach(tx, actor, Holder("task", task.id, task.project_id, task), each)
        return task

    return create


def _attach(tx: Tx, actor: Actor, holder: Holder, located: Located) -> Source:
    tx.lock_name(f"holder:{holder.id}")
    held = tx.all(HELD_BY, holder_ids=[holder.id])
    columns = located.columns(tx)
    identity = ("connection_id", "ref", "is_collection")
    for source in held:
        if all(getattr(source, name) == columns[name] for name in identity):
            return source
    if len(held) >= MAX_SOURCES:
        raise Conflict(
            f"A {holder.kind} holds at most {MAX_SOURCES} sources. Attach a folder, a page tree "
            "or a query in place of single items."
        )
    source = tx.insert(
        Source, holder_kind=holder.kind, holder_id=holder.id, added_by=actor.id, **columns
    )
    _record(tx, actor, "source.attached", holder, source)
    return source


def remove_source(tx: Tx, actor: Actor, source_id: str) -> Holder:
    source, holder = _editable(tx, actor, source_id)
    tx.delete(source)
    _record(tx, actor, "source.removed", holder, source)
    return holder


async def refresh_source(sources: Sources, actor: Actor, source_id: str) -> Holder:
    """Checks an item now, or starts a collection's sync. What had failed is tried again."""

    def command(tx: Tx) -> tuple[Holder, Document | None]:
        source, holder = _editable(tx, actor, source_id)
        lock_cache(tx, source.connection_id)
        if source.collection_id:
            retry_collection(tx, tx.get(Collection, source.collection_id))
        document = tx.find(Document, source.document_id or "")
        if document and document.retry_at:
            tx.update(document, retry_at=tx.now)
        return holder, document

    holder, document = await sources.store.write(command)
    if document:
        await sources.cache.refresh(document)
    return holder


def retry_collection(tx: Tx, collection: Collection) -> None:
    tx.run(_RETRY_MEMBERS, collection_id=collection.id, now=tx.now)
    request_sync(tx, collection)


def get_source(db: Db, sources: Sources, actor: Actor, source_id: str) -> SourceView:
    source = access.owned(db, actor, Source, source_id)
    holder = visible_holder(db, actor, source.holder_kind, source.holder_id)
    return source_view(db, sources, source, holder.project_id)


def list_sources(
    db: Db, sources: Sources, actor: Actor, kind: HolderKind, holder_id: str, query: PageQuery
) -> Page[SourceView]:
    """A task's list includes what it gets from its project and its agent."""
    holder = visible_holder(db, actor, kind, holder_id)
    ids = holder_ids(holder.task, holder.task.agent_id) if holder.task else [holder.id]
    return _SOURCES.page(
        db, query, lambda row: source_view(db, sources, row, holder.project_id), holder_ids=ids
    )


def holder_ids(task: Task, agent_id: str | None) -> list[str]:
    return [task.id, task.project_id, *filter(None, [agent_id])]


def _editable(tx: Tx, actor: Actor, source_id: str) -> tuple[Source, Holder]:
    source = access.owned(tx, actor, Source, source_id)
    return source, editable_holder(tx, actor, source.holder_kind, source.holder_id)


def _record(tx: Tx, actor: Actor, kind: str, holder: Holder, source: Source) -> None:
    where = {} if holder.task else {f"{holder.kind}_id": holder.id}
    record(tx, actor, kind, holder.task, source_id=source.id, title=source.address, **where)
