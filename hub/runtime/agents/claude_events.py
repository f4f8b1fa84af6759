"""Claude Code's `stream-json` events."""

import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from hub.runtime.agents import denials
from hub.runtime.agents.lines import Event
from hub.runtime.agents.outages import outage_in
from hub.runtime.agents.turn import Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.host_settings import HUB_SERVER

_REFUSED_HOST = re.compile(r"^deny network-outbound ([\w.-]+):\d+", re.MULTILINE)
_MODEL_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeTurn(Turn):
    def __init__(self, counted: Usage, watcher: Watcher) -> None:
        super().__init__(counted, watcher)
        self._messages: set[str] = set()
        self._calls: dict[str, Event] = {}
        self._resets_at: float | None = None
        self._directory = Path()

    def read(self, event: Event) -> None:
        match event.get("type"), event.get("subtype"):
            case "system", "init":
                self._started(event)
            case "system", "permission_denied":
                self._denied(self._calls.get(event["tool_use_id"]))
            case "rate_limit_event", _ if event["rate_limit_info"]["status"] == "rejected":
                self._resets_at = event["rate_limit_info"].get("resetsAt")
            # Claude Code words a failed call as a message of its own.
            case "assistant", _ if event["message"]["model"] != "<synthetic>":
                self._spoke(event["message"])
            case "user", _:
                self._got_results(event["message"]["content"])
            case "result", _:
                self._ended(event)

    def _started(self, event: Event) -> None:
        self.session_id = event["session_id"]
        self._directory = Path(event.get("cwd", ""))
        for server in event["mcp_servers"]:
            if server["status"] in ("connected", "pending"):
                continue
            if server["name"] == HUB_SERVER:
                self.abandon("It could not reach the hub's tools. Its log on the host says why.")
            else:
                self.notices.append(f"The MCP server `{server['name']}` did not start.")

    def _spoke(self, message: Event) -> None:
        self.watcher.mark_active()
        self.heard = True
        # Each block of a message is an event, and repeats the message's usage.
        if message["id"] not in self._messages:
            self._messages.add(message["id"])
            self.add(_estimate(message))
        for block in message["content"]:
            if block["type"] == "text":
                self.watcher.transcribe(block["text"])
            elif block["type"] == "tool_use":
                self._calls[block["id"]] = block
                self.watcher.transcribe(f"{block['name']} {_json(block['input'])}")
                self._called(block["name"], block["input"])

    def _called(self, tool: str, given: dict[str, Any]) -> None:
        if tool == "Bash":
            self.running(given["command"])
        elif tool in ("Edit", "Write"):
            self.editing(given["file_path"])
        elif tool.startswith("mcp__"):
            _, server, name = tool.split("__", 2)
            self.calling(server, name, given)
        else:
            self.progress = ("reading", "Reading the repository")

    def _got_results(self, content: list[Event] | str) -> None:
        self.watcher.mark_active()
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_result":
                text = _text(block.get("content") or "")
                self.watcher.transcribe(text)
                if self._calls.pop(block["tool_use_id"], {}).get("name") == "Bash":
                    violations = text.rpartition("<sandbox_violations>")[2]
                    self.denials += map(denials.host, _REFUSED_HOST.findall(violations))
                    self.command_printed(text)

    def _denied(self, call: Event | None) -> None:
        match call:
            case {"name": "Bash", "input": {"command": command}}:
                self.denials.append(denials.command(command, self.allowed_commands or ()))
            case {"name": name, "input": {"file_path": path}} | {
                "name": name,
                "input": {"path": path},
            }:
                writing = name in ("Edit", "Write")
                self.denials.append(denials.file(path, self._directory, writing=writing))
            case {"name": name}:
                self.denials.append(denials.other(name))

    def _ended(self, event: Event) -> None:
        self.over.set()
        if not event["is_error"]:
            self.answer = event.get("result") or ""
        elif not self.abandoned:
            self.error = event.get("result") or "\n".join(event.get("errors") or [event["subtype"]])
            # An error under the subtype "success" is a model call that failed.
            if event["subtype"] == "success":
                self.outage = outage_in(self.error, event.get("api_error_status"), self._resets_at)
        if event["modelUsage"]:
            self.total = _sum(event["modelUsage"])
            # The total has an earlier turn's calls if that was ended politely, but not if it was
            # killed. Then its estimate stays booked, and only the turn's own share is right.
            share = _sum(event.get("model_usage_since_last_result") or {})
            self.used = max(self.total.beyond(self._counted), share, key=lambda each: each.tokens)


def _sum(models: dict[str, Event]) -> Usage:
    return Usage(
        cost=sum((Decimal(str(each["costUSD"])) for each in models.values()), Decimal(0)),
        tokens=sum(each[count] for each in models.values() for count in _MODEL_COUNTS),
    )


def _estimate(message: Event) -> Usage:
    """Until the result has the true figures. It errs low: a message is sent before it is whole."""
    counts = message["usage"]
    reads, writes = (counts.get(f"cache_{each}_input_tokens") or 0 for each in ("read", "creation"))
    usage = Usage(
        tokens=counts["input_tokens"] + reads + writes + counts["output_tokens"],
        cache_reads=reads,
        cache_writes=writes,
        output=counts["output_tokens"],
    )
    return usage.priced(message["model"]) or usage


def _text(content: str | list[Event]) -> str:
    return content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
