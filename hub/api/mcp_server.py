"""The only module that imports the MCP SDK, which is slow to load. It speaks ASGI, so one aiohttp
request is handed to it as that."""

import asyncio
from collections.abc import MutableMapping
from typing import Any

from aiohttp import web
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from hub import __version__
from hub.orchestration.tools.base import Holder
from hub.orchestration.tools.catalog import TOOLS, call_tool, tools_of
from hub.protocol.tools import MAX_ANSWER_BYTES

Message = MutableMapping[str, Any]


async def answer(holder: Holder, request: web.Request, body: bytes) -> web.Response:
    response, sent = web.Response(), bytearray()
    unread: asyncio.Queue[Message] = asyncio.Queue()
    unread.put_nowait({"type": "http.request", "body": body})

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.set_status(message["status"])
            for name, value in message["headers"]:
                response.headers.add(name.decode(), value.decode("latin-1"))
        sent.extend(message.get("body", b""))

    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
    }
    manager = StreamableHTTPSessionManager(_server(holder), stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request(scope, unread.get, send)
    response.body = bytes(sent)
    return response


def _server(holder: Holder) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        tools = await holder.hub.store.read(lambda db: tools_of(db, holder))
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations(read_only_hint=not tool.writes),
                    _meta={"anthropic/maxResultSizeChars": MAX_ANSWER_BYTES},
                )
                for tool in tools
            ]
        )

    async def call(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        said = await call_tool(holder, params.name, params.arguments or {})
        if all(tool.name != params.name for tool in TOOLS):  # MCP calls this a protocol error.
            raise MCPError(types.INVALID_PARAMS, said.text)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=said.text)], is_error=said.refused
        )

    return Server("hub", version=__version__, on_list_tools=list_tools, on_call_tool=call)
