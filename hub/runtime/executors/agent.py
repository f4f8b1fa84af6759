"""What every coding agent gets from the bridge: a boundary, a conversation, tools and a meter."""

import asyncio
import importlib
import os
import shutil
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from hub.protocol.base import MAX_MARKDOWN_CHARS
from hub.protocol.runtime import Spend
from hub.runtime.agents import conversation as conversations
from hub.runtime.agents import denials
from hub.runtime.agents.brief import Brief
from hub.runtime.agents.conversation import Conversation
from hub.runtime.agents.turn import Order, Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.client import Refused
from hub.runtime.errors import BridgeError, RunFailed
from hub.runtime.executors.base import Executor, Run
from hub.runtime.host_settings import HUB_SERVER, McpServer
from hub.runtime.masking import masked
from hub.runtime.options import Options
from hub.runtime.processes.environment import allowed_environment
from hub.runtime.processes.program import Launcher, cancel_all, launcher_in, to_the_end
from hub.runtime.sandbox import srt
from hub.runtime.sandbox.boundary import (
    Boundaries,
    Boundary,
    remove_abandoned_folders,
    remove_mount_points,
    search_path,
)
from hub.runtime.sandbox.trial import failure_of
from hub.runtime.text import printable
from hub.runtime.workspace.base import Checkout
from hub.runtime.workspace.git import Git

WATCH_SECONDS = 0.5
GRACE_SECONDS = 5
AFRESH = (
    "The agent's earlier conversation on this task could not be resumed, so it starts afresh with "
    "the full brief. Its files are kept."
)
# The agent program reaches its provider as it does for its owner.
_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "ALL_PROXY", "NODE_EXTRA_CA_CERTS")


def _past_the_proxy(hub_url: str, login: dict[str, str]) -> dict[str, str]:
    """Through a proxy, plain http to the task tools would show it the lease's token."""
    given = {name.upper(): value for name, value in login.items() if value}
    if hub_url.startswith("https:") or not given.keys() & {
        "HTTPS_PROXY",
        "HTTP_PROXY",
        "ALL_PROXY",
    }:
        return {}
    hosts = ",".join(filter(None, [given.get("NO_PROXY"), urlsplit(hub_url).hostname]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


class AgentExecutor(Executor):
    uses_workspace = True
    reviews_from_a_prompt = True
    uses_tools = True
    check_retries = 2
    title: ClassVar[str]
    slow_import: ClassVar[str] = "genai_prices.data"
    """Loaded at the start, so that it holds up neither a run nor its heartbeats."""

    def __init__(self, options: Options, program: str, login: dict[str, str]) -> None:
        """`login` is for the agent program alone, and never reaches its shell or a check."""
        self.options, self.settings, self.program = options, options.workspace_settings, program
        names = (*_NETWORK, *map(str.lower, _NETWORK))
        self.login = {name: os.environ[name] for name in names if name in os.environ} | login
        self.login |= _past_the_proxy(options.url, self.login)
        self.shell_problem: str | None = None
        self._checks_problem: str | None = None
        self.srt = find_program("srt", options)
        self._boundaries = Boundaries(options, filter(None, [program, self.srt]))
        self._conversations = options.state_dir / "conversations"
        self._git_dir: Path | None = None
        self._preparing: asyncio.Future[None] | None = None

    @abstractmethod
    def new_turn(self, order: Order, counted: Usage, watcher: Watcher) -> Turn: ...

    @abstractmethod
    async def converse(self, order: Order, turn: Turn) -> None:
        """Runs the program to its end, with its output going to `turn`."""

    @abstractmethod
    async def try_shell(self, launcher: Launcher, boundary: Boundary) -> str | None:
        """Why the agent's shell has no sandbox on this host, or None."""

    async def try_checks(self, launcher: Launcher, boundary: Boundary) -> str | None:
        if self.srt is None:
            return f"The checks and the setup command need `srt` for a sandbox: {srt.INSTALL}."
        said = await failure_of(self.confine(launcher, boundary), ["true"])
        return said and f"`srt` can't make a sandbox for the checks ({said})."

    def confine(self, launcher: Launcher, boundary: Boundary) -> Launcher:
        assert self.srt
        return srt.confined(launcher, boundary, self.srt)

    @property
    def allowed_commands(self) -> list[str] | None:
        """None for any, which takes a sandbox. The agent may always run what will check it."""
        listed = self.settings.allowed_commands
        if (listed is None or "*" in listed) and not self.shell_problem:
            return None
        return [*(listed or ()), *self.options.checks]

    async def sandbox_problem(self) -> str | None:
        self._preparing = self._preparing or asyncio.ensure_future(self._prepare())
        await asyncio.shield(self._preparing)
        problems = dict.fromkeys(filter(None, [self.shell_problem, self._checks_problem]))
        return " ".join(problems) or None

    async def _prepare(self) -> None:
        with suppress(RunFailed, OSError):
            found = await Git(self.settings.path)("rev-parse", "--git-common-dir")
            self._git_dir = (self.settings.path / found).resolve()
        await asyncio.to_thread(importlib.import_module, self.slow_import)
        conversations.tidy(self._conversations)
        remove_abandoned_folders()
        with self._empty_folder(read_only=False) as (launcher, boundary):
            self.shell_problem = await self.try_shell(launcher, boundary)
            if self.options.checks or self.settings.setup:
                self._checks_problem = await self.try_checks(launcher, boundary)

    @contextmanager
    def _empty_folder(self, *, read_only: bool) -> Iterator[tuple[Launcher, Boundary]]:
        folder = self.options.state_dir / "empty"
        folder.mkdir(exist_ok=True)
        environment = allowed_environment() | self.options.extra_environment
        with (
            self._boundaries.around(folder, None, read_only=read_only) as boundary,
            launcher_in(folder, "trial", environment) as launcher,
        ):
            yield self._without_login(launcher, boundary), boundary

    def _without_login(self, launcher: Launcher, boundary: Boundary) -> Launcher:
        kept = {name: each for name, each in launcher.environment.items() if name not in self.login}
        return replace(launcher, environment=kept | boundary.environment)

    @asynccontextmanager
    async def confined(self, run: Run, checkout: Checkout) -> AsyncIterator[Launcher]:
        await self.sandbox_problem()
        assert run.launcher
        run.lease.secrets |= self.login
        for name, server in self.settings.mcp_servers.items():
            given = server.env | server.headers
            run.lease.secrets |= {f"{name} SECRET {key}": each for key, each in given.items()}
        read_only = run.claim.run.kind != "work"
        with self._boundaries.around(checkout.root, self._git_dir, read_only=read_only) as boundary:
            run.boundary, run.launcher = boundary, self._without_login(run.launcher, boundary)
            if self._checks_problem:
                run.notes.append(f"The checks ran without a sandbox. {self._checks_problem}")
            if self._checks_problem or not (self.options.checks or self.settings.setup):
                yield run.launcher
            else:
                yield self.confine(run.launcher, boundary)

    async def probe(self, launcher: Launcher, model: str) -> Spend:
        await self.sandbox_problem()
        with self._boundaries.around(launcher.directory, None, read_only=True) as boundary:
            order = Order(
                launcher=self._without_login(launcher, boundary),
                boundary=boundary,
                prompt=lambda _: "Answer with the word OK.",
                model=model,
                probing=True,
            )
            turn = self.new_turn(order, Usage(), Watcher())
            await self._follow(order, turn, lambda: None, None)
        turn.result(self.title)
        return turn.used.as_spend()

    async def work(self, run: Run) -> str:
        conversation = Conversation.of(run.claim, self.options.executor, self._conversations)
        turn = await self._take_turn(run, conversation, conversation.session_id)
        # Deleted, damaged, too long or another account's: whatever the cause, it would recur.
        if conversation.session_id and turn.failed and not (turn.heard or turn.outage):
            await _say(run, AFRESH)
            turn = await self._take_turn(run, conversation, None)
        notices = [
            *dict.fromkeys(turn.notices),
            *([denials.report(turn.denials)] * any(turn.denials)),
        ]
        if notices:
            await _say(run, "\n\n".join(notices))
        return turn.result(self.title)

    async def _take_turn(self, run: Run, conversation: Conversation, resumes: str | None) -> Turn:
        assert run.launcher and run.boundary
        # A reply that is taken on as work keeps its lease, and what that has spent.
        so_far = Usage(
            cost=run.lease.spend.cost_usd or Decimal(0), tokens=run.lease.spend.tokens or 0
        )
        earlier = max(so_far, conversation.spent, key=lambda each: (each.tokens, each.cost))
        brief = Brief(run, self.options, self.allowed_commands)
        allowance = run.claim.lease.allowance_usd
        order = Order(
            launcher=run.launcher,
            boundary=run.boundary,
            prompt=lambda tools: brief.prompt(tools, conversation.told if resumes else set()),
            servers=self._servers(run),
            session_id=resumes,
            model=run.claim.run.model,
            dollars=None if allowance is None else Decimal(str(allowance)) - earlier.cost,
        )
        watcher = Watcher(
            log=run.record.log,
            transcribe=lambda entry: run.transcribe(printable(entry, MAX_MARKDOWN_CHARS)),
            mark_active=run.mark_active,
        )
        turn = self.new_turn(order, conversation.counted if resumes else Usage(), watcher)
        turn.allowed_commands = self.allowed_commands
        turn.sandbox = None if self.shell_problem else run.boundary

        def book() -> None:
            conversation.spent = earlier + turn.used
            run.lease.spend = conversation.spent.as_spend()
            if turn.heard and turn.session_id:
                conversation.session_id, conversation.counted = turn.session_id, turn.total
                conversation.told = brief.contents
                conversation.save()

        try:
            await self._follow(order, turn, book, run)
        finally:
            for folder in {run.boundary.root, run.launcher.directory}:
                remove_mount_points(folder)
        return turn

    async def _follow(
        self, order: Order, turn: Turn, book: Callable[[], None], run: Run | None
    ) -> None:
        async def lingers() -> None:
            await turn.over.wait()
            # The program takes a while to shut down, and these need not wait for that.
            book()
            if run and run.on_ending:
                run.on_ending()
            await asyncio.sleep(0 if turn.abandoned else GRACE_SECONDS)

        program = asyncio.create_task(self.converse(order, turn))
        ending = [program, asyncio.create_task(lingers())]
        shown = None
        try:
            while not (
                await asyncio.wait(ending, timeout=WATCH_SECONDS, return_when="FIRST_COMPLETED")
            )[0]:
                turn.catch_up()
                book()
                if run and turn.over.is_set():
                    run.mark_active()
                elif run and turn.progress != shown:
                    phase, message = shown = turn.progress
                    await run.lease.progress(
                        phase, printable(masked(message, run.lease.secrets), 500)
                    )
        finally:
            try:
                await to_the_end(cancel_all(*ending))
            finally:
                # A program that is being stopped still reports what it has spent.
                turn.finish()
                book()
        if not program.cancelled():
            program.result()

    def _servers(self, run: Run) -> dict[str, McpServer]:
        assert run.tools
        hub = McpServer(
            url=self.options.url + run.tools.path,
            headers={"Authorization": f"Bearer {run.tools.token}"},
        )
        others = self.settings.mcp_servers.items()
        return {HUB_SERVER: hub} | {name: self.started_safely(each) for name, each in others}

    def started_safely(self, server: McpServer) -> McpServer:
        """It has no sandbox, so it must not start among files that the agent wrote."""
        if not server.command:
            return server
        moved = ("-c", 'cd "$0" && exec "$@"', str(self.settings.path), server.command)
        return server.model_copy(update={"command": "/bin/sh", "args": moved + server.args})


async def _say(run: Run, text: str) -> None:
    # The lease may just have ended, with a question. Its spend must still reach the hub.
    with suppress(Refused):
        await run.lease.comment(printable(masked(text, run.lease.secrets), MAX_MARKDOWN_CHARS))


def find_program(name: str, options: Options) -> str | None:
    found = shutil.which(name, path=os.pathsep.join(map(str, search_path(options))))
    return found and str(Path(found).absolute())


def require_program(name: str, package: str, options: Options) -> str:
    """Its flags are the bridge's alone, so that none can turn a safeguard off."""
    if len(options.program) > 1:
        raise BridgeError(f"After `--`, give only the path of {name}, with no arguments.")
    wanted = options.program[0] if options.program else name
    if found := find_program(wanted, options):
        return found
    raise BridgeError(f"{wanted} was not found. Install it with: npm install -g {package}")
