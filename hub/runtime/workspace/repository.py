"""A git repository: each task has a branch and a worktree, and the user's checkout is left alone.

All that a host remembers about a task lives in the repository: its branch, the commit it started
from, and git's own list of worktrees. So any runtime on the host can take up another's work.
"""

import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from hub.protocol.branches import BranchLevel, BranchPlan, BranchReport
from hub.protocol.runtime import Claim
from hub.runtime.errors import BridgeError, RunFailed
from hub.runtime.host_settings import WorkspaceSettings
from hub.runtime.locks import OnWait
from hub.runtime.records import safe_name
from hub.runtime.workspace.base import Checkout, Ledger
from hub.runtime.workspace.branches import BRANCH_PREFIX, Branches, short_hash
from hub.runtime.workspace.git import Git, GitFailed
from hub.runtime.workspace.merging import Merger
from hub.runtime.workspace.publishing import Publisher
from hub.runtime.workspace.pull_requests import PullRequests
from hub.runtime.workspace.remote import Remote
from hub.runtime.workspace.worktrees import Worktrees


class _Alone:
    def __init__(self, claim: Claim) -> None:
        self._task = BranchLevel(id=claim.task.id, key=claim.task.key)

    async def branch_plan(self) -> BranchPlan:
        return BranchPlan(lineage=[self._task])

    async def report_branch(self, task_id: str, report: BranchReport) -> None:
        raise AssertionError("A task that stands alone has nothing to merge.")


class Repository:
    parallel = True

    def __init__(self, top: Path, git_dir: Path, worktrees: Worktrees) -> None:
        self._git_dir = git_dir
        self.worktrees = worktrees
        self._branches = worktrees.branches
        self.description = f"worktrees of {top}"

    @classmethod
    async def holding(
        cls, path: Path, worktrees: Path, settings: WorkspaceSettings, secrets: Mapping[str, str]
    ) -> Self | None:
        """The repository that tracks this folder, if one does."""
        if not shutil.which("git"):
            if any((folder / ".git").exists() for folder in (path, *path.parents)):
                raise BridgeError(f"{path} is in a git repository, but git is not installed.")
            return None
        git = Git(path)
        try:
            answer = await git("rev-parse", "--git-common-dir", "--show-prefix")
            git_dir, _, subfolder = answer.partition("\n")
            if subfolder and not await git("ls-files", "--", "."):
                return None
            if not await git.commit_at("HEAD"):
                raise BridgeError(f"{path} has no commit to branch from. Make a first commit.")
        except GitFailed as error:
            if "not a git repository (or any" in error.said:
                return None
            raise BridgeError(f"git can't use {path}: {error.said}") from None
        top = path.parents[subfolder.count("/") - 1] if subfolder else path
        common = (path / git_dir).resolve()
        branches, publisher = await _connect(top, common, settings, secrets)
        home = worktrees / f"{safe_name(top.name)}-{short_hash(str(common))}"
        return cls(top, common, Worktrees(branches, publisher, common, home, subfolder))

    @asynccontextmanager
    async def checkout(
        self,
        claim: Claim,
        on_wait: OnWait,
        ledger: Ledger | None = None,
        plan: BranchPlan | None = None,
    ) -> AsyncIterator[Checkout]:
        if not self._git_dir.is_dir():
            raise RunFailed("The workspace's repository no longer exists on the runtime host.")
        ledger = ledger or _Alone(claim)
        plan = plan or await ledger.branch_plan()
        lineage = plan.lineage
        notes = await self._branches.fetch(
            [*lineage, *(work for level in lineage for work in level.accepted)]
        )
        if claim.run.kind != "work":
            commit = await self._latest(plan, plan.commit if claim.run.kind == "review" else None)
            async with self.worktrees.throwaway(lineage[-1], commit, on_wait) as checkout:
                yield checkout
            return
        for depth in range(1, len(lineage)):
            merger = Merger(self.worktrees, ledger.report_branch, on_wait)
            await merger.update(lineage[:depth])
            await _end_if_it_must_wait(merger, ledger)
        async with self.worktrees.of_task(lineage, on_wait) as worktree:
            merger = Merger(self.worktrees, ledger.report_branch, on_wait)
            await merger.prepare(worktree, lineage, for_an_agent=claim.run.trigger != "roll_up")
            await _end_if_it_must_wait(merger, ledger)
            if merger.conflicted:
                keys = ", ".join(work.key for work in merger.conflicted)
                raise RunFailed(f"The work of {keys} conflicts with `{worktree.branch}`.")
            worktree.notes = notes + merger.notes
            yield worktree

    async def _latest(self, plan: BranchPlan, submitted: str | None) -> str:
        """A reviewer is shown what was submitted, wherever that was made."""
        branches = self._branches
        if submitted and await branches.git.has_commit(submitted):
            return submitted
        tip = await branches.tip(await branches.find(plan.lineage[-1]))
        return tip or await branches.upstream(plan.lineage)


async def _end_if_it_must_wait(merger: Merger, ledger: Ledger) -> None:
    """A conflict reopens a subtask. If this run needs that one, the hub now ends its lease."""
    if merger.conflicted:
        await ledger.branch_plan()


async def _connect(
    top: Path, git_dir: Path, settings: WorkspaceSettings, secrets: Mapping[str, str]
) -> tuple[Branches, Publisher]:
    git = Git(top)
    names = (await git("remote")).split()
    name = settings.remote or (names[0] if len(names) == 1 else "origin")
    remote = None
    if name in names:
        remote = Remote(top, git_dir, name, await git("remote", "get-url", name), secrets)
    elif settings.remote or settings.pushes:
        raise BridgeError(
            f"{top} has no remote called {name}. Add it, or name another in `remote`."
        )
    pull_requests = None
    if remote and settings.pull_requests:
        pull_requests = await PullRequests.at(settings.github or remote.url)
    current = (await git.optional("symbolic-ref", "--quiet", "HEAD") or "").removeprefix(
        "refs/heads/"
    )
    # Someone is trying a task's work. As the base, it would make that work look merged.
    usable = current if current and not current.startswith(BRANCH_PREFIX) else None
    base = settings.base and settings.base.removeprefix("refs/heads/").removeprefix(f"{name}/")
    first = await git("rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
    return (
        Branches(git, remote, base=base, current=usable),
        Publisher(first, remote if settings.pushes else None, pull_requests),
    )
