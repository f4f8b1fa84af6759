"""Slack's Web API, Events API and Socket Mode, as its method reference describes them."""

import asyncio
import hashlib
import hmac
import json
import re
import time
import uuid

import jsonschema
from aiohttp import web

from tests.standins.chat import ChatStandIn, Person, Posted

SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "chat.delete": "chat:write",
    "conversations.list": "channels:read",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.join": "channels:join",
    "conversations.open": "im:write",
    "conversations.history": "channels:history",
    "conversations.replies": "channels:history",
    "users.info": "users:read",
    "users.list": "users:read",
    "users.lookupByEmail": "users:read.email",
}
OTHER_SCOPES = {"app_mentions:read", "groups:history", "groups:read", "im:history"}
# A post a second, with a short burst allowed. The others are calls a minute, by tier.
POSTING = [(3, 3)]
PER_MINUTE = dict.fromkeys(["conversations.list", "users.list"], 20)
PER_MINUTE |= dict.fromkeys(["conversations.members", "users.info", "chat.postEphemeral"], 100)
PING = re.compile(r"<([@!][^>|]*)")


class SlackError(Exception):
    pass


class SlackStandIn(ChatStandIn):
    kind = "slack"
    posting = r"chat\.postMessage"
    reading = r"conversations\.(history|replies)"
    updating = r"chat\.update"
    page_size = 999

    def __init__(self, *, specs=None, limits=False, team="T00FAKE00AA", bot="U00FAKEBOT01"):
        super().__init__(limits=limits)
        self.team, self.bot = team, bot
        self.token, self.app_token = f"xoxb-{team}", f"xapp-{team}"
        self.signing_secret = f"secret-of-{team}"
        self.scopes = {*SCOPES.values(), *OTHER_SCOPES}
        self.channels = {}
        self.guests = {}
        self.unknown_methods = set()
        self.sockets = []
        self._acks = {}
        self._last_ts = 0
        self._validators = {}
        for path in (specs / "slack/methods").glob("*.json") if specs else []:
            schema = json.loads(path.read_text())["args"] | {"additionalProperties": False}
            self._validators[path.stem] = jsonschema.Draft7Validator(schema)

    # What a test does.

    def connection(self):
        return {
            "kind": "slack",
            "name": f"Slack {self.team}",
            "config": {"api_url": f"{self.url}/api/"},
            "secrets": {"bot_token": self.token, "signing_secret": self.signing_secret},
        }

    def events_path(self, connection_id):
        return f"/chat/slack/{connection_id}/events"

    def add_channel(self, name, *, external=False, private=False, joined=True, id=None):
        id = id or f"C{len(self.channels):08}"
        self.channels[id] = {
            "id": id,
            "name": name,
            "is_private": private,
            "is_ext_shared": external,
            "is_member": joined,
            "is_archived": False,
            "num_members": 12,
        }
        return id

    def add_person(self, name, email, *, outsider=False, id=None):
        person = Person(id or f"U{len(self.people):08}", name, email, outsider)
        self.people[person.id] = person
        return person

    def invite_guest(self, channel):
        """Returns the events that say so."""
        guest = self.add_person("A guest", "guest@elsewhere.example")
        self.guests[guest.id] = channel
        joined = {"type": "member_joined_channel", "user": guest.id, "channel": channel}
        return [self.envelope(joined | {"channel_type": "C", "team": self.team})]

    def installed(self):
        return []

    def direct_channel(self, person):
        return self.add_channel("direct", id=f"D{person.id}")

    def say(self, person, channel, text, *, root=None, to_bot=False, file=None, **fields):
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        raw = {"text": f"<@{self.bot}> {text}" if to_bot else text, **fields}
        if file:
            raw |= {"subtype": "file_share", "files": [{"name": file[0], "permalink": file[1]}]}
        message = self.keep(Posted(channel, self._ts(), root, text, person, raw))
        event = self._stored(message) | {"channel": channel, "event_ts": message.id}
        events = [event, event | {"type": "app_mention"}] if to_bot else [event]
        return message, [self.envelope(event) for event in events]

    def edit(self, message, text):
        before = self._stored(message)
        ts = self._ts()
        message.text, message.edited = text, float(ts)
        message.raw |= {"text": text, "edited": {"user": message.author.id, "ts": ts}}
        return [self._change(message, ts, "message_changed", before, message=self._stored(message))]

    def preview_link(self, message):
        before = self._stored(message)
        after = before | {"attachments": [{"title": "A page"}]}
        return [self._change(message, self._ts(), "message_changed", before, message=after)]

    def delete(self, message):
        before = self._stored(message)
        message.deleted = True
        if self.thread(message.channel, message.id):
            tombstone = self._stored(message)
            return [self._change(message, self._ts(), "message_changed", before, message=tombstone)]
        return [self._change(message, self._ts(), "message_deleted", before, deleted_ts=message.id)]

    def envelope(self, event):
        return {
            "token": "unused",
            "type": "event_callback",
            "team_id": self.team,
            "api_app_id": "A00FAKEAPP01",
            "event_id": f"Ev{uuid.uuid4().hex[:10].upper()}",
            "event_time": int(time.time()),
            "authorizations": [{"team_id": self.team, "user_id": self.bot, "is_bot": True}],
            "event": event,
        }

    def from_another_tenant(self, payload):
        return payload | {"team_id": "TOTHER", "authorizations": [{"team_id": "TOTHER"}]}

    def signed(self, payload, *, forged=False, expired=False):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        timestamp = str(int(time.time()) - (360 if expired else 0))
        secret = "wrong" if forged else self.signing_secret
        digest = hmac.new(secret.encode(), f"v0:{timestamp}:".encode() + body, hashlib.sha256)
        headers = {
            "Content-Type": "application/json",
            "X-Slack-Request-Timestamp": timestamp,
            "X-Slack-Signature": f"v0={digest.hexdigest()}",
        }
        return headers, body

    async def push(self, payload):
        """Sends an event down the newest socket, and returns once it is acknowledged."""

        async def send():
            envelope_id = str(uuid.uuid4())
            ack = self._acks[envelope_id] = asyncio.Event()
            frame = {"type": "events_api", "envelope_id": envelope_id, "payload": payload}
            await self.sockets[-1].send_json(frame)
            await asyncio.wait_for(ack.wait(), 3)

        await asyncio.to_thread(self.run, send())

    async def cut_socket(self):
        """Closes the newest socket without the notice that Slack gives before replacing one."""
        await asyncio.to_thread(self.run, self.sockets[-1].close())

    def _change(self, target, ts, subtype, before, **fields):
        event = {"type": "message", "subtype": subtype, "channel": target.channel, "hidden": True}
        return self.envelope(
            event | {"ts": ts, "event_ts": ts, "previous_message": before} | fields
        )

    # What Slack does.

    def routes(self):
        return [web.route("*", "/api/{method}", self._call), web.get("/socket", self._socket)]

    def error(self, status):
        code = "ratelimited" if status == 429 else "fatal_error"
        return web.json_response({"ok": False, "error": code}, status=status)

    async def _call(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.body_exists
        args = await request.json() if is_json else {**request.query, **await request.post()}
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        self._validate(method, {"token": token, **args})
        if method == "chat.postMessage":
            wait = self.over_limit(args["channel"], POSTING)
        else:
            wait = self.over_limit(method, [(PER_MINUTE.get(method, 50), 60)])
        if wait:
            response = self.error(429)
            response.headers["Retry-After"] = str(wait)
            return response
        try:
            handler = getattr(self, "_" + method.replace(".", "_").lower(), None)
            if handler is None or method in self.unknown_methods:
                raise SlackError("unknown_method")
            if token != (self.app_token if method == "apps.connections.open" else self.token):
                raise SlackError("invalid_auth")
            is_denied = not self.may_read and re.fullmatch(self.reading, method)
            if is_denied or (method in SCOPES and SCOPES[method] not in self.scopes):
                answer = {"ok": False, "error": "missing_scope", "needed": SCOPES[method]}
            else:
                answer = {"ok": True, **handler(args)}
        except SlackError as error:
            answer = {"ok": False, "error": str(error)}
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    def _validate(self, method, args):
        """The reference types each argument as it is in a form, whichever way it was sent."""
        if validator := self._validators.get(method):
            typed = {}
            for name, value in args.items():
                kind = validator.schema["properties"].get(name, {}).get("type")
                if isinstance(value, dict | list):
                    value = json.dumps(value)
                elif isinstance(value, str) and kind in ("integer", "number"):
                    value = int(value)
                elif isinstance(value, str) and kind == "boolean":
                    value = {"1": True, "true": True, "0": False, "false": False}[value]
                typed[name] = value
            validator.validate(typed)

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        async for frame in socket:
            self._acks[frame.json()["envelope_id"]].set()
        return socket

    def _ts(self):
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        return f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"

    def _channel(self, args, *, as_member=True):
        channel = self.channels.get(args["channel"])
        if channel is None:
            raise SlackError("channel_not_found")
        if as_member and not channel["is_member"]:
            raise SlackError("not_in_channel")
        return channel

    def _message(self, args):
        message = self.messages.get((args["channel"], args["ts"]))
        if message is None or message.deleted:
            raise SlackError("message_not_found")
        return message

    def _stored(self, message, *, with_metadata=False):
        if message.deleted:
            stored = {
                "subtype": "tombstone",
                "user": "USLACKBOT",
                "text": "This message was deleted.",
            }
        elif message.author:
            stored = message.raw | {"user": message.author.id}
        else:
            stored = {"user": self.bot, "bot_id": "B00FAKEBOT01", "text": message.raw["text"]}
            if metadata := message.raw.get("metadata"):
                stored["metadata"] = (
                    metadata if with_metadata else {"event_type": metadata["event_type"]}
                )
        return {"type": "message", "ts": message.id, **stored} | (
            {"thread_ts": message.root} if message.root else {}
        )

    def _content(self, message, args, limit):
        if not args.get("text"):
            raise SlackError("no_text")
        if len(args["text"]) > limit:
            raise SlackError("msg_too_long")
        blocks = args.get("blocks") or []
        objects = [one for block in blocks for one in block.get("elements", [block.get("text")])]
        crowded = len(blocks) > 50 or any(len(block.get("elements", ())) > 10 for block in blocks)
        if crowded or not all(0 < len(one["text"]) <= 3000 for one in objects):
            raise SlackError("invalid_blocks")
        message.raw |= args
        message.text = args["text"]
        message.mentions = PING.findall(" ".join([args["text"], *(one["text"] for one in objects)]))
        if (
            args.get("link_names")
            or args.get("parse") == "full"
            or not all(one.get("verbatim") for one in objects)
        ):
            message.mentions += re.findall(r"@(?:here|channel|everyone)", args["text"])
        message.mentions = [mention.removeprefix("@") for mention in message.mentions]
        return message

    def _page(self, key, items, args):
        if int(args.get("limit", 100)) >= 1000:
            raise SlackError("invalid_limit")
        start = int(args.get("cursor") or 0)
        end = start + min(int(args.get("limit", 100)), self.page_size)
        more = end < len(items)
        return {
            key: items[start:end],
            "has_more": more,
            "response_metadata": {"next_cursor": str(end) if more else ""},
        }

    def _auth_test(self, args):
        return {"team": "Acme", "team_id": self.team, "user_id": self.bot, "bot_id": "B00FAKEBOT01"}

    def _apps_connections_open(self, args):
        return {"url": f"ws://127.0.0.1:{self.port}/socket"}

    def _chat_postmessage(self, args):
        channel = self._channel(args)["id"]
        if channel in self.broken_channels:
            raise SlackError("is_archived")
        root = args.get("thread_ts")
        parent = self.messages.get((channel, root))
        assert parent is None or parent.root is None, "thread_ts must be a root's"
        if parent is None or (parent.deleted and not self.thread(channel, root)):
            root = None
        message = self.keep(self._content(Posted(channel, self._ts(), root, ""), args, 40_000))
        return {"channel": channel, "ts": message.id, "message": self._stored(message)}

    def _chat_postephemeral(self, args):
        whisper = Posted(self._channel(args)["id"], self._ts(), args.get("thread_ts"), "")
        self._content(whisper, args, 40_000).mentions = [args["user"]]
        self.whispers.append(whisper)
        return {"message_ts": whisper.id}

    def _chat_update(self, args):
        message = self._message(args)
        if message.author:
            raise SlackError("cant_update_message")
        self._content(message, args, 4_000).edited = time.time()
        return {"channel": message.channel, "ts": message.id}

    def _chat_delete(self, args):
        message = self._message(args)
        if message.author:
            raise SlackError("cant_delete_message")
        message.deleted = True
        return {"channel": message.channel, "ts": message.id}

    def _conversations_list(self, args):
        if "private_channel" in args["types"] and "groups:read" not in self.scopes:
            raise SlackError("missing_scope")
        channels = [one for one in self.channels.values() if one["id"][0] == "C"]
        page = self._page("channels", channels, args)
        if args.get("exclude_archived") in ("true", "1"):  # So a page may be short, or empty.
            page["channels"] = [one for one in page["channels"] if not one["is_archived"]]
        return page

    def _conversations_info(self, args):
        return {"channel": self._channel(args, as_member=False)}

    def _conversations_members(self, args):
        channel = self._channel(args, as_member=False)["id"]
        members = [id for id in self.people if self.guests.get(id, channel) == channel]
        return self._page("members", members, args)

    def _conversations_join(self, args):
        channel = self._channel(args, as_member=False)
        if channel["is_private"]:
            raise SlackError("method_not_supported_for_channel_type")
        channel["is_member"] = True
        return {"channel": channel}

    def _conversations_open(self, args):
        if args["users"] not in self.people:
            raise SlackError("user_not_found")
        return {"channel": {"id": self.direct_channel(self.people[args["users"]])}}

    def _listing(self, messages, args):
        with_metadata = args.get("include_all_metadata") in ("true", "1")
        stored = [self._stored(one, with_metadata=with_metadata) for one in messages]
        return self._page("messages", stored, args)

    def _newer(self, messages, args):
        return [one for one in messages if float(one.id) > float(args.get("oldest", 0))]

    def _conversations_history(self, args):
        return self._listing(self._newer(self.roots(self._channel(args)["id"]), args)[::-1], args)

    def _conversations_replies(self, args):
        channel = self._channel(args)["id"]
        parent, replies = self.messages.get((channel, args["ts"])), self.thread(channel, args["ts"])
        if parent is None or (parent.deleted and not replies):
            raise SlackError("thread_not_found")
        return self._listing([parent, *self._newer(replies, args)], args)

    def _user(self, person):
        profile = {"real_name": person.name}
        if person.email and "users:read.email" in self.scopes:
            profile["email"] = person.email
        team = "TFOREIGN" if person.outsider else self.team
        user = {"id": person.id, "team_id": team, "profile": profile}
        return {"user": user | {"is_restricted": person.id in self.guests}}

    def _users_info(self, args):
        if args["user"] not in self.people:
            raise SlackError("user_not_found")
        return self._user(self.people[args["user"]])

    def _users_list(self, args):
        ours = [self._user(one)["user"] for one in self.people.values() if not one.outsider]
        return self._page("members", ours, args)

    def _users_lookupbyemail(self, args):
        for person in self.people.values():
            if (person.email or "").lower() == args["email"].lower() and not person.outsider:
                return self._user(person)
        raise SlackError("users_not_found")
