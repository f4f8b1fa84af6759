"""Runs one program under a keeper. However the call ends, no process of its tree is left."""

import asyncio
import marshal
import os
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import psutil

from hub.runtime.errors import RunFailed
from hub.runtime.processes import keeper
from hub.runtime.processes.environment import allowed_environment

DRAIN_SECONDS = 1.0
HEAD_START_SECONDS = 0.05
_KEEPER = (sys.executable, "-I", "-S", keeper.__file__, str(Path(psutil.__file__).parents[1]))

Sink = Callable[[bytes], None]
Input = bytes | Callable[[asyncio.WriteTransport], object]
"""All of standard input, or a function that takes the open pipe."""


@dataclass(frozen=True, kw_only=True)
class Launcher:
    """Starts the programs of one run."""

    runtime_id: str
    directory: Path
    environment: Mapping[str, str]
    lock: int
    """The workspace's lock. The keeper shares it, so no later run starts beside a dying tree."""
    wrapper: Sequence[str] = ()
    """A sandbox's command line, which goes before each program's."""
    keepers: "Keepers | None" = None

    async def run(
        self, argv: Sequence[str], *, stdin: Input = b"", stdout: Sink, stderr: Sink | None = None
    ) -> int:
        """Returns the exit code, negative for a signal. Cancelling the call ends the program.

        Output arrives in chunks, not lines. Without `stderr`, both streams go to `stdout` in order.
        """
        kept = await (self.keepers.take() if self.keepers else _Keeper.start(self.runtime_id))
        try:
            kept.sinks = {1: stdout, 2: stderr or stdout}
            await kept.give(self, argv, one_stream=stderr is None)
            pipe = cast(asyncio.WriteTransport, kept.transport.get_pipe_transport(0))
            if isinstance(stdin, bytes):
                feed(pipe, stdin)
                pipe.close()
            else:
                stdin(pipe)
            await kept.settled.wait()
        finally:
            await to_the_end(self.keepers.see_off(kept) if self.keepers else kept.close())
        if kept.error:
            raise kept.error
        report = kept.report
        if not report:
            raise RunFailed("Something on the runtime host killed the program's supervisor.")
        try:
            return int(report)
        except ValueError:
            raise RunFailed(f"`{Path(argv[0]).name}` could not be started: {report}.") from None


@contextmanager
def launcher_in(
    folder: Path, runtime_id: str, environment: Mapping[str, str]
) -> Iterator[Launcher]:
    """For a folder that is no workspace, and so has no lock for the keeper to share."""
    stand_in = os.open(folder, os.O_RDONLY)
    try:
        yield Launcher(
            runtime_id=runtime_id, directory=folder, environment=environment, lock=stand_in
        )
    finally:
        os.close(stand_in)


@contextmanager
def children_watched_without_threads() -> Iterator[None]:
    """For asyncio's own loop. From 3.12 it does so itself, where the kernel can."""
    with ExitStack() as undoing:
        if sys.platform == "linux" and sys.version_info < (3, 12):
            with suppress(OSError, AttributeError):
                os.close(os.pidfd_open(os.getpid()))
                asyncio.set_child_watcher(asyncio.PidfdChildWatcher())
                undoing.callback(asyncio.set_child_watcher, asyncio.ThreadedChildWatcher())
        yield


def feed(pipe: asyncio.WriteTransport, data: bytes) -> None:
    """A program may end before it is given its input, and uvloop would then raise."""
    if not pipe.is_closing():
        pipe.write(data)


class Keepers:
    """Has a keeper waiting, so that no program waits for Python to start."""

    def __init__(self, runtime_id: str) -> None:
        self._runtime_id = runtime_id
        self._next = asyncio.create_task(_Keeper.start(runtime_id))
        self._leaving: set[asyncio.Task[None]] = set()

    async def take(self) -> "_Keeper":
        waiting, self._next = self._next, asyncio.create_task(self._start_later())
        with suppress(OSError):
            kept = await waiting
            if not kept.exited.is_set():
                return kept
            await kept.close()
        return await _Keeper.start(self._runtime_id)

    async def see_off(self, kept: "_Keeper") -> None:
        """Returns once its program is gone. The keeper's own exit is awaited apart."""
        await kept.finish()
        leaving = asyncio.create_task(kept.close())
        self._leaving.add(leaving)
        leaving.add_done_callback(self._leaving.discard)

    async def _start_later(self) -> "_Keeper":
        """So as not to take the processor from the program that is just starting."""
        await asyncio.sleep(HEAD_START_SECONDS)
        return await _Keeper.start(self._runtime_id)

    async def close(self) -> None:
        with suppress(OSError):
            await (await self._next).close()
        await asyncio.gather(*self._leaving)


class _Keeper(asyncio.SubprocessProtocol):
    """The bridge's end of one keeper."""

    transport: asyncio.SubprocessTransport

    def __init__(self, control: socket.socket, mark: str) -> None:
        self._control, self._mark = control, mark
        self.sinks: dict[int, Sink] = {}
        self.report = ""
        self.error: Exception | None = None
        self.settled = asyncio.Event()
        self.exited = asyncio.Event()
        self._open_pipes = {1, 2}
        self._drained = asyncio.Event()
        self._is_finished = False

    @classmethod
    async def start(cls, runtime_id: str) -> Self:
        mark = f"{runtime_id} {os.getpid()} {secrets.token_hex(8)}"
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        kept = cls(ours, mark)
        try:
            with theirs:
                kept.transport, _ = await asyncio.get_running_loop().subprocess_exec(
                    lambda: kept,
                    *(*_KEEPER, str(theirs.fileno())),
                    env=allowed_environment() | {keeper.MARK_VARIABLE: mark},
                    pass_fds=(theirs.fileno(),),
                    start_new_session=True,
                )
        except BaseException:
            ours.close()
            raise
        return kept

    async def give(self, launcher: Launcher, argv: Sequence[str], *, one_stream: bool) -> None:
        environment = {**launcher.environment, keeper.MARK_VARIABLE: self._mark}
        order = (
            [os.fsencode(each) for each in (*launcher.wrapper, *argv)],
            os.fsencode(launcher.directory),
            {os.fsencode(name): os.fsencode(each) for name, each in environment.items()},
            one_stream,
        )
        socket.send_fds(self._control, [b"!"], [launcher.lock])
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(self._control, marshal.dumps(order))
        loop.add_reader(self._control, self.settled.set)

    async def finish(self) -> None:
        """Ends the program and all that it started, and takes in the last of their output."""
        loop = asyncio.get_running_loop()
        with self._control, suppress(OSError):
            loop.remove_reader(self._control)
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
            self.report = (await loop.sock_recv(self._control, 1024)).decode()
        if not self.report:
            await self.exited.wait()
            if self.transport.get_returncode() != 0:
                await asyncio.to_thread(
                    keeper.end_all, lambda: keeper.marked(lambda mark, _: mark == self._mark)
                )
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await self._drained.wait()
        self._is_finished = True

    async def close(self) -> None:
        if not self._is_finished:
            await self.finish()
        await self.exited.wait()
        self.transport.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        try:
            self.sinks[fd](data)
        except Exception as error:
            self.error = self.error or error
            self.settled.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.settled.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self._drained.set()


def cancel_all(*tasks: asyncio.Future[Any]) -> Awaitable[object]:
    """Cancels at once. The result is done when they have ended, however they end."""
    for task in tasks:
        task.cancel()
    return asyncio.gather(*tasks, return_exceptions=True)


async def to_the_end(cleanup: Awaitable[object]) -> None:
    """Lets a clean-up finish even if the caller is cancelled meanwhile, then passes that on."""
    task = asyncio.ensure_future(cleanup)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    task.result()
    if cancelled:
        raise cancelled


async def end_orphans(runtime_id: str) -> int:
    """Ends what an earlier bridge of this runtime left behind, if its keepers were killed too."""

    def orphaned(mark: str, process: psutil.Process) -> bool:
        if not mark.startswith(f"{runtime_id} "):
            return False
        try:
            bridge = psutil.Process(int(mark.split()[1]))
            reused_id = bridge.create_time() > process.create_time()
            return reused_id or bridge.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return await asyncio.to_thread(keeper.end_all, lambda: keeper.marked(orphaned))
