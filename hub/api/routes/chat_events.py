"""Where Slack and Teams deliver events. Each proves itself by a signature, not by a hub token."""

from aiohttp import web

from hub.api.calls import read_body
from hub.api.routing import Routes
from hub.chat.inbound.intake import sink_for
from hub.chat.platform import MAX_EVENT_BYTES
from hub.chat.platforms import Platforms
from hub.control_plane.access import missing
from hub.control_plane.hub import Hub

routes = Routes("Chat events", prefix="")


@routes.post("/chat/slack/{connection_id}/events", public=True)
async def slack_events(hub: Hub, request: web.Request, connection_id: str) -> web.Response:
    return await _receive(hub, request, "slack", connection_id)


@routes.post("/chat/teams/{connection_id}/messages", public=True)
async def teams_messages(hub: Hub, request: web.Request, connection_id: str) -> web.Response:
    return await _receive(hub, request, "teams", connection_id)


async def _receive(hub: Hub, request: web.Request, kind: str, connection_id: str) -> web.Response:
    if (platform := await hub.service(Platforms).find(connection_id, kind)) is None:
        raise missing("connection")
    refusal = f"An event can have at most {MAX_EVENT_BYTES:,} bytes."
    body = await read_body(request, MAX_EVENT_BYTES, refusal)
    answer = await platform.receive(request.headers, body, sink_for(hub.store, connection_id))
    return web.Response(status=answer.status, text=answer.body, content_type=answer.content_type)
