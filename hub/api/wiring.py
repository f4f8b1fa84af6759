"""Puts the API on an aiohttp application."""

from functools import cache, partial

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import to_json

from hub.api import mcp
from hub.api.calls import Call
from hub.api.openapi import openapi_document
from hub.api.problems import problem_documents
from hub.api.routes import all_endpoints
from hub.api.routing import PREFIX, Endpoint
from hub.control_plane.hub import Hub

BURST_SECONDS = 2


def install(app: web.Application, hub: Hub) -> None:
    per_second = hub.settings.rate_limit
    advice = f"This token may make {per_second:g} requests a second (HUB_RATE_LIMIT). Slow down."
    rate_limit = hub.rate_limit("api", per_second, per_second * BURST_SECONDS, advice)

    def serve(endpoint: Endpoint) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return await Call(hub, endpoint, request).answer(rate_limit)

        return handle

    app.middlewares.append(problem_documents)
    # aiohttp tries the routes under one prefix in turn, so the busiest go first.
    for endpoint in sorted(all_endpoints(), key=lambda each: each.tag not in ("Tasks", "Runtime")):
        app.router.add_route(endpoint.method, endpoint.path, serve(endpoint))
    app.router.add_post(mcp.PATH, partial(mcp.serve_mcp, hub, rate_limit))
    app.router.add_get(f"{PREFIX}/openapi.json", _openapi)


async def _openapi(request: web.Request) -> web.Response:
    return web.Response(body=_openapi_json(), content_type="application/json")


@cache
def _openapi_json() -> bytes:
    return to_json(openapi_document(all_endpoints()))
