"""Scopes: the parts of a service that an admin has enabled, and the projects that each serves."""

from collections.abc import Callable

from sqlalchemy import bindparam, exists, func, or_, select

from hub.connectors.base import Scope
from hub.connectors.sources.collections import recheck_connection
from hub.connectors.sources.documents import clean_line, clean_url, lock_cache
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.health import add_history
from hub.connectors.sources.policy import SCOPES_OF_CONNECTION
from hub.connectors.sources.service import ASK_SECONDS, Sources
from hub.control_plane import access, registry
from hub.control_plane.actors import Actor
from hub.control_plane.events import before_and_after, record
from hub.control_plane.paging import Listing
from hub.protocol.base import Page, PageQuery
from hub.protocol.sources import ChangeScope, EnableScope, Exposed, Exposure, ScopeView
from hub.store.statements import among, sql
from hub.store.tables.chat import Mirror
from hub.store.tables.people import Person, Project, ProjectMember
from hub.store.tables.sources import EnabledScope
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

_SCOPES: Listing[EnabledScope] = Listing(
    select(EnabledScope).where(EnabledScope.connection_id == bindparam("connection_id")),
    EnabledScope.id,
)
_MIRRORS = sql(
    select(Mirror, Connection.name)
    .join(Connection, Connection.id == Mirror.connection_id)
    .where(among(Mirror.project_id, "project_ids"))
    .order_by(Mirror.id)
)
_PEOPLE_OF_PROJECT = sql(
    select(Person)
    .join(Project, Project.org_id == Person.org_id)
    .where(
        Project.id == bindparam("project_id"),
        Person.active,
        or_(
            ~Project.private,
            Person.role.in_(["owner", "admin"]),
            exists().where(
                ProjectMember.project_id == Project.id, ProjectMember.person_id == Person.id
            ),
        ),
    )
    .order_by(func.lower(Person.name))
)


async def preview_exposure(
    sources: Sources, actor: Actor, connection_id: str, new: EnableScope
) -> Exposure:
    """Who enabling the scope would expose it to. Nothing is saved."""
    scope = await _resolve(sources, actor, connection_id, new)
    return await sources.store.read(
        lambda db: exposure(db, actor, scope.name, scope.url, new.project_ids)
    )


def exposure(db: Db, actor: Actor, name: str, url: str, project_ids: list[str]) -> Exposure:
    access.require_admin(actor)
    projects = _projects(db, actor, project_ids)
    people = {
        person.id: Exposed(id=person.id, name=person.name, detail=f"{person.email}, {person.role}")
        for project in projects
        for person in db.all(_PEOPLE_OF_PROJECT, project_id=project.id)
    }
    return Exposure(
        scope_name=name,
        scope_url=url,
        projects=[
            Exposed(
                id=project.id,
                name=project.name,
                detail="private" if project.private else "open to everyone who joins",
            )
            for project in projects
        ],
        people=list(people.values()),
        channels=[
            Exposed(id=mirror.id, name=mirror.channel_name, detail=_audience(mirror, via))
            for mirror, via in db.all(_MIRRORS, project_ids=[each.id for each in projects])
        ],
        agents=[
            Exposed(id=agent.id, name=agent.name, detail=f"@{agent.handle}")
            for agent in registry.visible_agents(db, actor)
            if projects and agent.approval == "approved"
        ],
    )


async def prepare_scope(
    sources: Sources, actor: Actor, connection_id: str, new: EnableScope
) -> Callable[[Tx], ScopeView]:
    """Asks the service what `ref` names, and returns the command that enables it."""
    found = await _resolve(sources, actor, connection_id, new)

    def save(tx: Tx) -> ScopeView:
        sources.connection(tx, actor, connection_id)
        lock_cache(tx, connection_id)
        project_ids = [project.id for project in _projects(tx, actor, new.project_ids)]
        enabled = tx.all(SCOPES_OF_CONNECTION, connection_id=connection_id)
        if scope := next((each for each in enabled if each.external_id == found.id), None):
            tx.update(
                scope,
                name=found.name,
                url=found.url,
                project_ids=list(dict.fromkeys(scope.project_ids + project_ids)),
                serve_unverified=scope.serve_unverified or new.serve_unverified,
            )
        else:
            scope = tx.insert(
                EnabledScope,
                org_id=actor.org_id,
                connection_id=connection_id,
                external_id=found.id,
                ref=new.ref,
                name=found.name,
                url=found.url,
                project_ids=project_ids,
                serve_unverified=new.serve_unverified,
            )
        _record(tx, actor, "enabled", scope)
        return ScopeView.model_validate(scope)

    return save


def change_scope(tx: Tx, actor: Actor, scope_id: str, change: ChangeScope) -> ScopeView:
    scope = locked_scope(tx, actor, scope_id)
    changes = change.model_dump(exclude_none=True)
    if change.project_ids is not None:
        changes["project_ids"] = [each.id for each in _projects(tx, actor, change.project_ids)]
    if changes:
        history = before_and_after(scope, changes)
        tx.update(scope, **changes)
        _record(tx, actor, "changed", scope, changes=history)
    return ScopeView.model_validate(scope)


def disable_scope(tx: Tx, actor: Actor, scope_id: str) -> None:
    """Nothing in it is served from this commit on. `tidying` deletes the copies."""
    scope = locked_scope(tx, actor, scope_id)
    tx.delete(scope)
    _record(tx, actor, "disabled", scope)


def get_scope(db: Db, actor: Actor, scope_id: str) -> EnabledScope:
    access.require_admin(actor)
    return access.owned(db, actor, EnabledScope, scope_id)


def list_scopes(
    db: Db, sources: Sources, actor: Actor, connection_id: str, query: PageQuery
) -> Page[ScopeView]:
    sources.connection(db, actor, connection_id)
    return _SCOPES.page(db, query, ScopeView.model_validate, connection_id=connection_id)


async def _resolve(sources: Sources, actor: Actor, connection_id: str, new: EnableScope) -> Scope:
    await sources.store.read(lambda db: sources.connection(db, actor, connection_id))
    async with sources.connector(connection_id) as connector:
        found = await guarded(connector.resolve_scope(new.ref), ASK_SECONDS)
    return Scope(found.id, clean_line(found.name), clean_url(found.url))


def _audience(mirror: Mirror, connection_name: str) -> str:
    outsiders = {
        True: ", open to guests or another organization",
        None: ", may be open to guests or another organization",
        False: "",
    }[mirror.channel_external]
    return f"{connection_name}, {'private' if mirror.channel_private else 'public'}{outsiders}"


def _projects(db: Db, actor: Actor, project_ids: list[str]) -> list[Project]:
    projects = (access.visible_project(db, actor, each) for each in project_ids)
    return list({project.id: project for project in projects}.values())


def locked_scope(tx: Tx, actor: Actor, scope_id: str) -> EnabledScope:
    lock_cache(tx, get_scope(tx, actor, scope_id).connection_id)
    return get_scope(tx, actor, scope_id)


def _record(tx: Tx, actor: Actor, verb: str, scope: EnabledScope, **data: object) -> None:
    recheck_connection(tx, scope.connection_id)
    add_history(tx, scope.connection_id, "scope", f"{actor.name} {verb} {scope.name}.")
    record(
        tx,
        actor,
        f"scope.{verb}",
        connection_id=scope.connection_id,
        scope_id=scope.id,
        name=scope.name,
        project_ids=scope.project_ids,
        serve_unverified=scope.serve_unverified,
        **data,
    )
