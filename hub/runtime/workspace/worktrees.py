"""Makes, finds and removes the tasks' worktrees."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from hub.protocol.branches import BranchLevel
from hub.runtime.locks import OnWait, locked
from hub.runtime.processes.program import to_the_end
from hub.runtime.records import make_private_folder
from hub.runtime.workspace.base import Checkout
from hub.runtime.workspace.branches import Branch, Branches, folder_name
from hub.runtime.workspace.git import GitFailed
from hub.runtime.workspace.publishing import Publisher
from hub.runtime.workspace.worktree import Worktree


class Worktrees:
    def __init__(
        self, branches: Branches, publisher: Publisher, git_dir: Path, home: Path, subfolder: str
    ) -> None:
        self.branches = branches
        self.publisher = publisher
        self._git = branches.git
        # Git's worktree commands trip over each other's half-written entries, so each locks this.
        self._git_dir = git_dir
        self._home = home
        self._subfolder = subfolder

    async def ensure_branch(self, lineage: Sequence[BranchLevel]) -> tuple[Branch, str]:
        """With the commit that it builds on."""
        async with locked(self._git_dir):
            return await self.branches.ensure(lineage)

    @asynccontextmanager
    async def of_task(
        self, lineage: Sequence[BranchLevel], on_wait: OnWait
    ) -> AsyncIterator[Worktree]:
        name = folder_name(lineage[-1])
        async with locked(self._git_dir):
            existing = await self._find(name)
            branch, upstream = await self.branches.ensure(lineage, likely_new=not existing)
            root = existing or await self._add(name, branch.name)
        async with locked(root, on_wait) as lock:
            worktree = self._worktree(root, lock, branch.name)
            # A workspace on no branch has no base to follow, and may be showing this very work.
            follows = len(lineage) > 1 or self.branches.base or not branch.start
            worktree.bases = list(filter(None, [branch.start, upstream if follows else None]))
            worktree.is_root = len(lineage) == 1
            worktree.target = self.branches.base
            if not worktree.is_root:
                worktree.target = (await self.branches.find(lineage[-2])).name
            if existing:
                await worktree.resume()
            try:
                yield worktree
            finally:
                await worktree.end_preparations()

    @asynccontextmanager
    async def throwaway(
        self, task: BranchLevel, commit: str, on_wait: OnWait
    ) -> AsyncIterator[Checkout]:
        """A reply sees the task's work, but nothing that it writes can slip into a submission."""
        name = f"{folder_name(task)}-reply-{os.urandom(4).hex()}"
        async with locked(self._git_dir):
            root = await self._add(name, "--detach", commit)
        try:
            async with locked(root, on_wait) as lock:
                yield Checkout(root=root, directory=self._start_folder(root), lock=lock)
        finally:
            with suppress(GitFailed):
                await to_the_end(self._remove(root))

    async def clear_away(self, task: BranchLevel, on_wait: OnWait) -> Path | None:
        """Removes the worktree once its branch has all its work. Returns one that must stay."""
        async with locked(self._git_dir):
            root = await self._find(folder_name(task))
            if root is None:
                return None
            async with locked(root, on_wait) as lock:
                branch = await self.branches.find(task)
                if not await self._worktree(root, lock, branch.name).save_everything():
                    return root
                await to_the_end(self._remove(root))
        return None

    def _worktree(self, root: Path, lock: int, branch: str) -> Worktree:
        return Worktree(
            root=root,
            directory=self._start_folder(root),
            lock=lock,
            repository=self._git,
            publisher=self.publisher,
            git_dir=_git_dir_of(root),
            branch=branch,
        )

    async def _find(self, name: str) -> Path | None:
        """The task's worktree, if it is whole. What is left of a broken one is cleared away."""
        # The usual two cases need no call to git, which would list every task's worktree.
        entries = list((self._git_dir / "worktrees").glob(f"{name}*"))
        if not entries:
            return None
        usual = self._home / name
        with suppress(OSError):
            if (entry := _git_dir_of(usual)) in entries and not (entry / "locked").exists():
                return usual
        for listed in (await self._git("worktree", "list", "--porcelain")).split("\n\n")[1:]:
            first, *attributes = listed.split("\n")
            root = Path(first.removeprefix("worktree "))
            if root.name != name:
                continue
            # Recording a half-made checkout would commit each missing file as a deletion.
            if (root / ".git").is_file() and "locked initializing" not in attributes:
                return root
            _set_aside(root)
            await self._remove(root)
        return None

    async def _add(self, name: str, *arguments: str) -> Path:
        root = self._home / name
        make_private_folder(self._home)
        _set_aside(root)
        await self._git("worktree", "add", "--quiet", str(root), *arguments)
        return root

    async def _remove(self, root: Path) -> None:
        await self._git("worktree", "remove", "--force", "--force", str(root))

    def _start_folder(self, root: Path) -> Path:
        folder = root / self._subfolder
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _git_dir_of(root: Path) -> Path:
    link = os.fsdecode((root / ".git").read_bytes())
    return (root / link.removeprefix("gitdir: ").rstrip("\r\n")).resolve()


def _set_aside(folder: Path) -> None:
    """Frees a name without deleting files that git no longer knows, which may be someone's work."""
    if folder.exists():
        folder.rename(folder.with_name(f"{folder.name}.broken-{os.urandom(4).hex()}"))
