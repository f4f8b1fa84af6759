"""The parent of every program that the bridge starts. It outlives the bridge to end them all.

Run as a script, one per program. It holds one end of a socket; when the other end closes, because
the bridge wants the program ended or because the bridge was killed, it ends the whole tree. On
Linux it adopts orphans, so no descendant can leave the tree. Elsewhere, and when the keeper itself
was killed, descendants are known by a mark in their environment.

It may start ahead of need, and learns its program from that socket. It imports little, nothing of
hub, and psutil only when needed.
"""

from __future__ import annotations

import marshal
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

MARK_VARIABLE = "HUB_RUN_MARK"
LINGER_SECONDS = 0.5
INTERRUPT_SECONDS = 1.5
TERMINATE_SECONDS = 1.5
KILL_SECONDS = 2.0
_POLL_SECONDS = 0.02
_PR_SET_CHILD_SUBREAPER = 36


def marked(wanted: Callable[[str, psutil.Process], bool]) -> set[psutil.Process]:
    """Other processes whose mark is wanted, and their descendants."""
    import psutil

    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mark = process.environ().get(MARK_VARIABLE)
            if mark and process.pid != os.getpid() and wanted(mark, process):
                found |= {process, *process.children(recursive=True)}
    return found


def end_all(find: Callable[[], set[psutil.Process]]) -> int:
    """SIGTERM, a pause, then SIGKILL until nothing more is found. Returns how many it met."""
    import psutil

    def alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            # A process whose first thread has exited shows as a zombie while the others run on.
            return process.is_running() and (
                process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
            )
        return False

    def send(number: signal.Signals) -> None:
        for process in met:
            with suppress(psutil.Error):
                process.send_signal(number)

    def all_gone() -> bool:
        met.update(find())
        send(signal.SIGKILL)
        return not any(map(alive, met))

    met = find()
    if met:
        send(signal.SIGTERM)
        _wait_until(lambda: not any(map(alive, met)), TERMINATE_SECONDS)
        _wait_until(all_gone, KILL_SECONDS)
    return len(met)


def _wait_until(done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


class _Tree:
    def __init__(self, argv: list[bytes], adopts_orphans: bool) -> None:
        self._adopts_orphans = adopts_orphans
        self.exit_code: int | None = None
        # A session of its own keeps the program off the terminal, and its `kill 0` off the keeper.
        self._pid = os.posix_spawnp(
            argv[0], argv, os.environb, setsid=True, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
        )

    def reap(self) -> bool:
        """Collects the children that have exited. True once there is no child left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._pid:
                    self.exit_code = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return True
        return False

    def end(self) -> None:
        if self.exit_code is None:
            # Agent programs save their conversation, and report its cost, when interrupted.
            self._signal_group(signal.SIGINT)
            _wait_until(lambda: self.reap() or self.exit_code is not None, INTERRUPT_SECONDS)
        # Something like `tee` may still be passing on the program's last words.
        _wait_until(lambda: self.reap() and not self._signal_group(0), LINGER_SECONDS)
        if not (self._adopts_orphans and self.reap()):
            end_all(self._members)
            self.reap()

    def _signal_group(self, number: int) -> bool:
        """Whether anything is left in the program's process group."""
        try:
            os.killpg(self._pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _members(self) -> set[psutil.Process]:
        import psutil

        members = set(psutil.Process().children(recursive=True))
        if not self._adopts_orphans:
            members |= marked(lambda mark, _: mark == os.environ[MARK_VARIABLE])
        return members


def _adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _keep(bridge: socket.socket) -> str:
    """Runs the program to its end. Returns its exit code, or why it could not start."""
    adopts_orphans = _adopt_orphans()
    # The workspace's lock comes first, and stays open until the whole tree has ended.
    locks = socket.recv_fds(bridge, 1, 1)[1]
    for lock in locks:
        os.set_inheritable(lock, False)
    argv, directory, environment, one_stream = marshal.load(bridge.makefile("rb"))
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    if one_stream:
        os.dup2(1, 2)
    try:
        os.chdir(directory)
        os.environb.clear()
        os.environb.update(environment)
        tree = _Tree(argv, adopts_orphans)
    except (OSError, ValueError) as error:
        return str(getattr(error, "strerror", error))
    events = select.poll()
    events.register(bridge, select.POLLIN)
    events.register(signals, select.POLLIN)
    while tree.exit_code is None:
        if bridge.fileno() in dict(events.poll()) or set(os.read(signals, 4096)) != {
            signal.SIGCHLD
        }:
            break
        tree.reap()
    tree.end()
    # So that the bridge can go on at the report, without waiting for this process to exit.
    for descriptor in (*locks, 1, 2):
        os.close(descriptor)
    return str(-signal.SIGKILL if tree.exit_code is None else tree.exit_code)


def _main(libraries: str, descriptor: str) -> None:
    sys.path.append(libraries)
    bridge = socket.socket(fileno=int(descriptor))
    bridge.set_inheritable(False)
    # The bridge may have gone, or have had no program for it after all.
    with suppress(ConnectionError, EOFError):
        bridge.sendall(_keep(bridge).encode())


if __name__ == "__main__":
    _main(*sys.argv[1:])
    os._exit(0)  # There is nothing to tidy.
