"""The bridge's side of the Agent Client Protocol. Imported on first use, as the SDK is large."""

import asyncio
import json
import re
import shlex
from contextlib import suppress
from decimal import Decimal
from fnmatch import fnmatch
from typing import Any, cast
from urllib.parse import urlsplit

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from hub.runtime.agents import denials
from hub.runtime.agents.commands import is_allowed
from hub.runtime.agents.lines import Event
from hub.runtime.agents.outages import outage_in
from hub.runtime.agents.turn import Order, Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.host_settings import HUB_SERVER, McpServer
from hub.runtime.processes.program import cancel_all, feed, to_the_end
from hub.runtime.sandbox import srt

CANCEL_SECONDS = 1
_OUTAGE_STATUS = {-32000: 401, -32003: 429, -32004: 503}
_UNASKED_MODE = re.compile(r"bypass|yolo|full.?access", re.IGNORECASE)
_WRITING = ("edit", "delete", "move")


class AcpTurn(Turn):
    """It is the SDK's transport too, so that the agent runs under the bridge's supervisor."""

    def __init__(self, counted: Usage, watcher: Watcher, order: Order) -> None:
        super().__init__(counted, watcher)
        self._order = order
        self._incoming: asyncio.Queue[Event | None] = asyncio.Queue()
        self._pipe: asyncio.Future[asyncio.WriteTransport] = asyncio.Future()
        self._prompted = False
        self._message: list[str] = []
        self._calls: dict[str, Event] = {}

    def read(self, event: Event) -> None:
        self._incoming.put_nowait(event)

    def read_complaint(self, line: str) -> None:
        if refused := srt.REFUSED_HOST.match(line):
            self.denials.append(denials.host(refused[1]))
        elif not srt.CHATTER.match(line):
            super().read_complaint(line)

    async def receive(self) -> Event | None:
        return await self._incoming.get()

    async def send(self, message: Event) -> None:
        feed(await self._pipe, json.dumps(message).encode() + b"\n")

    async def close(self) -> None:
        self._incoming.put_nowait(None)

    async def converse(self, argv: list[str]) -> None:
        async def run() -> None:
            try:
                self.exit_code = await self._order.launcher.run(
                    argv, stdin=self._pipe.set_result, stdout=self.stdout, stderr=self.stderr
                )
            finally:
                await self.close()

        program = asyncio.create_task(run())
        agent = acp.connect_to_agent(cast(acp.Client, self), self)
        talk = asyncio.create_task(self._talk(agent))
        try:
            await asyncio.wait([talk, program], return_when="FIRST_COMPLETED")
            # An agent may exit as soon as it has answered.
            await asyncio.wait([talk], timeout=CANCEL_SECONDS)
        finally:
            await to_the_end(self._end(agent, talk, program))
        for task in (program, talk):
            if not task.cancelled():
                task.result()

    async def _end(self, agent: ClientSideConnection, *tasks: asyncio.Task[None]) -> None:
        talk, program = tasks
        if self.session_id and not (talk.done() or program.done()):
            await agent.cancel(self.session_id)
            await asyncio.wait([talk], timeout=CANCEL_SECONDS)
        if self._pipe.done():
            self._pipe.result().close()
            await asyncio.wait([program], timeout=CANCEL_SECONDS)
        await cancel_all(*tasks)
        await agent.close()

    async def _talk(self, agent: ClientSideConnection) -> None:
        try:
            await self._prompt(agent)
        except acp.RequestError as error:
            self.error = f"{error} {json.dumps(error.data) if error.data else ''}".strip()
            # Some agents answer with the provider's own HTTP status.
            status = _OUTAGE_STATUS.get(error.code, error.code if error.code >= 400 else None)
            self.outage = outage_in(self.error, status) if status or self._prompted else None
        except ValidationError as error:
            self.error = f"Its answer does not follow the protocol: {error.errors()[0]['msg']}."
        except ConnectionError:
            pass  # It has exited, and its last words say why.

    async def _prompt(self, agent: ClientSideConnection) -> None:
        greeting = await agent.initialize(acp.PROTOCOL_VERSION, schema.ClientCapabilities())
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            self.error = f"It speaks version {greeting.protocol_version} of the protocol, not 1."
            return
        able = greeting.agent_capabilities or schema.AgentCapabilities()
        http = bool(able.mcp_capabilities and able.mcp_capabilities.http)
        servers = {name: each for name, each in self._order.servers.items() if each.command or http}
        where: dict[str, Any] = {
            "cwd": str(self._order.launcher.directory),
            "mcp_servers": [_server(name, each) for name, each in servers.items()],
        }
        session: Any
        if (session_id := self._order.session_id) is None:
            session = await agent.new_session(**where)
            session_id = session.session_id
        elif able.session_capabilities and able.session_capabilities.resume:
            session = await agent.resume_session(session_id=session_id, **where)
        elif able.load_session:
            session = await agent.load_session(session_id=session_id, **where)
        else:
            self.error = "It can't resume a conversation."
            return
        choices = {each.category: each for each in session.config_options or ()}
        modes = [session.modes.current_mode_id] if session.modes else []
        modes += [str(choices["mode"].current_value)] if "mode" in choices else []
        if mode := next(filter(_UNASKED_MODE.search, modes), None):
            self.error = f"It is in its {mode!r} mode, which asks no permission. Turn that off."
            return
        if (model := self._order.model) and "model" in choices:
            await agent.set_config_option(choices["model"].id, session_id, model)
        elif model:
            self.notices.append(f"This agent can't be told to use `{model}`, so it uses its own.")
        # Loading replays the whole conversation, which the SDK passes on in tasks of their own.
        await asyncio.sleep(0)
        self.session_id, self._prompted = session_id, True
        text = self._order.prompt(HUB_SERVER in servers)
        block = schema.TextContentBlock(type="text", text=text)
        answer = await agent.prompt(session_id=session_id, prompt=[block])
        await asyncio.sleep(0)
        message = self._take_message()
        if answer.stop_reason == "end_turn":
            self.answer = message
        else:
            self.error = f"It stopped early: {answer.stop_reason}. {message}".strip()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self._prompted or session_id != self.session_id:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._message.append(text)
            case schema.ToolCallStart():
                self._take_message()
                self.watcher.transcribe(update.title)
                self._show(self._call(update))
            case schema.ToolCallProgress():
                self._call(update)
            case schema.AgentThoughtChunk() | schema.AgentPlanUpdate():
                self.progress = ("planning", "Thinking")
            case schema.UsageUpdate():
                self._meter(update)
                return
            case _:
                return
        self.heard = True
        self.watcher.mark_active()

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        if denial := self._objection(self._call(tool_call)):
            self.denials.append(denial)
        # Never "always": the agent would remember it, and stop asking.
        for option in options:
            if option.kind == ("reject_once" if denial else "allow_once"):
                chosen = schema.AllowedOutcome(option_id=option.option_id, outcome="selected")
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _objection(self, call: Event) -> str | None:
        boundary, kind, title = self._order.boundary, call.get("kind"), call.get("title", "")
        if kind == "execute":
            command, listed = _command(call), self.allowed_commands
            allowed = listed is None or (command and is_allowed(command, listed))
            refused = boundary.read_only or not allowed
            return denials.command(command or title, listed or ()) if refused else None
        if kind == "fetch":
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                if host := urlsplit(call["raw_input"]["url"]).hostname:
                    is_open = any(fnmatch(host, each) for each in boundary.hosts)
                    return None if is_open else denials.host(host)
        if kind in ("read", "search", *_WRITING) and (paths := _paths(call)):
            writing = kind in _WRITING
            may = boundary.may_write if writing else boundary.may_read
            here = self._order.launcher.directory
            outside = (each for each in paths if not may(here / each))
            return next((denials.file(each, here, writing=writing) for each in outside), None)
        # The protocol has no field that names a tool's server.
        words = set(re.split(r"__|[^\w-]+", str(call.get("name", title)))) | {
            title.partition("_")[0]
        }
        if kind == "think" or (
            kind in (None, "other") and not words.isdisjoint(self._order.servers)
        ):
            return None
        return denials.other(title or str(kind))

    def _call(self, update: Any) -> Event:
        """Each message about a call holds only what has changed."""
        call = self._calls.setdefault(update.tool_call_id, {})
        call |= update.model_dump(exclude_none=True, exclude={"content", "raw_output"})
        if call.get("kind") == "execute":
            for part in update.content or ():
                if isinstance(block := getattr(part, "content", None), schema.TextContentBlock):
                    self.command_printed(block.text)
        return call

    def _show(self, call: Event) -> None:
        if call.get("kind") == "execute":
            self.running(_command(call))
        elif call.get("kind") in _WRITING:
            self.editing(next(iter(_paths(call)), "a file"))
        elif call.get("kind") in ("read", "search", "fetch"):
            self.progress = ("reading", "Reading")
        else:
            self.progress = ("working", "Using a tool")

    def _meter(self, update: schema.UsageUpdate) -> None:
        dollars = update.cost.amount if update.cost and update.cost.currency == "USD" else 0
        tokens = update.cumulative_usage.total_tokens if update.cumulative_usage else 0
        reported = Usage(cost=Decimal(str(dollars)), tokens=tokens)
        # A total never falls, unless the agent counts from nothing each time that it is started.
        if 0 < reported.cost < self.total.cost or 0 < reported.tokens < self.total.tokens:
            self.total = self.used
        self.add(reported.beyond(self.total))

    def _take_message(self) -> str:
        message, self._message = "".join(self._message), []
        self.watcher.transcribe(message)
        return message


def _command(call: Event) -> str:
    match call.get("raw_input"):
        case {"command": str(command)} | {"command": [_, "-c" | "-lc", str(command)]}:
            return command
        case {"command": [*words]}:
            return shlex.join(map(str, words))
    return ""


def _paths(call: Event) -> list[str]:
    given = call.get("raw_input")
    named = [given.get(key) for key in ("path", "file_path")] if isinstance(given, dict) else []
    located = [each["path"] for each in call.get("locations", [])]
    return [each for each in (*located, *named) if isinstance(each, str)]


def _server(name: str, server: McpServer) -> schema.HttpMcpServer | schema.McpServerStdio:
    if server.url:
        headers = [schema.HttpHeader(name=key, value=each) for key, each in server.headers.items()]
        return schema.HttpMcpServer(type="http", name=name, url=server.url, headers=headers)
    env = [schema.EnvVariable(name=key, value=each) for key, each in server.env.items()]
    return schema.McpServerStdio(
        name=name, command=str(server.command), args=[*server.args], env=env
    )
