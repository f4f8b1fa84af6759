"""One Slack workspace as a `Platform`."""

import math
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import aiohttp
from cachetools import LRUCache, TTLCache

from hub.chat.pace import Paces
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
    Wait,
)
from hub.chat.slack import reading
from hub.chat.slack.api import SlackApi
from hub.chat.slack.events import heard_from
from hub.chat.slack.guests import Guests
from hub.chat.slack.manifest import SCOPES
from hub.chat.slack.receiver import Receiver
from hub.chat.slack.render import render
from hub.protocol.chat import SlackConfig, SlackSecrets

if TYPE_CHECKING:
    from hub.store.redis_allowances import RedisAllowances

CHANNEL_ID = re.compile(r"(?:\A|/archives/|/client/\w+/)([CG][A-Z0-9]+)(?:\Z|[/?])")
MARKER_TYPE = "hub_message"
USER_CACHE_SECONDS = 60
MAX_NAMES = 20
MAX_LISTED = 4_000
UNKNOWN_USER = {
    "user_not_found",
    "users_not_found",
    "user_not_visible",
    "missing_scope",
    "unknown_method",
}


class Slack:
    def __init__(
        self,
        config: SlackConfig,
        secrets: SlackSecrets,
        session: aiohttp.ClientSession,
        new_session: Callable[[], aiohttp.ClientSession],
        shared: "RedisAllowances | None",
    ) -> None:
        self.facts: dict[str, Any] = {}
        self._secrets = secrets
        self._new_session = new_session
        self._api = SlackApi(session, config.api_url, secrets.bot_token)
        # Slack allows one post a second in a channel, and bursts of a size that it doesn't publish.
        self._paces = Paces(shared, "slack", after_refusal=[(1, 1.0)])
        self._users: TTLCache[str, ChatUser] = TTLCache(5_000, USER_CACHE_SECONDS)
        self._guests = Guests(self._api)
        self._direct: LRUCache[str, Place] = LRUCache(5_000)
        self._receiver: Receiver | None = None

    async def check(self) -> dict[str, Any]:
        identity = await self._api.write("auth.test")
        granted = identity.headers.get("x-oauth-scopes")
        scopes = {scope.strip() for scope in granted.split(",")} if granted else set(SCOPES)
        missing = [scope for scope in SCOPES if scope not in scopes]
        if "chat:write" in missing:
            raise Refused(
                f"The app lacks the scopes {', '.join(missing)}. Add them and reinstall the app."
            )
        if self._secrets.app_token:
            client = self._api.client
            assert client.session is not None
            socket_api = SlackApi(client.session, client.base_url, self._secrets.app_token)
            try:
                await socket_api.write("apps.connections.open")
            except Refused as refusal:
                raise Refused(f"The app-level token does not work. {refusal}") from None
        return {
            "team_id": identity.get("team_id"),
            "workspace": identity.get("team"),
            "bot_user_id": identity.get("user_id"),
            "bot_id": identity.get("bot_id"),
            "socket_mode": bool(self._secrets.app_token),
            "missing_permissions": missing,
        }

    async def channels(self) -> list[Channel]:
        """Slack's rate limit ends a long listing, so this leaves most of it for finding a name."""
        found = []
        try:
            async with aclosing(self._every_channel()) as channels:
                async for channel in channels:
                    found.append(channel)
                    if len(found) == MAX_LISTED:
                        break
        except Wait:
            if not found:
                raise
        return sorted(found, key=lambda one: one.name)

    async def _every_channel(self) -> AsyncGenerator[Channel, None]:
        # A person is waiting, and can paste a link sooner than a rate limit ends.
        listed = partial(
            self._api.pages, "conversations.list", "channels", patient=False, exclude_archived=True
        )
        try:
            async for entry in listed(types="public_channel,private_channel"):
                yield _channel(entry)
        except Refused as refusal:
            if refusal.code != "missing_scope":
                raise
            async for entry in listed(types="public_channel"):
                yield _channel(entry)

    async def channel(self, ref: str) -> Channel:
        channel_id = match[1] if (match := CHANNEL_ID.search(ref)) else await self._id_of(ref)
        try:
            answer = await self._api.read(
                "conversations.info", channel=channel_id, include_num_members=True
            )
        except Refused as refusal:
            if refusal.code == "missing_scope":
                return Channel(channel_id, channel_id, external=None)
            if refusal.code == "unknown_method":
                return Channel(channel_id, channel_id)
            raise
        entry = answer.get("channel") or {}
        if entry.get("is_archived"):
            raise Refused("The channel is archived. Unarchive it, or pick another.")
        channel = _channel({"id": channel_id, **entry})
        return replace(channel, external=channel.external or await self._guests.any_in(channel.id))

    async def _id_of(self, name: str) -> str:
        try:
            async with aclosing(self._every_channel()) as channels:
                async for channel in channels:
                    if channel.name.casefold() == name.removeprefix("#").casefold():
                        return channel.id
        except Wait:
            raise Refused(
                f"Slack stopped listing channels before {name}. Paste the channel's link or ID."
            ) from None
        raise Refused(f"The app sees no channel named {name}. If it is private, invite the app.")

    async def post(self, place: Place, message: Message, marker: str) -> str:
        try:
            return await self._post(place, message, marker)
        except Refused as refusal:
            if refusal.code != "not_in_channel":
                raise
            try:
                await self._api.write("conversations.join", channel=place.channel)
            except Refused:
                raise refusal from None
            return await self._post(place, message, marker)

    async def _post(self, place: Place, message: Message, marker: str) -> str:
        content = render(message)
        async with self._paces[place.channel].turn(marker):
            answer = await self._api.write(
                "chat.postMessage",
                channel=place.channel,
                thread_ts=place.root,
                unfurl_links=False,
                unfurl_media=False,
                metadata={"event_type": MARKER_TYPE, "event_payload": {"id": marker}},
                **content,
            )
        ts = str(answer["ts"])
        # Slack takes a reply to a deleted root, and puts it in the channel instead.
        stored = answer.get("message") or {}
        strayed = place.root and stored.get("ts") and not stored.get("thread_ts")
        if strayed and await self._is_deleted(place):
            with suppress(ChatError):
                await self.delete(place, ts)
            raise Gone("The thread's root was deleted in Slack.")
        return ts

    async def _is_deleted(self, place: Place) -> bool:
        try:
            await self._api.read(
                "conversations.replies", channel=place.channel, ts=place.root, limit=1
            )
        except ChatError as error:
            return isinstance(error, Gone)
        return False

    async def edit(self, place: Place, message_id: str, message: Message, marker: str) -> None:
        # An update keeps the metadata, and with it the marker.
        await self._api.write(
            "chat.update", channel=place.channel, ts=message_id, parse="none", **render(message)
        )

    async def delete(self, place: Place, message_id: str) -> None:
        with suppress(Gone):
            await self._api.write("chat.delete", channel=place.channel, ts=message_id)

    async def find(self, place: Place, marker: str, since: float) -> str | None:
        thread: dict[str, Any] = {"ts": place.root} if place.root else {}
        async for message in self._api.pages(
            "conversations.replies" if place.root else "conversations.history",
            "messages",
            channel=place.channel,
            oldest=f"{since:.6f}",
            include_all_metadata="true",
            **thread,
        ):
            payload = (message.get("metadata") or {}).get("event_payload") or {}
            # Another app could copy the metadata, which anyone in the workspace can read.
            ours = self.facts.get("bot_id")
            if payload.get("id") == marker and (not ours or message.get("bot_id", ours) == ours):
                return str(message["ts"])
        return None

    async def replies(self, place: Place, known: Mapping[str, str]) -> list[Heard]:
        found, absent, kept_since = [], dict(known), math.inf
        async for message in self._api.pages(
            "conversations.replies", "messages", channel=place.channel, ts=place.root
        ):
            absent.pop(message["ts"], None)
            if message.get("user") == self.facts["bot_user_id"]:
                kept_since = min(kept_since, float(message["ts"]))
            if message["ts"] != place.root:
                found.append(heard_from(place.channel, message, self.facts["bot_user_id"]))
            elif message.get("subtype") == "tombstone":
                found.append(
                    Heard(place.channel, message["ts"], message["ts"], "", 0, deleted=True)
                )
        # A deleted reply leaves no trace, and neither does one that a retention rule removed. But
        # that rule takes the oldest first, among the messages of each organization.
        for ts, author in absent.items():
            if float(ts) > kept_since and (await self.user(author, place.channel)).email:
                root = place.root or ts
                found.append(Heard(place.channel, root, ts, author, float(ts), deleted=True))
        return sorted(filter(None, found), key=lambda heard: heard.deleted)

    async def whisper(self, heard: Heard, note: Note) -> None:
        if heard.direct:
            await self.post(Place(heard.channel), note, heard.id)
            return
        # An ephemeral reply is shown only in a thread that already has replies.
        thread = heard.root if heard.root != heard.id else None
        await self._api.write(
            "chat.postEphemeral",
            channel=heard.channel,
            user=heard.user,
            thread_ts=thread,
            **render(note),
        )

    async def user(self, user_id: str, channel: str) -> ChatUser:
        if (known := self._users.get(user_id)) is None:
            try:
                entry = (await self._api.read("users.info", user=user_id)).get("user") or {}
            except Refused as refusal:
                # With a bad token nothing is known of the user, and their message has to wait.
                if refusal.code not in UNKNOWN_USER:
                    raise
                entry = {}
            known = self._users[user_id] = self._user({"id": user_id, **entry})
        return known

    async def user_by_email(self, email: str, channel: str | None = None) -> ChatUser | None:
        if (known := self._users.get(email)) is None:
            try:
                entry = (await self._api.read("users.lookupByEmail", email=email)).get("user")
            except Refused as refusal:
                if refusal.code not in UNKNOWN_USER:
                    raise
                return None
            if not entry:
                return None
            known = self._users[email] = self._user(entry)
        return known if known.email else None

    async def direct_place(self, user: ChatUser) -> Place:
        if (place := self._direct.get(user.id)) is None:
            answer = await self._api.write("conversations.open", users=user.id)
            place = self._direct[user.id] = Place(answer["channel"]["id"])
        return place

    def _user(self, entry: dict[str, Any]) -> ChatUser:
        profile = entry.get("profile") or {}
        teams = [entry.get("team_id"), *(entry.get("enterprise_user") or {}).get("teams", [])]
        vouched = (
            self.facts["team_id"] in teams
            and entry.get("is_email_confirmed", True)
            and not any(entry.get(flag) for flag in ("deleted", "is_bot", "is_stranger"))
        )
        name = (
            profile.get("real_name") or entry.get("real_name") or entry.get("name") or entry["id"]
        )
        return ChatUser(entry["id"], name, profile.get("email") if vouched else None)

    async def markdown(self, heard: Heard) -> str:
        names = {self.facts["bot_user_id"]: ""}
        for user_id in reading.mentioned_users(heard.content)[:MAX_NAMES]:
            if user_id not in names:
                names[user_id] = (await self.user(user_id, heard.channel)).name
        return reading.to_markdown(heard.content, names)

    def _receiver_for(self, sink: Sink) -> Receiver:
        if self._receiver is None:
            self._receiver = Receiver(self._api.client, self.facts, sink)
        return self._receiver

    async def receive(self, headers: Mapping[str, str], body: bytes, sink: Sink) -> Answer:
        return await self._receiver_for(sink).receive(self._secrets.signing_secret, headers, body)

    async def listen(self, sink: Sink, after_gap: Callable[[], Awaitable[None]]) -> None:
        if token := self._secrets.app_token:
            await self._receiver_for(sink).listen(self._new_session(), token, after_gap)


def _channel(entry: dict[str, Any]) -> Channel:
    return Channel(
        id=entry["id"],
        name=entry.get("name") or entry["id"],
        private=bool(entry.get("is_private")),
        external=bool(entry.get("is_ext_shared") or entry.get("is_pending_ext_shared")),
        members=entry.get("num_members"),
        joined=entry.get("is_member", True),
    )
