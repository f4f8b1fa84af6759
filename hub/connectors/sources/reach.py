"""What one reader may reach: a lease's sources and files, or one source that a person previews.

A reach is worked out again in each transaction, so that a lease that ended, a source that was
removed or a scope that was disabled while hub waited for a service stops the read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import bindparam, select

from hub.connectors.sources.attaching import HELD_BY, holder_ids, visible_holder
from hub.connectors.sources.locating import locate
from hub.connectors.sources.own_files import OwnFile, OwnFiles
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.service import Sources
from hub.control_plane import access
from hub.control_plane.actors import Actor, Worker
from hub.control_plane.runs.leases import held_lease
from hub.errors import Invalid
from hub.protocol.sources import PreviewSource
from hub.store.statements import among, sql, unsaved
from hub.store.tables.runs import Lease
from hub.store.tables.sources import Member, Source
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

_HOLDING = sql(
    select(Member.collection_id).where(
        Member.document_id == bindparam("document_id"), among(Member.collection_id, "ids")
    )
)


@dataclass
class Reach:
    """Valid only inside the transaction that made it, apart from what was already worked out."""

    db: Db
    own_files: OwnFiles | None
    actor: Actor
    project_id: str
    sources: list[Source]
    task: Task | None = None
    lease: Lease | None = None

    @cached_property
    def policy(self) -> Policy:
        return Policy.of_project(self.db, self.actor.org_id, self.project_id)

    def files_of(self, source: Source) -> list[OwnFile]:
        if source.connection_id or not self.own_files:
            return []
        return self.own_files.under(self.db, source.org_id, source.ref)

    def attached_files(self) -> list[OwnFile]:
        if not (self.own_files and self.lease):
            return []
        return self.own_files.attached(self.db, self.lease.task_id)

    @cached_property
    def shared_files(self) -> dict[str, OwnFile]:
        found = [file for source in self.sources for file in self.files_of(source)]
        return {file.id: file for file in (*found, *self.attached_files())}

    @cached_property
    def files(self) -> dict[str, OwnFile]:
        if not (self.own_files and self.lease):
            return self.shared_files
        workspace = self.own_files.workspace(self.db, self.lease)
        return self.shared_files | {file.id: file for file in workspace}

    def file(self, file_id: str) -> OwnFile | None:
        if self.own_files and self.lease and file_id not in self.shared_files:
            return self.own_files.in_workspace(self.db, self.lease, file_id)
        return self.shared_files.get(file_id)

    def source(self, source_id: str) -> Source:
        for source in self.sources:
            if source.id == source_id:
                return source
        raise access.missing("source")

    def source_holding(self, document_id: str) -> Source | None:
        for source in self.sources:
            if source.document_id == document_id:
                return source
        synced = {each.collection_id: each for each in self.sources if each.collection_id}
        found = self.db.first(_HOLDING, document_id=document_id, ids=list(synced))
        return synced[found] if found else None


Reacher = Callable[[Db], Reach]


def lease_reach(sources: Sources, worker: Worker, lease_id: str) -> Reacher:
    def reach(db: Db) -> Reach:
        lease, task = held_lease(db, worker, lease_id)
        held = db.all(HELD_BY, holder_ids=holder_ids(task, lease.agent_id))
        return Reach(db, sources.own_files, worker.actor, task.project_id, held, task, lease)

    return reach


def source_reach(sources: Sources, actor: Actor, source_id: str, project_id: str | None) -> Reacher:
    """An agent's source depends on the project that it is read in, so that must be named."""

    def reach(db: Db) -> Reach:
        source = access.owned(db, actor, Source, source_id)
        holder = visible_holder(db, actor, source.holder_kind, source.holder_id)
        if not (where := holder.project_id or project_id):
            raise Invalid("Name the project to read this agent's source in.", field="project_id")
        project = access.visible_project(db, actor, where)
        return Reach(db, sources.own_files, actor, project.id, [source])

    return reach


async def preview_reach(sources: Sources, actor: Actor, asked: PreviewSource) -> Reacher:
    """For whoever could attach the source to a task in that project. Nothing is attached."""

    def project_id(db: Db) -> str:
        project = access.visible_project(db, actor, asked.project_id)
        access.require_member(actor)
        return project.id

    located = await locate(sources, actor, await sources.store.read(project_id), asked)
    columns = await sources.store.write(located.columns)
    source = unsaved(Source, id="preview", holder_kind="task", **columns)
    return lambda db: Reach(db, sources.own_files, actor, project_id(db), [source])
