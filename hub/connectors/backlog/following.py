"""Looks at each followed query once a minute.

Any hub process may take a query that is due, and only the latest taker's findings are saved. A
look keeps no place, so one that a crash cut short is simply made again.
"""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy import bindparam, select

from hub.connectors.backlog.linking import Linker, watched_links, withhold_lost
from hub.connectors.backlog.tickets import Survey, Ticket, batches
from hub.connectors.errors import ConnectorError
from hub.connectors.sources.documents import clean_line, lock_cache
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.service import Sources
from hub.connectors.sources.together import sweeper
from hub.control_plane.tasks.relations import lock_relations
from hub.errors import HubError
from hub.store.schema import new_id
from hub.store.statements import sql
from hub.store.tables.backlog import FollowedQuery
from hub.store.tables.sources import Document
from hub.store.transaction import Db, Tx

T = TypeVar("T")

SWEEP_SECONDS = 3
PAUSE = timedelta(minutes=1)
LOOK_SECONDS = 150
HOLD = timedelta(minutes=3)
BATCH = 20
MAX_WARNINGS = 10

_DUE = sql(
    select(FollowedQuery.id)
    .where(FollowedQuery.due_at <= bindparam("now"))
    .order_by(FollowedQuery.due_at)
)


class _Superseded(Exception):
    """The rule was removed, changed or taken over."""


class Follower:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._store = sources, sources.store
        self.sweep = sweeper(sources.store, _DUE, self._look)

    async def _look(self, query_id: str) -> None:
        rule = await self._store.write(partial(_take, query_id))
        if rule is None:
            return
        warnings: list[str] = []
        documents: list[str] = []
        try:
            try:
                survey = await self._survey(rule)
                if survey.lost:
                    await self._holding(rule, partial(withhold_lost, lost=survey.lost))
                for batch in batches(survey.tickets, BATCH):
                    linker = await self._holding(rule, partial(_link, survey, batch))
                    warnings += linker.warnings
                    documents += linker.new_documents
                error = survey.refusal
            except HubError as failure:
                error = failure.detail
            await self._holding(rule, partial(_finish, error, warnings))
        except _Superseded:
            return
        if documents:
            self._sources.cache.once(("backlog", documents[0]), partial(self._fetch, documents))

    async def _survey(self, rule: FollowedQuery) -> Survey:
        # Jira's client is imported on first use, so that a hub without Jira never loads it.
        from hub.connectors.backlog.surveying import survey
        from hub.connectors.jira.connector import JiraConnector

        def scope_ids(db: Db) -> frozenset[str]:
            return Policy.of_project(db, rule.org_id, rule.project_id).scope_ids(rule.connection_id)

        scopes = await self._store.read(scope_ids)
        if not scopes:
            raise ConnectorError("No Jira project is enabled for this project any more.")
        links = await self._store.read(lambda db: watched_links(db, rule))
        linked = {link.issue_id: link.state for link in links}
        async with self._sources.connector(rule.connection_id) as connector:
            assert isinstance(connector, JiraConnector)
            return await guarded(survey(connector, rule.jql, scopes, linked), LOOK_SECONDS)

    async def _fetch(self, document_ids: list[str]) -> None:
        """So that people can read a new task's issue before any agent has."""
        for document_id in document_ids:
            if document := await self._store.read(partial(_document, document_id)):
                await self._sources.cache.refresh(document)

    async def _holding(self, rule: FollowedQuery, change: Callable[[Tx, FollowedQuery], T]) -> T:
        def command(tx: Tx) -> T:
            lock_relations(tx, rule.org_id)
            lock_cache(tx, rule.connection_id)
            row = tx.find_locked(FollowedQuery, rule.id)
            if row is None or row.holder != rule.holder:
                raise _Superseded
            return change(tx, row)

        return await self._store.write(command)


def _document(document_id: str, db: Db) -> Document | None:
    return db.find(Document, document_id)


def _take(query_id: str, tx: Tx) -> FollowedQuery | None:
    rule = tx.find_locked(FollowedQuery, query_id)
    if rule is None or rule.due_at > tx.now:
        return None
    tx.update(rule, holder=new_id(), due_at=tx.now + HOLD)
    return rule


def _link(survey: Survey, batch: list[Ticket], tx: Tx, rule: FollowedQuery) -> Linker:
    linker = Linker(tx, rule, survey, batch)
    linker.run()
    return linker


def _finish(error: str | None, warnings: list[str], tx: Tx, rule: FollowedQuery) -> None:
    more = len(warnings) - MAX_WARNINGS
    tx.update(
        rule,
        holder=None,
        due_at=tx.now + PAUSE,
        checked_at=tx.now,
        error=error and clean_line(error),
        warnings=warnings[:MAX_WARNINGS] + [f"And {more:,} more."] * (more > 0),
    )
