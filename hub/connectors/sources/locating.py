"""Turns a pasted address or a query into a source, within the scopes that apply."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from hub.connectors.base import Target
from hub.connectors.errors import ConnectorError
from hub.connectors.sources.collections import ensure_collection
from hub.connectors.sources.documents import clean_line, clean_url, ensure_document, lock_cache
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.policy import Policy
from hub.connectors.sources.service import ASK_SECONDS, Sources
from hub.control_plane.access import missing
from hub.control_plane.actors import Actor
from hub.control_plane.connections import connections_of_kinds
from hub.errors import HubError, Invalid
from hub.protocol.sources import AddSource
from hub.store.tables.sources import Document
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

OWN_FILES = "files"
# Long enough that most sources are ready, with their warnings, when the answer comes.
FIRST_FETCH_SECONDS = 3


@dataclass(frozen=True)
class Located:
    org_id: str
    kind: str
    connection_id: str | None
    address: str
    target: Target

    def columns(self, tx: Tx) -> dict[str, object]:
        """Makes the rows that a source points to, and gives the source's columns."""
        target = self.target
        document_id = collection_id = None
        if self.connection_id:
            lock_cache(tx, self.connection_id)
            if tx.find(Connection, self.connection_id) is None:
                raise missing("connection")
            if target.collection:
                collection_id = ensure_collection(tx, self.org_id, self.connection_id, target).id
            else:
                document_id = ensure_document(tx, self.org_id, self.connection_id, target.ref).id
        return {
            "org_id": self.org_id,
            "kind": self.kind,
            "connection_id": self.connection_id,
            "document_id": document_id,
            "collection_id": collection_id,
            "ref": target.ref,
            "is_collection": target.collection,
            "address": clean_line(self.address),
            "title": clean_line(target.title),
            "url": clean_url(target.url),
        }


async def locate(sources: Sources, actor: Actor, project_id: str | None, new: AddSource) -> Located:
    """With no project, as for an agent, any enabled scope will do."""
    address = new.url or new.query or ""
    own_files = sources.own_files
    if new.url and own_files:
        own = await sources.store.read(lambda db: own_files.locate(db, actor, address))
        if own:
            return Located(actor.org_id, OWN_FILES, None, address, own)

    refusal: HubError | None = None
    for connection in await sources.store.read(lambda db: _candidates(db, sources, actor, new)):
        # An address that its own service refused must not be fetched as a web page instead.
        if refusal and sources.kinds[connection.kind].fallback:
            break
        try:
            if target := await _ask(sources, connection, project_id, new):
                return Located(actor.org_id, connection.kind, connection.id, address, target)
        except HubError as error:
            error.field = "url" if new.url else "query"
            refusal = refusal or error
    if refusal:
        raise refusal
    if new.query:
        raise Invalid("No connection takes queries. An admin can connect Jira.", field="query")
    raise Invalid(
        "No connection knows this address. Paste it whole, as the browser shows it, or ask an "
        "admin to connect its service.",
        code="unknown_address",
        field="url",
    )


def _candidates(db: Db, sources: Sources, actor: Actor, new: AddSource) -> list[Connection]:
    names = [name for name, kind in sources.kinds.items() if new.url or kind.query_language]
    found = connections_of_kinds(db, actor.org_id, names)
    if new.connection_id:
        found = [each for each in found if each.id == new.connection_id]
        if not found:
            raise missing("connection", "connection_id")
    return sorted(found, key=lambda connection: sources.kinds[connection.kind].fallback)


async def _ask(
    sources: Sources, connection: Connection, project_id: str | None, new: AddSource
) -> Target | None:
    def policy(db: Db) -> Policy:
        if project_id is None:
            return Policy.of_connection(db, connection.id)
        return Policy.of_project(db, connection.org_id, project_id)

    async with sources.connector(connection.id) as connector:
        if new.url:
            target = await guarded(connector.locate(new.url, tree=new.tree), ASK_SECONDS)
        else:
            target = await guarded(connector.locate_query(new.query or ""), ASK_SECONDS)
    if target is None:
        return None
    outside = ConnectorError(
        f"This is outside the scopes of {connection.name} that are enabled"
        f"{' for this project' if project_id else ''}. An admin can enable its "
        f"{sources.kinds[connection.kind].scope_noun} on the connection's page.",
        code="out_of_scope",
    )
    if not (await sources.store.read(policy)).covers(connection.id, target.containers):
        raise outside
    if target.collection:
        return target

    def ensure(tx: Tx) -> Document:
        lock_cache(tx, connection.id)
        return ensure_document(tx, connection.org_id, connection.id, target.ref)

    document = await sources.store.write(ensure)
    item = await sources.cache.check(document)
    if isinstance(item, HubError):
        raise item
    # A restricted item may be attached: it is withheld, and served if that is ever lifted.
    if (await sources.store.read(policy)).verdict_on(document) == "out_of_scope":
        raise outside
    with suppress(TimeoutError):
        await asyncio.wait_for(sources.cache.fetch(document, item), FIRST_FETCH_SECONDS)
    return target
