"""Entra sign-in, the Bot Connector and Microsoft Graph's channel messages, for one tenant."""

import html
import json
import time
import uuid
from datetime import UTC, datetime
from functools import cache

import jsonschema
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.standins.chat import ChatStandIn, Person, Posted

SENDING = [(7, 1), (8, 2), (60, 30), (1_800, 3_600)]
PER_TENANT = [(50, 1)]
TEAM = "19:8j-Mnacwmq2QFDbzykeQH5v55m6cN1X3QJ5viHvGIIQ1@thread.tacv2"
GROUP = "99999999-0000-0000-0000-000000000000"
BOT_NAME = "hub"


@cache
def signing_key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def refusal(error, code):
    return error(text=json.dumps({"error": {"code": code}}), content_type="application/json")


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def text_of(node):
    """What a person sees of an Adaptive Card, with each link's address after its label."""
    if isinstance(node, list):
        return "\n".join(map(text_of, node))
    if node["type"] == "RichTextBlock":
        return "".join(map(text_of, node["inlines"]))
    if node["type"] == "Action.OpenUrl":
        return f"{node.get('title', '')} <{node['url']}>"
    if "text" in node:
        return node["text"] + (text_of(node["selectAction"]) if "selectAction" in node else "")
    return text_of([*node.get("body", []), *node.get("items", []), *node.get("actions", [])])


class TeamsStandIn(ChatStandIn):
    kind = "teams"
    posting = r"/v3/conversations(/[^/]+/activities)?$"
    reading = r"^/graph/"
    updating = r"/activities/\d+$"
    page_size = 50

    def __init__(self, *, specs=None, limits=False, tenant="a1b2c3d4-e5f6-7890-abcd-ef1234567890"):
        super().__init__(limits=limits)
        self.tenant, self.app_id = tenant, "11111111-2222-3333-4444-555555555555"
        self.client_secret = "a-client-secret"
        self.key_id = "first"
        self.channels = {}
        self.tokens = {}
        self._last_id = 0
        self._definitions = None
        if specs:
            swagger = json.loads((specs / "teams/ConnectorAPI.swagger.json").read_text("utf-8-sig"))
            self._definitions = swagger["definitions"]
            for name in ("Activity", "ConversationParameters", "Attachment", "ChannelAccount"):
                self._definitions[name]["additionalProperties"] = False

    # What a test does.

    @property
    def service_url(self):
        return f"{self.url}/amer/{self.tenant}/"

    def connection(self):
        return {
            "kind": "teams",
            "name": f"Teams {self.tenant[:8]}",
            "config": {
                "app_id": self.app_id,
                "tenant_id": self.tenant,
                "login_url": f"{self.url}/login",
                "openid_url": f"{self.url}/openid",
                "graph_url": f"{self.url}/graph",
            },
            "secrets": {"client_secret": self.client_secret},
        }

    def events_path(self, connection_id):
        return f"/chat/teams/{connection_id}/messages"

    def add_channel(self, name, *, external=False, private=False, id=None):
        id = id or f"19:{len(self.channels):032x}@thread.tacv2"
        kind = "shared" if external else "private" if private else "standard"
        self.channels[id] = {"id": id, "name": None if name == "General" else name, "type": kind}
        return id

    def add_person(self, name, email, *, outsider=False, id=None):
        person = Person(id or str(uuid.uuid4()), name, email, outsider)
        self.people[person.id] = person
        return person

    def invite_guest(self, channel):
        """Into the whole team. Returns the activities that say so."""
        guest = self.add_person("A guest", "guest@elsewhere.example", outsider=True)
        added = [{"id": f"29:{guest.id}", "aadObjectId": guest.id}]
        notice = Posted(TEAM, "0", None, "", Person("inviter", "An admin", None))
        return [self._activity("conversationUpdate", notice, membersAdded=added)]

    def installed(self):
        """The activities that adding the app to the team sends."""
        installer = Person("installer", "An admin", None)
        return [
            self._activity(
                "installationUpdate", Posted(TEAM, "0", None, "", installer), action="add"
            )
        ]

    def direct_channel(self, person):
        return f"a:{person.id}"

    def say(self, person, channel, text, *, root=None, to_bot=False, file=None, markup=None):
        raw = {"to_bot": to_bot, "file": file, "markup": markup}
        message = self.keep(Posted(channel, self._id(), root, text, person, raw))
        return message, [self._activity("message", message, **self._body(message))]

    def edit(self, message, text):
        message.text, message.edited = text, time.time()
        return self.preview_link(message)

    def preview_link(self, message):
        activity = self._activity("messageUpdate", message, **self._body(message))
        activity["channelData"]["eventType"] = "editMessage"
        return [activity]

    def delete(self, message):
        message.deleted = True
        if message.author is None:
            return []  # A bot hears nothing when its own message is deleted.
        activity = self._activity("messageDelete", message)
        activity["channelData"]["eventType"] = "softDeleteMessage"
        return [activity]

    def from_another_tenant(self, payload):
        return payload | {
            "channelData": payload["channelData"] | {"tenant": {"id": str(uuid.uuid4())}}
        }

    def signed(self, payload, *, forged=False, expired=False, **claims):
        claims = {
            "iss": "https://api.botframework.com",
            "aud": self.app_id,
            "exp": int(time.time()) + (-360 if expired else 3600),
            "serviceurl": self.service_url,
        } | claims
        key = signing_key("forged" if forged else self.key_id)
        token = jwt.encode(claims, key, "RS256", headers={"kid": self.key_id})
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}, body

    def _id(self):
        self._last_id = max(self._last_id + 1, time.time_ns() // 10**6)
        return str(self._last_id)

    def _html(self, message, mention):
        markup = (
            message.raw["markup"] or f"<p>{html.escape(message.text).replace(chr(10), '<br>')}</p>"
        )
        return markup.replace("<p>", f"<p>{mention}&nbsp;", 1) if message.raw["to_bot"] else markup

    def _files(self, message):
        file = message.raw["file"]
        return (
            [{"contentType": "reference", "name": file[0], "contentUrl": file[1]}] if file else []
        )

    def _body(self, message):
        tag = f"<at>{BOT_NAME}</at>"
        span = f'<span itemtype="http://schema.skype.com/Mention" itemid="0">{BOT_NAME}</span>'
        mention = {
            "type": "mention",
            "text": tag,
            "mentioned": {"id": f"28:{self.app_id}", "name": BOT_NAME},
        }
        return {
            "text": f"{tag} {message.text}" if message.raw["to_bot"] else message.text,
            "entities": [mention] if message.raw["to_bot"] else [],
            "attachments": [
                {"contentType": "text/html", "content": self._html(message, span)},
                *self._files(message),
            ],
        }

    def _activity(self, kind, message, **fields):
        data = {"tenant": {"id": self.tenant}}
        if message.channel.startswith("a:"):
            conversation = {"conversationType": "personal", "id": message.channel}
        else:
            thread = f"{message.channel};messageid={message.root or message.id}"
            conversation = {"conversationType": "channel", "id": thread}
            data |= {"team": {"id": TEAM}, "channel": {"id": message.channel}}
        author = message.author
        return {
            "type": kind,
            "id": message.id,
            "timestamp": moment(message.created if kind == "message" else time.time()),
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "from": {"id": f"29:{author.id}", "name": author.name, "aadObjectId": author.id},
            "recipient": {"id": f"28:{self.app_id}", "name": BOT_NAME},
            "conversation": conversation,
            "channelData": data,
            **fields,
        }

    # What Microsoft does.

    def routes(self):
        v3 = f"/amer/{self.tenant}/v3"
        messages = f"/graph/teams/{GROUP}/channels/{{channel}}/messages"
        return [
            web.post("/login/{tenant}/oauth2/v2.0/token", self._sign_in),
            web.get("/openid", self._metadata),
            web.get("/keys", self._keys),
            web.get(v3 + "/teams/{team}", self._team),
            web.get(v3 + "/teams/{team}/conversations", self._channels),
            web.post(v3 + "/conversations", self._create),
            web.post(v3 + "/conversations/{conversation}/activities", self._send),
            web.put(v3 + "/conversations/{conversation}/activities/{id}", self._update),
            web.delete(v3 + "/conversations/{conversation}/activities/{id}", self._delete),
            web.get(v3 + "/conversations/{conversation}/members/{id}", self._one_member),
            web.get(v3 + "/conversations/{conversation}/pagedmembers", self._members),
            web.get(messages, self._read),
            web.get(messages + "/{root}/replies", self._read),
        ]

    def error(self, status):
        code = "Throttled" if status == 429 else "ServiceError"
        return web.json_response({"error": {"code": code}}, status=status)

    async def handle(self, request, handler):
        host = {"amer": "api.botframework.com", "graph": "graph.microsoft.com"}.get(
            request.path.split("/")[1]
        )
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if host and self.tokens.get(token) != (self.tenant, f"https://{host}/.default"):
            raise refusal(web.HTTPUnauthorized, "Unauthorized")
        return await handler(request)

    async def _sign_in(self, request):
        form, tenant = await request.post(), request.match_info["tenant"]
        assert form["grant_type"] == "client_credentials"
        # The shared tenant issues a token too, which the connector then refuses.
        if tenant not in (self.tenant, "botframework.com"):
            return web.json_response(
                {"error": "invalid_request", "error_codes": [90002]}, status=400
            )
        if form["client_id"] != self.app_id:
            return web.json_response(
                {"error": "unauthorized_client", "error_codes": [700016]}, status=400
            )
        if form["client_secret"] != self.client_secret:
            return web.json_response(
                {"error": "invalid_client", "error_codes": [7000215]}, status=401
            )
        token = uuid.uuid4().hex
        self.tokens[token] = (tenant, form["scope"])
        return web.json_response(
            {"token_type": "Bearer", "expires_in": 3599, "access_token": token}
        )

    async def _metadata(self, request):
        return web.json_response({"jwks_uri": f"{self.url}/keys"})

    async def _keys(self, request):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(
            signing_key(self.key_id).public_key(), as_dict=True
        )
        return web.json_response(
            {"keys": [key | {"kid": self.key_id, "endorsements": ["msteams"]}]}
        )

    async def _team(self, request):
        return web.json_response({"id": TEAM, "name": "Acme", "aadGroupId": GROUP})

    async def _channels(self, request):
        return web.json_response({"conversations": list(self.channels.values())})

    async def _checked(self, request, definition):
        text = await request.text()
        body = json.loads(text)
        if (size := len(json.dumps(body, ensure_ascii=False).encode("utf-16-le"))) > 100 * 1024:
            raise web.HTTPRequestEntityTooLarge(
                100 * 1024, size, text='{"error": {"code": "MessageSizeTooBig"}}'
            )
        if self._definitions:
            schema = {"$ref": f"#/definitions/{definition}", "definitions": self._definitions}
            jsonschema.Draft4Validator(schema).validate(body)
        return body

    def _throttle(self, key, windows):
        if wait := self.over_limit(key, windows):
            error = refusal(web.HTTPTooManyRequests, "Throttled")
            error.headers["Retry-After"] = str(wait)
            raise error

    def _content(self, message, activity):
        assert "replyToId" not in activity
        (attachment,) = activity["attachments"]
        assert not activity.get("text"), "Teams splits text and a card into two messages"
        card = attachment["content"]
        message.raw, message.text = activity, text_of(card)
        message.mentions = [one["mentioned"]["id"] for one in card["msteams"].get("entities", [])]
        return message

    def _post(self, channel, root, activity):
        message = self._content(Posted(channel, self._id(), root, ""), activity)
        if channel.startswith("a:"):
            self.whispers.append(message)
            message.mentions = [channel.removeprefix("a:")]
            return self.keep(message)
        parent = self.messages.get((channel, root))
        if channel in self.broken_channels:
            raise refusal(web.HTTPForbidden, "BotNotInConversationRoster")
        if channel not in self.channels or (root and (parent is None or parent.deleted)):
            raise refusal(web.HTTPNotFound, "ConversationNotFound")
        self._throttle(self.tenant, PER_TENANT)
        self._throttle(channel, SENDING)
        return self.keep(message)

    async def _create(self, request):
        body = await self._checked(request, "ConversationParameters")
        assert body["channelData"]["tenant"]["id"] == self.tenant
        if not body.get("isGroup"):
            member_id = body["members"][0]["id"]
            person = self.people.get(member_id.removeprefix("29:"))
            # An Entra id is enough only for someone who has the app in a chat of their own.
            has_app = any(one.author for one in self.shown(f"a:{member_id}"))
            if person is None or person.outsider or not (member_id.startswith("29:") or has_app):
                raise refusal(web.HTTPForbidden, "ForbiddenOperationException")
            return web.json_response({"id": self.direct_channel(person)}, status=201)
        root = self._post(body["channelData"]["channel"]["id"], None, body["activity"])
        return web.json_response(
            {"id": f"{root.channel};messageid={root.id}", "activityId": root.id}, status=201
        )

    async def _send(self, request):
        channel, _, root = request.match_info["conversation"].partition(";messageid=")
        message = self._post(channel, root or None, await self._checked(request, "Activity"))
        return web.json_response({"id": message.id}, status=201)

    def _own_message(self, request):
        channel = request.match_info["conversation"].partition(";")[0]
        message = self.messages.get((channel, request.match_info["id"]))
        if message is None or message.deleted:
            raise refusal(web.HTTPNotFound, "ActivityNotFoundInConversation")
        if message.author:
            raise refusal(web.HTTPForbidden, "NotEnoughPermissions")
        return message

    async def _update(self, request):
        message = self._content(
            self._own_message(request), await self._checked(request, "Activity")
        )
        message.edited = time.time()
        return web.json_response({"id": message.id})

    async def _delete(self, request):
        self._own_message(request).deleted = True
        return web.Response()

    def _member(self, person):
        return {
            "id": f"29:{person.id}",
            "aadObjectId": person.id,
            "name": person.name,
            "email": person.email,
            "tenantId": self.tenant,
            "userRole": "guest" if person.outsider else "user",
        }

    async def _one_member(self, request):
        person = self.people.get(request.match_info["id"].removeprefix("29:"))
        if person is None:
            raise refusal(web.HTTPNotFound, "MemberNotFoundInConversation")
        return web.json_response(self._member(person))

    async def _members(self, request):
        assert 50 <= int(request.query.get("pageSize", 200)) <= 500
        start, people = int(request.query.get("continuationToken", 0)), list(self.people.values())
        end = start + self.page_size
        page = {"members": [self._member(person) for person in people[start:end]]}
        return web.json_response(
            page | ({"continuationToken": str(end)} if end < len(people) else {})
        )

    def _in_graph(self, message):
        stored = {
            "id": message.id,
            "messageType": "message",
            "createdDateTime": moment(message.created),
            "lastEditedDateTime": message.edited and moment(message.edited),
            "deletedDateTime": None,
        }
        if message.deleted:
            empty = {"contentType": "html", "content": ""}
            return stored | {"deletedDateTime": moment(time.time()), "from": None, "body": empty}
        if message.author is None:
            cards = [
                one | {"content": json.dumps(one["content"])} for one in message.raw["attachments"]
            ]
            body = {"contentType": "html", "content": '<attachment id="1"></attachment>'}
            return stored | {
                "from": {"application": {"id": self.app_id}, "user": None},
                "body": body,
                "attachments": cards,
            }
        mention = {
            "id": 0,
            "mentionText": BOT_NAME,
            "mentioned": {"application": {"id": self.app_id}},
        }
        return stored | {
            "from": {"application": None, "user": {"id": message.author.id}},
            "body": {
                "contentType": "html",
                "content": self._html(message, f'<at id="0">{BOT_NAME}</at>'),
            },
            "mentions": [mention] if message.raw["to_bot"] else [],
            "attachments": self._files(message),
        }

    async def _read(self, request):
        if not self.may_read:
            raise refusal(web.HTTPForbidden, "Forbidden")
        channel, root = request.match_info["channel"], request.match_info.get("root")
        self._throttle(("graph", channel), [(1, 1)])
        assert int(request.query["$top"]) <= 50
        everything = reversed(list(self.messages.values()))
        messages = [one for one in everything if (one.channel, one.root) == (channel, root)]
        start = int(request.query.get("$skiptoken", 0))
        end = start + self.page_size
        page = {"value": [self._in_graph(one) for one in messages[start:end]]}
        if "$expand" in request.query:
            for one in page["value"]:
                one["replies"] = [
                    self._in_graph(reply) for reply in self.thread(channel, one["id"])
                ]
        if end < len(messages):
            page["@odata.nextLink"] = str(request.url.update_query({"$skiptoken": end}))
        return web.json_response(page)
