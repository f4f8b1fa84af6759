"""The adapter for each chat connection, built on first use and kept until its settings change."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any, Literal

import aiohttp
from sqlalchemy import bindparam, select

from hub.chat.platform import ChatError, Platform, Refused
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.connections import ConnectionKind, Tested, get_connection
from hub.control_plane.hub import Hub
from hub.errors import Invalid, Unavailable
from hub.protocol.chat import SlackConfig, SlackSecrets, TeamsConfig, TeamsSecrets
from hub.store.statements import sql
from hub.store.tables.chat import ChatState
from hub.store.tables.people import Organization
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

LABELS = {"slack": "Slack", "teams": "Microsoft Teams"}
DESCRIPTION = "A thread for every task. Replies become comments, and mentions reach agents."
# Every thread of a connection would otherwise queue up to write the same row.
NOTE_TRAFFIC_EVERY = timedelta(seconds=1)

_loaded: set[str] = set()
_WITH_STATE = sql(
    select(Connection, ChatState.learned).where(
        Connection.id == bindparam("id"), ChatState.id == Connection.id
    )
)


class Platforms:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._session: aiohttp.ClientSession | None = None
        self._built: dict[str, tuple[int, Platform]] = {}
        self.kinds = {
            name: ConnectionKind(
                name, LABELS[name], DESCRIPTION, config, secrets, partial(self._test, name)
            )
            for name, config, secrets in (
                ("slack", SlackConfig, SlackSecrets),
                ("teams", TeamsConfig, TeamsSecrets),
            )
        }

    async def find(self, connection_id: str, kind: str | None = None) -> Platform | None:
        row = await self._hub.store.read(lambda db: db.first(_WITH_STATE, id=connection_id))
        if row is None or kind not in (None, row[0].kind):
            return None
        connection, learned = row
        await _load_adapter(connection.kind)
        version, platform = self._built.get(connection_id, (0, None))
        if platform is None or version != connection.version:
            models, sealed = self.kinds[connection.kind], connection.sealed_secrets
            config = models.config.model_validate(connection.config)
            secrets = models.secrets.model_validate(self._hub.vault.unseal(sealed))
            platform = self._build(connection.kind, config, secrets)
            self._built[connection_id] = connection.version, platform
        platform.facts.update(connection.facts | learned)
        return platform

    async def for_admin(self, actor: Actor, connection_id: str) -> Platform:
        await self._hub.store.read(lambda db: chat_connection(db, actor, connection_id))
        if (platform := await self.find(connection_id)) is None:
            raise access.missing("chat connection")
        return platform

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _build(self, kind: str, config: Any, secrets: Any) -> Platform:
        self._session = self._session or self._hub.guard.aiohttp_session(
            cookie_jar=aiohttp.DummyCookieJar()
        )
        shared = self._hub.allowances
        if kind == "slack":
            from hub.chat.slack.adapter import Slack

            return Slack(config, secrets, self._session, self._hub.guard.aiohttp_session, shared)
        from hub.chat.teams.adapter import Teams

        return Teams(config, secrets, self._session, shared)

    async def _test(self, kind: str, config: Any, secrets: Any) -> Tested:
        await _load_adapter(kind)
        try:
            facts = await self._build(kind, config, secrets).check()
        except ChatError as error:
            raise Invalid(str(error), code="connection_failed") from None
        return Tested(facts)


async def _load_adapter(kind: str) -> None:
    """Either service's libraries take long enough to import that every request would feel it."""
    if kind not in _loaded:
        await asyncio.to_thread(import_module, f"hub.chat.{kind}.adapter")
        _loaded.add(kind)


@contextmanager
def for_a_caller(field: str | None = None) -> Iterator[None]:
    """Turns a failed call to a chat service into the answer to a person's request."""
    try:
        yield
    except Refused as refusal:
        raise Invalid(str(refusal), field=field) from None
    except ChatError as error:
        raise Unavailable(f"{error} Try again in a moment.") from None


def chat_connection(db: Db, actor: Actor, connection_id: str) -> Connection:
    connection = get_connection(db, actor, connection_id)
    if connection.kind not in LABELS:
        raise access.missing("chat connection", "connection_id")
    return connection


def is_chat_on(db: Db, org_id: str) -> bool:
    return db.get(Organization, org_id).chat_enabled


def note_traffic(
    tx: Tx, connection_id: str, column: Literal["last_event_at", "last_message_at"]
) -> None:
    if state := tx.find(ChatState, connection_id):
        last = getattr(state, column)
        if last is None or tx.now - last >= NOTE_TRAFFIC_EVERY:
            tx.update(state, **{column: tx.now})
