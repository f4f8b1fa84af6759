"""One start of an agent program: what it is asked, and what its events have said so far."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from hub.protocol.base import MAX_MARKDOWN_CHARS
from hub.runtime.agents import denials
from hub.runtime.agents.lines import Event, Lines, event_in
from hub.runtime.agents.usage import Usage
from hub.runtime.errors import Outage, RunFailed
from hub.runtime.host_settings import HUB_SERVER, McpServer
from hub.runtime.processes.program import Launcher
from hub.runtime.sandbox.boundary import Boundary
from hub.runtime.sandbox.refusals import refusals_in
from hub.runtime.text import Capture, code_block, printable

CAUSE_CHARS = 2_000
_TESTING = re.compile(r"test|spec\b|lint|check|mypy|\btsc\b|\btox\b|clippy|\bvet\b")
_READING = re.compile(r"(cat|ls|rg|grep|find|head|tail|nl|sed -n|git (diff|log|show|status))\b")
_DOCUMENTS = (".md", ".rst", ".adoc")

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Order:
    """What to start a program with."""

    launcher: Launcher
    """Its environment is what the agent's shell may see."""
    boundary: Boundary
    prompt: Callable[[bool], str]
    """Takes whether the agent has the hub's tools."""
    servers: dict[str, McpServer] = field(default_factory=dict)
    session_id: str | None = None
    model: str = ""
    dollars: Decimal | None = None
    probing: bool = False


@dataclass(kw_only=True)
class Watcher:
    log: Callable[[bytes], None] = lambda _: None
    transcribe: Callable[[str], None] = lambda _: None
    mark_active: Callable[[], None] = lambda: None


class Turn:
    def __init__(self, counted: Usage, watcher: Watcher) -> None:
        self.watcher = watcher
        self.session_id: str | None = None
        self.heard = False
        """The model has answered, so its conversation exists and holds the prompt."""
        self.total = counted
        """The conversation's usage so far."""
        self.used = Usage()
        """This turn's part of it."""
        self.progress = ("planning", "Thinking")
        self.allowed_commands: Sequence[str] | None = ()
        """None for any."""
        self.sandbox: Boundary | None = None
        self.denials: list[str] = []
        self.notices: list[str] = []
        self.answer: str | None = None
        self.error = ""
        self.outage: Outage | None = None
        self.over = asyncio.Event()
        self.abandoned = False
        self.exit_code: int | None = None
        self._counted = counted
        self._events = Lines(self._read_line)
        self._complaints = Lines(lambda line: self.read_complaint(line.decode(errors="replace")))
        self._last_words = Capture(CAUSE_CHARS)

    def read(self, event: Event) -> None:
        """Takes one event from standard output."""

    def read_complaint(self, line: str) -> None:
        """Takes one line from standard error."""
        self._last_words.write(f"{line}\n".encode())

    def catch_up(self) -> None:
        """Reads what the program writes elsewhere."""

    def stdout(self, data: bytes) -> None:
        self.watcher.log(data)
        self._events.write(data)

    def stderr(self, data: bytes) -> None:
        self.watcher.log(data)
        self._complaints.write(data)

    def finish(self) -> None:
        self._events.finish()
        self._complaints.finish()
        self.catch_up()

    def abandon(self, error: str) -> None:
        """Going on would only waste money, so the program is ended at once."""
        self.error, self.abandoned = error, True
        self.over.set()

    @property
    def failed(self) -> bool:
        return bool(self.error) or self.answer is None

    def result(self, program: str) -> str:
        """By the events alone: a program exits 0 when interrupted, and may be ended after them."""
        if self.outage:
            raise self.outage
        if not self.failed:
            return printable(self.answer or "", MAX_MARKDOWN_CHARS)
        if self.error:
            said = code_block(printable(self.error, CAUSE_CHARS))
            raise RunFailed(f"{program} failed:\n\n{said}")
        last_words = self._last_words.tail()
        said = f" Its last output:\n\n{code_block(last_words)}" if last_words else ""
        raise RunFailed(f"{program} ended with code {self.exit_code} and no result.{said}")

    def add(self, more: Usage) -> None:
        self.total, self.used = self.total + more, self.used + more

    def editing(self, path: str) -> None:
        phase = "documenting" if path.lower().endswith(_DOCUMENTS) else "editing"
        self.progress = (phase, f"Editing {PurePath(path).name}")

    def running(self, command: str) -> None:
        """The card names only the program: arguments belong to the transcript, which is opt-in."""
        reading = _READING.match(command)
        phase = "reading" if reading else "testing" if _TESTING.search(command) else "working"
        program = re.match(r"[\w./-]+(?!\S)", command)
        self.progress = (phase, f"Running {PurePath(program[0]).name if program else 'a command'}")

    def command_printed(self, output: str) -> None:
        if self.sandbox:
            self.denials += map(denials.by_the_sandbox, refusals_in(output, self.sandbox))

    def calling(self, server: str, tool: str, arguments: dict[str, Any]) -> None:
        if (server, tool) == (HUB_SERVER, "report_progress"):
            # Or the bridge's next refresh would replace the agent's own words.
            if phase := printable(str(arguments.get("phase", "")), 200)[:60].strip():
                self.progress = (phase, str(arguments.get("message") or ""))
        else:
            reads = tool.startswith(("read", "list", "search", "inspect"))
            self.progress = ("reading" if reads else "working", f"Using {tool}")

    def _read_line(self, line: bytes) -> None:
        if (event := event_in(line)) is None:
            self._last_words.write(line + b"\n")
            return
        try:
            self.read(event)
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            # Programs update themselves, and one odd event must not cost the whole run.
            log.warning("Skipped an event of the type %r: %r", event.get("type"), error)
