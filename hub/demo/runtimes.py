"""The demo's runtimes: real bridges, which reach the hub over HTTP."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path

import hub
from hub.demo.shop import FILES
from hub.errors import Unavailable
from hub.protocol.hosts import PROTOCOL, VERSION, Hello
from hub.runtime.bridge import Bridge
from hub.runtime.client import HubClient
from hub.runtime.executors.base import Executor
from hub.runtime.locks import locked
from hub.runtime.options import TOKEN_VARIABLE, Options
from hub.runtime.processes.environment import allowed_environment
from hub.runtime.processes.program import Launcher
from hub.runtime.records import make_private_folder
from hub.runtime.text import Capture
from hub.runtime.worker import Worker
from hub.runtime.workspace.git import Git
from hub.store.background import cancel_all

_PYTHON = Path(sys.executable)


class Runtimes:
    def __init__(self, url: str, folder: Path, lock: int) -> None:
        self._url = url
        self._folder = folder
        self._lock = lock
        self._running: list[asyncio.Task[object]] = []

    @classmethod
    @asynccontextmanager
    async def supervised(cls, url: str, folder: Path) -> AsyncIterator["Runtimes"]:
        folder.mkdir()
        async with locked(folder) as lock:
            runtimes = cls(url, folder, lock)
            try:
                yield runtimes
            finally:
                await cancel_all(*runtimes._running)

    def keep_running(self, work: Coroutine[None, None, object]) -> None:
        self._running.append(asyncio.create_task(work))

    def start_here(self, token: str, name: str, executor: type[Executor]) -> None:
        """An executor that starts no program needs no process of its own."""
        options = Options(url=self._url, token=token, executor=name, state_dir=self._folder / name)
        make_private_folder(options.state_dir / "runs")
        self.keep_running(_serve(options, executor(options)))

    async def start_scripted(self, token: str) -> None:
        shop = self._folder / "shop"
        await self._make_repository(shop)
        arguments = (
            *("--executor", "command", "--workspace", str(shop), "--env", "PYTHONPATH"),
            *("--check", f"{shlex.quote(_PYTHON.name)} -m unittest"),
            *("--", sys.executable, "-P", "-m", "hub.demo.agent"),
        )
        self.keep_running(self._bridge(token, *arguments))

    def require_running(self) -> None:
        for each in self._running:
            if each.done():
                raise Unavailable(f"One of the demo's runtimes has exited:\n{each.result()}")

    async def _bridge(self, token: str, *arguments: str) -> str:
        """Runs under a keeper, so that it ends even if the demo is killed. Returns its output."""
        environment = allowed_environment() | {
            "HOME": str(self._folder),
            "PATH": os.pathsep.join([str(_PYTHON.parent), *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join([str(Path(hub.__file__).parents[1]), *sys.path[1:]]),
            TOKEN_VARIABLE: token,
        }
        launcher = Launcher(
            runtime_id="demo", directory=self._folder, environment=environment, lock=self._lock
        )
        output = Capture(2_000)
        command = (sys.executable, "-m", "hub", "runtime", "run", "--url", self._url, *arguments)
        await launcher.run(command, stdout=output.write)
        return output.tail()

    async def _make_repository(self, shop: Path) -> None:
        shop.mkdir()
        for name, text in FILES.items():
            (shop / name).write_text(text)
        git = Git(shop, HOME=str(self._folder), XDG_CONFIG_HOME="")
        await git("init", "--quiet")
        await git("config", "user.name", "Larkspur Books")
        await git("config", "user.email", "shop@larkspur.example")
        await git("add", "--all")
        await git("commit", "--quiet", "--message", "Open the shop")


async def _serve(options: Options, executor: Executor) -> None:
    client = HubClient(options.url, options.token)
    try:
        identity = await client.identity()
        await client.say_hello(Hello(protocol=PROTOCOL, version=VERSION, executor=options.executor))
        worker = Worker(options=options, runtime_id=identity.id, executor=executor, workspace=None)
        await Bridge(client, worker).serve(paused=False)
    finally:
        await client.close()
