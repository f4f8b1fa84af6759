"""The files and hosts within one run's reach. Everything else is hidden or refused."""

import asyncio
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hub.runtime.host_settings import default_settings_file
from hub.runtime.options import Options

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap"),
    # On macOS, /usr/bin/git, make and cc only lead here.
    *("/Library/Developer/CommandLineTools", "/Applications/Xcode.app"),
)
# What a program on the PATH needs from beside its folder. The rest of that may be anything.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "versions", "installs", "Cellar", "pyvenv.cfg")
_TOOLS_IN_HOME = (
    *(".rustup", ".cargo/registry", "go/pkg/mod", ".local/pipx/venvs", ".local/share/pipx/venvs"),
    *(".local/share/uv/python", ".local/share/uv/tools"),
)
_PREFIX = "hub-run-"
_LONGEST_TEMPORARY_PATH = 36
_WINDOWS_DRIVE = re.compile(r"/mnt/[a-z]/")
# On Linux, Anthropic's sandbox mounts over these names, and leaves them behind if it is killed.
_MOUNT_POINTS = (
    *(".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".mcp.json", ".idea", ".vscode", ".claude", ".git"),
)


@dataclass(frozen=True, kw_only=True)
class Boundary:
    root: Path
    read_only: bool
    readable: tuple[Path, ...]
    shared: tuple[Path, ...]
    """The readable folders that the host's settings name."""
    hidden: tuple[Path, ...]
    """Private places that lie inside readable ones."""
    writable: tuple[Path, ...]
    protected: tuple[Path, ...]
    """Never writable. Whoever writes git's own files has the bridge run their commands."""
    hosts: tuple[str, ...]
    private: Path
    """A folder for the bridge's and the agent program's own files, out of the shell's sight."""
    environment: dict[str, str]

    @property
    def temporary(self) -> Path:
        return self.private / "tmp"

    @property
    def plumbing(self) -> Path:
        """What the shell needs to start, such as its proxy's socket. It can only read here."""
        return self.private / "run"

    def shows(self, path: Path) -> bool:
        """By its name alone. The nearest listed folder above it decides."""
        shown = {*self.readable, *self.writable}
        listed = (each for each in (path, *path.parents) if each in shown or each in self.hidden)
        return next(listed, None) in shown

    def may_read(self, path: Path) -> bool:
        return _within(path, (self.root, *self.shared, *self.writable))

    def may_write(self, path: Path) -> bool:
        return _within(path, self.writable) and not _within(path, self.protected)


class Boundaries:
    """Draws each run's boundary. What never changes is looked up once."""

    def __init__(self, options: Options, programs: Iterable[str]) -> None:
        self._settings = options.workspace_settings
        tools = {*_installed_tools(search_path(options)), *map(_installation, programs)}
        home = Path.home().resolve()
        tools = {each for each in tools if not home.is_relative_to(each.resolve())}
        self._readable = (*_outermost(tools), *self._settings.readable)
        private = {home, options.state_dir.resolve(), default_settings_file().parent.resolve()}
        private.add(Path("/etc/hub"))
        self._hidden = tuple(
            each
            for each in _outermost(each for each in private if _within(each, self._readable))
            if each.exists() and each not in self._readable
        )

    @contextmanager
    def around(self, root: Path, git_dir: Path | None, *, read_only: bool) -> Iterator[Boundary]:
        prefix = f"{_PREFIX}{os.getpid()}-"
        folder = tempfile.TemporaryDirectory(
            prefix=prefix, dir=_temporary(), ignore_cleanup_errors=True
        )
        try:
            private, root = Path(folder.name).resolve(), root.resolve()
            temporary = private / "tmp"
            temporary.mkdir()
            (private / "run").mkdir()
            own_git = root / ".git"  # Protected if absent too, or the agent could make one.
            git = tuple(each for each in (git_dir, own_git) if each and each.exists())
            shared = () if read_only else self._settings.writable
            caches = {"XDG_CACHE_HOME": "cache", "npm_config_cache": "npm"}
            yield Boundary(
                root=root,
                read_only=read_only,
                readable=(*self._readable, *self._settings.writable, root, *git, private / "run"),
                shared=(*self._settings.readable, *self._settings.writable),
                hidden=self._hidden,
                writable=(temporary,) if read_only else (temporary, root, *shared),
                protected=(root, *git) if read_only else tuple(dict.fromkeys((*git, own_git))),
                hosts=self._settings.network,
                private=private,
                # A host that names writable folders has chosen where caches go.
                environment={} if shared else {n: str(temporary / to) for n, to in caches.items()},
            )
        finally:
            # It may hold a large cache, and the result need not wait for that.
            asyncio.get_running_loop().run_in_executor(None, folder.cleanup)


def search_path(options: Options) -> list[Path]:
    """Without the Windows folders that WSL adds, whose programs run outside any sandbox."""
    path = options.extra_environment.get("PATH") or os.environ.get("PATH", "")
    folders = (each for each in path.split(os.pathsep) if not _WINDOWS_DRIVE.match(each))
    return [Path(each) for each in folders if each.startswith("/")]


def remove_abandoned_folders() -> None:
    """Those of a bridge that was killed. They may hold an MCP server's secret."""
    for folder in _temporary().glob(f"{_PREFIX}*-*"):
        owner = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)


def remove_mount_points(folder: Path) -> None:
    """Or they would be committed as the agent's work. Git never checks a file out read-only."""
    for path in (*folder.glob(".claude/*"), *(folder / name for name in _MOUNT_POINTS)):
        with suppress(OSError):
            status = path.lstat()
            empty = status.st_mode == stat.S_IFREG | 0o444 and not status.st_size
            if empty and not path.parent.is_symlink():
                path.unlink()


def _temporary() -> Path:
    """Sockets go below it, whose paths have 103 bytes at most. macOS's own leaves too few."""
    usual = Path(tempfile.gettempdir()).resolve()
    return usual if len(bytes(usual)) <= _LONGEST_TEMPORARY_PATH else Path("/tmp")


def _installed_tools(path: list[Path]) -> Iterator[Path]:
    candidates = [*map(Path, _SYSTEM), *(Path.home() / each for each in _TOOLS_IN_HOME)]
    for folder in map(Path.resolve, path):
        candidates.append(folder)
        if folder.name in ("bin", "shims"):
            candidates += [folder.parent / each for each in _BESIDE_BIN]
    return filter(os.path.exists, candidates)


def _installation(program: str) -> Path:
    """A sandbox starts helpers of its own from inside."""
    file = Path(program).resolve()
    return next((each for each in file.parents[::-1] if each.name == "node_modules"), file.parent)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    every = set(paths)
    return sorted(each for each in every if every.isdisjoint(each.parents))


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, folders))
