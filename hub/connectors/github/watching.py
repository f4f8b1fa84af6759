"""Keeps each task's pull request up to date, through the connection that covers its repository."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import bindparam, select

from hub.connectors.errors import ConnectorError, Gone
from hub.connectors.github.addresses import REPOSITORY_NAME
from hub.connectors.sources.documents import clean_line
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.service import Sources, sources_of
from hub.connectors.sources.together import sweeper
from hub.control_plane.actors import system
from hub.control_plane.branches.plans import WATCHED_AFTER_DONE
from hub.control_plane.branches.records import note_merged, pull_request_of
from hub.control_plane.events import announce_task, record
from hub.control_plane.hub import Hub
from hub.errors import HubError
from hub.protocol.branches import PullRequest
from hub.protocol.words import CLOSED
from hub.store.statements import sql
from hub.store.tables.branches import TaskBranch
from hub.store.tables.sources import EnabledScope
from hub.store.tables.system import Connection
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

SWEEP_SECONDS = 3
LOOK_SECONDS = 60
WHILE_CHECKS_RUN, IN_REVIEW, OTHERWISE = (timedelta(seconds=each) for each in (20, 60, 300))
# GitHub lists no check at all until some service has noticed the push.
FIRST_CHECK_WITHIN = timedelta(minutes=2)
LONGEST_WAIT = timedelta(hours=1)
_ADDRESS = re.compile(rf"(https?://[^/]+/)({REPOSITORY_NAME.pattern})/pull/(\d{{1,10}})", re.ASCII)
NOT_CONNECTED = "No GitHub connection has this repository enabled for the project."

_DUE = sql(
    select(TaskBranch.id)
    .where(TaskBranch.due_at.is_not(None), TaskBranch.due_at <= bindparam("now"))
    .order_by(TaskBranch.due_at)
)
_REPOSITORIES = sql(
    select(EnabledScope)
    .join(Connection, Connection.id == EnabledScope.connection_id)
    .where(EnabledScope.org_id == bindparam("org_id"), Connection.kind == "github")
    .order_by(EnabledScope.id)
)


def install(hub: Hub) -> None:
    hub.background.every(SWEEP_SECONDS, Watcher(sources_of(hub)).sweep)


class Watcher:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._store = sources, sources.store
        self.sweep = sweeper(sources.store, _DUE, self._look)

    async def _look(self, task_id: str) -> None:
        taken = await self._store.write(partial(_take, task_id))
        if taken is None:
            return
        task, branch, known, scopes = taken
        address = _ADDRESS.fullmatch(known.url)
        try:
            if address and (scope := await self._scope_of(address[1], address[2], scopes)):
                found = await self._read(scope, int(address[3]), task, branch, known)
                found.connected = True
            else:
                found = known.model_copy(update={"problem": NOT_CONNECTED, "connected": False})
        except HubError as failure:
            problem = clean_line(failure.detail)
            found = known.model_copy(update={"problem": problem, "connected": True})
        await self._store.write(partial(_save, task_id, found))

    async def _scope_of(
        self, site: str, name: str, scopes: list[EnabledScope]
    ) -> EnabledScope | None:
        """A scope keeps the name that it was enabled by, so after a rename GitHub is asked."""
        from hub.connectors.github.connector import GitHubConnector

        named = [each for each in scopes if each.url.lower() == f"{site}{name}".lower()]
        if len({each.external_id for each in named}) == 1:
            return named[0]
        at_site = [each for each in scopes if each.url.lower().startswith(site.lower())]
        for connection_id in dict.fromkeys(each.connection_id for each in at_site):
            by_id = {e.external_id: e for e in at_site if e.connection_id == connection_id}
            async with self._sources.connector(connection_id) as connector:
                assert isinstance(connector, GitHubConnector)
                with suppress(Gone):
                    repository = await guarded(connector.client.repository(name), LOOK_SECONDS)
                    if scope := by_id.get(str(repository.id)):
                        return scope
        return named[0] if named else None

    async def _read(
        self, scope: EnabledScope, number: int, task: Task, branch: TaskBranch, known: PullRequest
    ) -> PullRequest:
        from hub.connectors.github.connector import GitHubConnector
        from hub.connectors.github.pulls import PullReader

        if not re.fullmatch(r"[0-9a-f]{40,64}", known.commit):
            raise ConnectorError("The runtime did not name a commit.")
        async with self._sources.connector(scope.connection_id) as connector:
            assert isinstance(connector, GitHubConnector)
            reader = PullReader(connector.client, scope.external_id)
            reading = reader.read(number, branch.name, known, in_review=task.status == "in_review")
            return await guarded(reading, LOOK_SECONDS)


def _take(task_id: str, tx: Tx) -> tuple[Task, TaskBranch, PullRequest, list[EnabledScope]] | None:
    """Puts the next look off, so that another hub process leaves this one alone."""
    task = tx.lock(Task, task_id)
    branch = tx.find(TaskBranch, task_id)
    known = pull_request_of(branch)
    if not (branch and known and branch.due_at and branch.due_at <= tx.now):
        return None
    tx.update(branch, due_at=tx.now + timedelta(seconds=2 * LOOK_SECONDS))
    scopes = tx.all(_REPOSITORIES, org_id=task.org_id)
    return task, branch, known, [each for each in scopes if task.project_id in each.project_ids]


def _save(task_id: str, found: PullRequest, tx: Tx) -> None:
    task = tx.lock(Task, task_id)
    branch = tx.find(TaskBranch, task_id)
    known = pull_request_of(branch)
    if not (branch and known) or known.submitted_at != found.submitted_at:
        return
    found.awaited = known.awaited and _is_awaited(found, tx.now)
    changed = found != known
    found.read_at = tx.now
    tx.update(branch, pull_request=found.model_dump(mode="json"), due_at=_next(task, found, tx.now))
    hub = system(task.org_id)
    if found.state == "merged" and branch.commit == found.commit:
        note_merged(tx, hub, task, branch)
    if known.awaited and not found.awaited:
        record(tx, hub, "pull_request.checked", task, failed=len(found.names("failed")))
    elif changed:
        announce_task(tx, task)


def _is_awaited(found: PullRequest, now: datetime) -> bool:
    waited = now - found.submitted_at
    if not found.connected or found.state in ("merged", "closed") or waited > LONGEST_WAIT:
        return False
    if found.state == "unread" or found.names("pending"):
        return True
    return not found.checks and waited < FIRST_CHECK_WITHIN


def _next(task: Task, found: PullRequest, now: datetime) -> datetime | None:
    if found.state == "merged":
        return None
    if task.status in CLOSED and now - (task.moved_at or now) > WATCHED_AFTER_DONE:
        return None
    if task.status != "in_review":
        return now + OTHERWISE
    return now + (WHILE_CHECKS_RUN if found.awaited else IN_REVIEW)
