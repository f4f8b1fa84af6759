"""The MCP SDK's own client, holding one lease's token."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def access_of(runtime, claim):
    return await runtime.get(f"/runtime/leases/{claim['lease']['id']}/tools")


class Toolbox:
    def __init__(self, client):
        self.client = client

    async def listed(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return json.loads(result.content[0].text)

    async def refusal(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@asynccontextmanager
async def toolbox(runtime, claim, **options):
    access = await access_of(runtime, claim)
    headers = {"Authorization": f"Bearer {access['token']}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        transport = streamable_http_client(runtime.url + access["path"], http_client=http)
        async with Client(transport, **options) as client:
            yield Toolbox(client)
