"""Which queries a project follows. Its admins decide; whoever sees the project may look."""

from collections.abc import Callable

from sqlalchemy import bindparam, func, select

from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.service import ASK_SECONDS, Sources
from hub.control_plane import access, registry
from hub.control_plane.actors import Actor
from hub.control_plane.connections import connections_of_kinds
from hub.control_plane.events import record
from hub.errors import Conflict, HubError, Invalid
from hub.protocol.backlog import FollowedQueryChange, FollowedQueryView, FollowQuery
from hub.protocol.base import Page
from hub.protocol.tasks import AUTOMATIC
from hub.store.statements import sql
from hub.store.tables.backlog import FollowedQuery, IssueLink
from hub.store.tables.people import Project
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

MAX_QUERIES = 20

_OF_PROJECT = sql(
    select(FollowedQuery)
    .where(FollowedQuery.project_id == bindparam("project_id"))
    .order_by(FollowedQuery.id)
)
_TASKS = sql(select(func.count()).where(IssueLink.query_id == bindparam("query_id")))


def jira_connections(db: Db, actor: Actor, project_id: str) -> list[Connection]:
    """Those with a scope that serves the project."""
    project = access.visible_project(db, actor, project_id)
    policy = Policy.of_project(db, actor.org_id, project.id)
    found = connections_of_kinds(db, actor.org_id, ["jira"])
    return [connection for connection in found if policy.scope_ids(connection.id)]


def list_queries(db: Db, actor: Actor, project_id: str) -> Page[FollowedQueryView]:
    project = access.visible_project(db, actor, project_id)
    return Page(items=[_view(db, rule) for rule in db.all(_OF_PROJECT, project_id=project.id)])


async def prepare_query(
    sources: Sources, actor: Actor, project_id: str, new: FollowQuery
) -> Callable[[Tx], FollowedQueryView]:
    """Has Jira check the query, and returns the command that follows it."""
    connection_id = await sources.store.read(lambda db: _connection_id(db, actor, project_id, new))
    try:
        async with sources.connector(connection_id) as connector:
            await guarded(connector.locate_query(new.jql), ASK_SECONDS)
    except HubError as error:
        error.field = "jql"
        raise

    def save(tx: Tx) -> FollowedQueryView:
        project = tx.lock(Project, access.administered_project(tx, actor, project_id).id)
        connection_id = _connection_id(tx, actor, project.id, new)
        followed = tx.all(_OF_PROJECT, project_id=project.id)
        if any((rule.connection_id, rule.jql) == (connection_id, new.jql) for rule in followed):
            raise Conflict(f"{project.name} already follows this query.", field="jql")
        if len(followed) >= MAX_QUERIES:
            raise Conflict(f"A project follows at most {MAX_QUERIES} queries. Join some with OR.")
        rule = tx.insert(
            FollowedQuery,
            org_id=actor.org_id,
            project_id=project.id,
            connection_id=connection_id,
            jql=new.jql,
            agent_id=_executor_id(tx, actor, new.agent_id),
            accountable_id=actor.id,
            due_at=tx.now,
        )
        _record(tx, actor, "followed", rule)
        return _view(tx, rule)

    return save


def change_query(
    tx: Tx, actor: Actor, query_id: str, change: FollowedQueryChange
) -> FollowedQueryView:
    """Whoever last saved the rule is accountable for the tasks that it makes."""
    rule = _administered(tx, actor, query_id)
    changes = change.differences(rule)
    if "agent_id" in changes:
        changes["agent_id"] = _executor_id(tx, actor, change.agent_id)
    tx.update(rule, **changes, accountable_id=actor.id, due_at=tx.now, holder=None)
    _record(tx, actor, "changed", rule)
    return _view(tx, rule)


def check_now(tx: Tx, actor: Actor, query_id: str) -> FollowedQueryView:
    rule = _administered(tx, actor, query_id)
    if rule.holder is None:
        tx.update(rule, due_at=tx.now)
    return _view(tx, rule)


def unfollow(tx: Tx, actor: Actor, query_id: str) -> None:
    rule = _administered(tx, actor, query_id)
    tx.delete(rule)
    _record(tx, actor, "unfollowed", rule)


def _administered(tx: Tx, actor: Actor, query_id: str) -> FollowedQuery:
    rule = tx.find_locked(FollowedQuery, access.owned(tx, actor, FollowedQuery, query_id).id)
    if rule is None:
        raise access.missing("followed query")
    access.administered_project(tx, actor, rule.project_id)
    return rule


def _connection_id(db: Db, actor: Actor, project_id: str, new: FollowQuery) -> str:
    project = access.administered_project(db, actor, project_id)
    serving = jira_connections(db, actor, project.id)
    ids = [each.id for each in serving if new.connection_id in (None, each.id)]
    if not ids:
        raise Invalid(
            f"No Jira project is enabled for {project.name}. An admin can enable one on the "
            "connection's page.",
            code="out_of_scope",
        )
    if len(ids) > 1:
        raise Invalid("Say which Jira connection the query is for.", field="connection_id")
    return ids[0]


def _executor_id(db: Db, actor: Actor, agent_id: str | None) -> str | None:
    if agent_id is None or agent_id.lower() == AUTOMATIC:
        return agent_id and AUTOMATIC
    return registry.approved_as(db, actor, "executor", agent_id, "agent_id").id


def _view(db: Db, rule: FollowedQuery) -> FollowedQueryView:
    view = FollowedQueryView.model_validate(rule)
    view.tasks = db.one(_TASKS, query_id=rule.id)
    return view


def _record(tx: Tx, actor: Actor, verb: str, rule: FollowedQuery) -> None:
    about = {"project_id": rule.project_id, "query_id": rule.id, "agent_id": rule.agent_id}
    record(tx, actor, f"jira_query.{verb}", title=rule.jql, **about)
