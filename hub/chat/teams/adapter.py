"""One Microsoft 365 tenant as a `Platform`."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import aiohttp
from cachetools import TTLCache
from pydantic_core import from_json

from hub.chat.pace import Paces, read_page
from hub.chat.platform import (
    Answer,
    Channel,
    ChatError,
    ChatUser,
    Gone,
    Heard,
    Message,
    Note,
    Place,
    Refused,
    Sink,
)
from hub.chat.teams import events, reading
from hub.chat.teams.botframework import Connector, TokenChecker
from hub.chat.teams.http import BOT_SCOPE, GRAPH_SCOPE, MicrosoftHttp
from hub.chat.teams.package import READ_PERMISSION
from hub.chat.teams.render import marker_id, render
from hub.protocol.chat import TeamsConfig, TeamsSecrets

if TYPE_CHECKING:
    from hub.store.redis_allowances import RedisAllowances

Json = dict[str, Any]

SEND_LIMITS = [(7, 1.0), (8, 2.0), (60, 30.0), (1_800, 3_600.0)]
GRAPH_LIMITS = [(1, 1.0)]
CHANNEL_ID = re.compile(r"19:[^/?;\s]+@thread\.\w+")
CACHE_SECONDS = 60
MAX_PAGES = 40
# A team holds at most 25,000 people, and a page up to 500.
MAX_MEMBER_PAGES = 125


@dataclass(frozen=True)
class _Listed:
    channel: Channel
    team_id: str
    group_id: str | None


class Teams:
    def __init__(
        self,
        config: TeamsConfig,
        secrets: TeamsSecrets,
        session: aiohttp.ClientSession,
        shared: "RedisAllowances | None",
    ) -> None:
        self.facts: Json = {}
        self._config = config
        self._http = MicrosoftHttp(session, config, secrets)
        self._tokens = TokenChecker(self._http, config.openid_url, config.app_id)
        self._last_connector: Connector | None = None
        self._paces = Paces(shared, f"teams:{config.app_id}", SEND_LIMITS)
        self._graph_paces = Paces(shared, f"graph:{config.app_id}", GRAPH_LIMITS)
        self._listed: dict[str, _Listed] = {}
        self._users: TTLCache[str, ChatUser] = TTLCache(5_000, CACHE_SECONDS)

    @property
    def _connector(self) -> Connector:
        url = self.facts["service_url"]  # Known since the activity that made any channel known.
        if self._last_connector is None or self._last_connector.service_url != url:
            self._last_connector = Connector(self._http, url)
        return self._last_connector

    async def _get(self, *path: str, query: str = "") -> Json:
        """Read one of the connector's Teams routes, for which botbuilder's client blocks."""
        route = "/".join(quote(part, safe="") for part in path)
        url = f"{self._connector.service_url.rstrip('/')}/v3/{route}{query}"
        return await self._http.call("GET", url, BOT_SCOPE)

    async def check(self) -> Json:
        await self._http.token(BOT_SCOPE)
        await self.channels()
        # Each team grants the permission for itself, when the app is added to it.
        for listed in {one.team_id: one for one in self._listed.values()}.values():
            try:
                await anext(self._read(Place(listed.channel.id)), None)
            except Refused:
                return {"missing_permissions": [READ_PERMISSION]}
        return {"missing_permissions": []}

    async def channels(self) -> list[Channel]:
        listed: dict[str, _Listed] = {}
        for team_id in self._team_ids():
            # One team that has removed the app hides no other.
            with suppress(Refused):
                listed |= await self._team_channels(team_id)
        self._listed = listed
        return sorted((one.channel for one in listed.values()), key=lambda one: one.name)

    def _team_ids(self) -> list[str]:
        return [
            key.removeprefix(events.TEAM_FACT)
            for key, is_installed in self.facts.items()
            if key.startswith(events.TEAM_FACT) and is_installed
        ]

    async def _team_channels(self, team_id: str) -> dict[str, _Listed]:
        team = await self._get("teams", team_id)
        listed = {}
        for entry in (await self._get("teams", team_id, "conversations")).get(
            "conversations"
        ) or []:
            channel = Channel(
                id=entry["id"],
                name=f"{team.get('name') or 'Team'} / {entry.get('name') or 'General'}",
                private=entry.get("type") == "private",
                external=entry.get("type") == "shared",
            )
            listed[channel.id] = _Listed(channel, team_id, team.get("aadGroupId"))
        return listed

    async def channel(self, ref: str) -> Channel:
        wanted = (
            match[0]
            if (match := CHANNEL_ID.search(unquote(ref)))
            else ref.removeprefix("#").casefold()
        )
        found = [
            channel
            for channel in await self.channels()
            if wanted
            in (channel.id, channel.name.casefold(), channel.name.casefold().partition(" / ")[2])
        ]
        if len(found) > 1:
            raise Refused(f"Several teams have a channel named {ref}. Give its link instead.")
        if not found:
            raise Refused(
                f"The app knows no channel {ref}. Add the app to its team, or mention it there."
            )
        [channel] = found
        return replace(channel, external=channel.external or await self._has_guests(channel.id))

    async def _has_guests(self, channel: str) -> bool | None:
        """None if Teams won't tell."""
        tenant = self._config.tenant_id
        with _unless_shut_out():
            with suppress(Gone):  # Nothing can be posted to a conversation that it doesn't know.
                async for member in self._members(channel):
                    if not self._is_ours(member | {"tenantId": member.get("tenantId") or tenant}):
                        return True
            return False
        return None

    async def post(self, place: Place, message: Message, marker: str) -> str:
        activity = render(message, marker)
        async with self._paces[place.channel].turn(marker):
            if place.root or not _has_threads(place):
                return await self._connector.send(_conversation(place), activity)
            try:
                return await self._connector.start_thread(
                    self._config.tenant_id, place.channel, activity
                )
            except Gone:
                raise Refused("The channel no longer exists. Remove the mirror.") from None

    async def edit(self, place: Place, message_id: str, message: Message, marker: str) -> None:
        await self._connector.update(_conversation(place), message_id, render(message, marker))

    async def delete(self, place: Place, message_id: str) -> None:
        with suppress(Gone):
            await self._connector.delete(_conversation(place), message_id)

    async def find(self, place: Place, marker: str, since: float) -> str | None:
        wanted = json.dumps(marker_id(marker))
        async for page in self._read(place):
            for message in page:
                sender = (message.get("from") or {}).get("application") or {}
                cards = [one.get("content") or "" for one in message.get("attachments") or []]
                if sender.get("id") == self._config.app_id and any(
                    wanted in card for card in cards
                ):
                    return str(message["id"])
            # A new root is ahead of any page of older ones, whether Graph sorts them by creation or
            # by latest reply. It documents no order for replies, so those are read to the end.
            if not place.root and all(events.last_active(message) < since for message in page):
                break
        return None

    async def replies(self, place: Place, known: Mapping[str, str]) -> list[Heard]:
        """Graph goes on listing a deleted reply, so `known` is not needed."""
        messages = [message async for page in self._read(place) for message in page]
        found = [
            events.heard_from_graph(place.channel, place.root or "", message, self._config.app_id)
            for message in sorted(messages, key=events.created_at)
        ]
        return [heard for heard in found if heard]

    async def _read(self, place: Place) -> AsyncIterator[list[Json]]:
        """Pages of a channel's roots or a thread's replies. The connector itself can't read."""
        if place.channel not in self._listed and _has_threads(place):
            await self.channels()
        listed = self._listed.get(place.channel)
        if listed is None or not listed.group_id:
            raise Refused("Microsoft Graph can read only the channels of a team that has the app.")
        base = self._config.graph_url.rstrip("/")
        url: str | None = f"{base}/teams/{listed.group_id}/channels/{quote(place.channel)}/messages"
        url = (
            f"{url}/{quote(place.root)}/replies?$top=50"
            if place.root
            else f"{url}?$top=50&$expand=replies"
        )
        for number in range(MAX_PAGES):
            page = await read_page(partial(self._ask_graph, place, url), may_wait=number > 0)
            yield page.get("value") or []
            if not (url := page.get("@odata.nextLink")):
                return
            if not url.startswith(f"{base}/"):
                break
        raise Refused("Microsoft Graph did not return the whole thread.")

    async def _ask_graph(self, place: Place, url: str) -> Json:
        async with self._graph_paces[place.channel].turn(place.root or ""):
            return await self._http.call("GET", url, GRAPH_SCOPE)

    async def whisper(self, heard: Heard, note: Note) -> None:
        conversation = heard.channel
        if not heard.direct:
            config = self._config
            sender = heard.content.get("sender") or heard.user
            conversation = await self._connector.open_direct(
                config.tenant_id, config.app_id, sender
            )
        await self._connector.send(conversation, render(note, heard.id))

    async def user(self, user_id: str, channel: str) -> ChatUser:
        if (known := self._users.get(user_id)) is None:
            try:
                member = await self._get("conversations", channel, "members", user_id)
            except Gone:
                return ChatUser(user_id, user_id)
            known = self._users[user_id] = self._user({"id": user_id, **member})
        return known

    async def user_by_email(self, email: str, channel: str | None = None) -> ChatUser | None:
        if email in self._users:
            return self._users[email]
        for conversation in [channel] if channel else self._team_ids():
            with _unless_shut_out():
                async for member in self._members(conversation):
                    user = self._user(member)
                    if user.email and user.email.casefold() == email.casefold():
                        self._users[email] = user
                        return user
        return None

    async def _members(self, conversation: str) -> AsyncIterator[Json]:
        query = "?pageSize=500"
        for _ in range(MAX_MEMBER_PAGES):
            page = await self._get("conversations", conversation, "pagedmembers", query=query)
            for member in page.get("members") or []:
                yield member
            if not (token := page.get("continuationToken")):
                return
            query = f"?pageSize=500&continuationToken={quote(token, safe='')}"
        raise Refused("Microsoft Teams did not return all of the members.")

    async def direct_place(self, user: ChatUser) -> Place:
        # An Entra id works only for someone who added the app for themselves. For the rest, it
        # takes the id that a team's roster gives them.
        member_id = user.id
        for team_id in self._team_ids():
            with _unless_shut_out():
                member_id = (await self._get("conversations", team_id, "members", user.id))["id"]
                break
        config = self._config
        return Place(await self._connector.open_direct(config.tenant_id, config.app_id, member_id))

    def _is_ours(self, member: Json) -> bool:
        return bool(
            str(member.get("tenantId")).lower() == self._config.tenant_id
            and member.get("userRole", "user") == "user"
            and "#EXT#" not in (member.get("userPrincipalName") or "")
        )

    def _user(self, member: Json) -> ChatUser:
        user_id = member.get("aadObjectId") or member.get("objectId") or member["id"]
        email = member.get("email") or member.get("userPrincipalName")
        return ChatUser(
            user_id, member.get("name") or user_id, email if self._is_ours(member) else None
        )

    async def markdown(self, heard: Heard) -> str:
        return reading.to_markdown(heard.content)

    async def receive(self, headers: Mapping[str, str], body: bytes, sink: Sink) -> Answer:
        try:
            service_url = await self._tokens.service_url(headers.get("Authorization", ""))
        except ChatError as error:
            return Answer(503, f"The signing keys can't be fetched. {error}")
        if not service_url:
            return Answer(401, "The token is missing, expired or not issued for this bot.")
        try:
            activity = from_json(body)
            if activity["serviceUrl"] != service_url or activity["channelId"] != "msteams":
                return Answer(401, "The token was issued for another service.")
            if events.tenant_of(activity) != self._config.tenant_id:
                return Answer(403, "This bot serves another tenant.")
            found = events.happenings(activity, self.facts)
        except (ValueError, KeyError, TypeError, AttributeError):
            return Answer(400, "The body is not a Teams activity.")
        await sink(found)
        return Answer(200)

    async def listen(self, sink: Sink, after_gap: Callable[[], Awaitable[None]]) -> None:
        """Teams delivers only over HTTP."""


@contextmanager
def _unless_shut_out() -> Iterator[None]:
    """Passes over a team that won't answer, but not over credentials that no longer work."""
    try:
        yield
    except Refused as refusal:
        if refusal.code == "sign_in":
            raise


def _has_threads(place: Place) -> bool:
    return CHANNEL_ID.fullmatch(place.channel) is not None and not place.channel.endswith(".v2")


def _conversation(place: Place) -> str:
    in_thread = place.root and _has_threads(place)
    return f"{place.channel};messageid={place.root}" if in_thread else place.channel
