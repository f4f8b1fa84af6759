"""An agent on the official ACP SDK that plays the script in the folder named by its argument.

`script.json` holds a list of turns, each a list of steps. What the agent is told and allowed goes
to `heard.jsonl`.
"""

import asyncio
import json
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.request import Request, urlopen

import acp
from acp import schema

CALL_COST, CALL_TOKENS = 0.01, 100


def message(text):
    block = schema.TextContentBlock(type="text", text=text)
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=block)


class Agent:
    def __init__(self, folder):
        self.folder = folder

    def on_connect(self, client):
        self.client = client

    def note(self, **what):
        with (self.folder / "heard.jsonl").open("a") as file:
            print(json.dumps(what), file=file)

    async def initialize(self, protocol_version, **_):
        http = schema.McpCapabilities(http=True)
        able = schema.AgentCapabilities(load_session=True, mcp_capabilities=http)
        return schema.InitializeResponse(protocol_version=protocol_version, agent_capabilities=able)

    async def new_session(self, cwd, mcp_servers, **_):
        session_id = uuid.uuid4().hex
        (self.folder / f"{session_id}.session").write_text("0")
        self.note(server=mcp_servers[0].model_dump() if mcp_servers else None)
        self.servers = mcp_servers
        return schema.NewSessionResponse(session_id=session_id, config_options=self.choices())

    def choices(self):
        file = self.folder / "choices.json"
        return [
            schema.SessionConfigOptionSelect(
                type="select", id=kind, name=kind, category=kind, current_value=value, options=[]
            )
            for kind, value in (json.loads(file.read_text()) if file.exists() else {}).items()
        ]

    async def set_config_option(self, config_id, value, **_):
        self.note(chosen=[config_id, value])
        return schema.SetSessionConfigOptionResponse(config_options=self.choices())

    async def load_session(self, session_id, **_):
        if not (self.folder / f"{session_id}.session").exists():
            raise acp.RequestError.session_not_found(session_id)
        await self.client.session_update(session_id, message("Replayed. "))
        return schema.LoadSessionResponse()

    async def cancel(self, session_id, **_):
        self.note(cancelled=True)
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        self.note(prompt=prompt[0].text, session=session_id)
        self.cancelled = asyncio.Event()
        steps, *later = json.loads((self.folder / "script.json").read_text())
        (self.folder / "script.json").write_text(json.dumps(later))
        for number, step in enumerate(steps):
            await self.charge(session_id)
            match step:
                case "wait":
                    await self.client.session_update(session_id, message("Hmm"))
                    await self.cancelled.wait()
                    return schema.PromptResponse(stop_reason="cancelled")
                case str():
                    for piece in (step[:3], step[3:]):
                        await self.client.session_update(session_id, message(piece))
                case {"error": code}:
                    raise acp.RequestError(code, "Refused")
                case {"comment": body}:
                    self.comment(body)
                case _:
                    await self.call(session_id, str(number), step)
        return schema.PromptResponse(stop_reason="end_turn")

    def comment(self, body):
        hub = self.servers[0]
        headers = {each.name: each.value for each in hub.headers}
        headers |= {"Content-Type": "application/json", "Accept": "application/json"}
        params = {"name": "comment", "arguments": {"body": body}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        urlopen(Request(hub.url, json.dumps(call).encode(), headers)).close()

    async def charge(self, session_id):
        file = self.folder / f"{session_id}.session"
        file.write_text(str(calls := int(file.read_text()) + 1))
        update = schema.UsageUpdate(
            session_update="usage_update",
            used=1,
            size=9,
            cost=schema.Cost(amount=calls * CALL_COST, currency="USD"),
            cumulative_usage=schema.CumulativeUsage(total_tokens=calls * CALL_TOKENS),
        )
        await self.client.session_update(session_id, update)

    async def call(self, session_id, call_id, step):
        start = schema.ToolCallStart(session_update="tool_call", tool_call_id=call_id, **step)
        await self.client.session_update(session_id, start)
        options = [
            schema.PermissionOption(option_id=kind, name=kind, kind=kind)
            for kind in ("allow_always", "allow_once", "reject_once")
        ]
        answer = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id=call_id),
            options=options,
        )
        self.note(title=step["title"], answer=answer.outcome.option_id)
        if step["kind"] == "edit" and answer.outcome.option_id == "allow_once":
            Path(step["locations"][0]["path"]).write_text("edited\n")
        if step["title"] == "Really run" and answer.outcome.option_id == "allow_once":
            printed = subprocess.getoutput(step["raw_input"]["command"])
            self.note(printed=printed)
            block = schema.TextContentBlock(type="text", text=printed)
            shown = [schema.ContentToolCallContent(type="content", content=block)]
            done = schema.ToolCallProgress(
                session_update="tool_call_update", tool_call_id=call_id, content=shown
            )
            await self.client.session_update(session_id, done)


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent(Path(sys.argv[1]))))
