"""Codex's `exec --json` events, and what only its saved conversation holds."""

import json
import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from hub.runtime.agents import denials
from hub.runtime.agents.commands import READING, REFUSAL
from hub.runtime.agents.lines import Event, Lines, event_in
from hub.runtime.agents.outages import outage_in
from hub.runtime.agents.turn import Turn, Watcher
from hub.runtime.agents.usage import Usage

# A refused command or patch has no event, only a line on standard error.
_REFUSED_COMMAND = re.compile(re.escape(REFUSAL) + r'("(?:\\.|[^"\\])*")')
_REFUSED_HOST = re.compile(r'Network access to \\?"([\w.-]+)\\?" was blocked')
_REFUSED_PATCH = re.compile(r"error=(patch rejected: [^;]+)")
_SAVED_KINDS = re.compile(rb'"(?:token_count|turn_context|function_call(?:_output)?)"')
_CHUNK_BYTES = 1_000_000


class CodexTurn(Turn):
    def __init__(self, counted: Usage, watcher: Watcher, home: Path, resumes: str | None) -> None:
        super().__init__(counted, watcher)
        self._sessions = home / "sessions"
        self._resumes = resumes
        self._message = ""
        self._model = ""
        self._resets_at: float | None = None
        self._rollout: Path | None = None
        self._rollout_read = 0
        self._rollout_lines = Lines(self._read_saved)
        self._began = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._shell_calls: set[str] = set()

    def read(self, event: Event) -> None:
        match event.get("type"):
            case "thread.started" if self._resumes not in (None, event["thread_id"]):
                self.abandon("It opened another conversation than the one it was to resume.")
            case _ if self.abandoned:
                pass
            case "thread.started":
                self.session_id = event["thread_id"]
            # An item of the type `error` is a warning or a notice of a retry.
            case "item.started" | "item.updated" | "item.completed" if (
                event["item"]["type"] != "error"
            ):
                self.watcher.mark_active()
                self.heard = True
                self._item(event["item"], done=event["type"] == "item.completed")
            case "turn.completed":
                self.over.set()
                self.answer = self._message
                self.catch_up()
                self._reached(event["usage"])
            case "turn.failed":
                self.over.set()
                self.error = event["error"]["message"]
                self.catch_up()
                self.outage = outage_in(self.error, None, self._resets_at)

    def read_complaint(self, line: str) -> None:
        super().read_complaint(line)
        if match := _REFUSED_COMMAND.search(line):
            self.denials.append(
                denials.command(json.loads(match[1]), [*READING, *(self.allowed_commands or ())])
            )
        elif match := _REFUSED_HOST.search(line):
            self.denials.append(denials.host(match[1]))
        elif match := _REFUSED_PATCH.search(line):
            self.denials.append(f"{denials.other(match[1])}\n\nUnless its folder is `writable`.")

    def catch_up(self) -> None:
        """A turn that fails or is stopped prints no usage, and none prints it before its end."""
        if self.session_id and not self._rollout:
            pattern = f"*/*/*/rollout-*{self.session_id}.jsonl"
            self._rollout = next(self._sessions.glob(pattern), None)
        if self._rollout:
            with suppress(OSError), self._rollout.open("rb") as file:
                file.seek(self._rollout_read)
                while chunk := file.read(_CHUNK_BYTES):
                    self._rollout_read += len(chunk)
                    self._rollout_lines.write(chunk)

    def _item(self, item: Event, *, done: bool) -> None:
        transcribe = self.watcher.transcribe
        match item["type"]:
            case "agent_message" if done:
                self._message = item["text"]
                transcribe(item["text"])
            case "command_execution" if done:
                transcribe(item["aggregated_output"])
                self.command_printed(item["aggregated_output"])
            case "command_execution":
                transcribe(f"$ {item['command']}")
                self.running(_without_shell(item["command"]))
            case "file_change":
                for change in item["changes"]:
                    self.editing(change["path"])
                    if done:
                        transcribe(f"{change['kind']} {change['path']}")
            case "mcp_tool_call" if not done:
                transcribe(f"{item['tool']} {json.dumps(item['arguments'], ensure_ascii=False)}")
                self.calling(item["server"], item["tool"], item["arguments"] or {})
            case "mcp_tool_call" if item["error"]:
                transcribe(item["error"]["message"])
                if "requires approval" in item["error"]["message"]:
                    self.denials.append(denials.other(f"{item['server']}: {item['tool']}"))
            case "mcp_tool_call":
                transcribe("\n".join(each.get("text", "") for each in item["result"]["content"]))
            case "reasoning" | "todo_list":
                self.progress = ("planning", "Thinking")

    def _read_saved(self, line: bytes) -> None:
        if not _SAVED_KINDS.search(line):
            return
        match event_in(line):
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                self._model, self._resets_at = model, None
            # A command's event may lack its first output, and one that the sandbox stopped at once
            # has no event. What the model was told is saved, after the earlier turns.
            case {
                "timestamp": str(at),
                "payload": {"name": "exec_command" | "write_stdin", "call_id": str(call)},
            } if at >= self._began:
                self._shell_calls.add(call)
            case {"payload": {"call_id": str(call), "output": str(output)}} if (
                call in self._shell_calls
            ):
                self.command_printed(output)
            case {"payload": {"type": "token_count"} as count}:
                with suppress(LookupError, TypeError, ValueError):
                    self._reached(count["info"]["total_token_usage"])
                with suppress(AttributeError, LookupError, TypeError):
                    windows = filter(None, map(count["rate_limits"].get, ("primary", "secondary")))
                    full = [each["resets_at"] for each in windows if each["used_percent"] >= 100]
                    self._resets_at = max(full, default=None)

    def _reached(self, counts: Event) -> None:
        """Takes a total of the whole conversation, which may have been counted before."""
        call = Usage(
            tokens=counts["input_tokens"] + counts["output_tokens"],
            cache_reads=counts["cached_input_tokens"],
            cache_writes=counts.get("cache_write_input_tokens", 0),
            output=counts["output_tokens"],
        ).beyond(self.total)
        if not call.tokens:
            return
        self.heard = True
        if (priced := call.priced(self._model)) is None and not self._counted.tokens:
            self.notices.append(
                f"No price is known for the model `{self._model or 'in use'}`, so only its tokens "
                "are booked. Give this agent a token budget."
            )
        self.add(priced or call)


def _without_shell(command: str) -> str:
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command
