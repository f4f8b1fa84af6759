"""Finds each task's branch, here and on the remote, and what it is based on."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hub.protocol.branches import BranchLevel, TaskRef
from hub.runtime.errors import RunFailed
from hub.runtime.records import safe_name
from hub.runtime.workspace.git import Git, GitFailed, side_by_side
from hub.runtime.workspace.remote import FETCHED, Remote, gist

BRANCH_PREFIX = "hub-task/"
BASE_PREFIX = "refs/hub/base/"
_HEADS = "refs/heads/"


@dataclass
class Branch:
    name: str
    local: str | None = None
    remote: str | None = None
    start: str | None = None
    """The commit at which this host made it."""

    @property
    def own(self) -> str | None:
        """The local tip, unless it holds nothing and the remote's can take its place."""
        return None if self.remote and self.local == self.start else self.local


def folder_name(task: TaskRef) -> str:
    # Keys repeat across hubs and organizations that share a repository; ids don't.
    return f"{safe_name(task.key)}-{short_hash(task.id)}"


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:6]


def _pattern(task: TaskRef) -> str:
    """A Jira key may be linked later, so a branch is known by its two ends."""
    return f"{BRANCH_PREFIX}{safe_name(task.key)}-*"


class Branches:
    def __init__(
        self, git: Git, remote: Remote | None, *, base: str | None, current: str | None
    ) -> None:
        """`base` is the host's choice, and `current` the branch that the workspace was on."""
        self.git = git
        self.remote = remote
        self.base = base or current
        self._base_is_chosen = base is not None
        self._base_is_known = base is not None

    async def fetch(self, tasks: Iterable[TaskRef]) -> list[str]:
        """Returns a note if the remote can't be read, and leaves what was last fetched."""
        if self.remote is None:
            return []
        try:
            if not self._base_is_known:
                await self._learn_base(self.remote)
            await self.remote.fetch([*filter(None, [self.base]), *map(_pattern, tasks)])
        except GitFailed as error:
            name = self.remote.name
            return [f"Fetching from {name} failed, so the base may be out of date: {gist(error)}"]
        return []

    async def _learn_base(self, remote: Remote) -> None:
        tracking = f"refs/remotes/{remote.name}/"
        cloned = await self.git.optional("symbolic-ref", "--quiet", f"{tracking}HEAD")
        self.base = cloned.removeprefix(tracking) if cloned else self.base
        self.base = await remote.default_branch() or self.base
        self._base_is_known = True

    async def base_tips(self, base: str | None) -> list[str]:
        """The freshest first: as fetched, as the user last fetched it, and the local branch."""
        if base is None:
            return []
        refs = [_HEADS + base]
        if self.remote:
            refs = [FETCHED + base, f"refs/remotes/{self.remote.name}/{base}", *refs]
        tips = await self._tips(*refs)
        return [tips[ref] for ref in refs if ref in tips]

    async def upstream(self, lineage: Sequence[BranchLevel]) -> str:
        """The commit that the last of these tasks builds on."""
        for ancestor in reversed(lineage[:-1]):
            if tip := await self.tip(await self.find(ancestor)):
                return tip
        if tips := await self.base_tips(self.base):
            return tips[0]
        if self._base_is_chosen:
            raise RunFailed(f"The runtime's `base` is `{self.base}`, and there is no such branch.")
        return await self.git("rev-parse", "--verify", "HEAD")

    async def find(self, task: BranchLevel) -> Branch:
        ending = f"-{short_hash(task.id)}"
        keys = dict.fromkeys(safe_name(key) for key in (task.key, task.jira_key) if key)
        start = BASE_PREFIX + folder_name(task)
        here, there = (place + _pattern(task) + ending[1:] for place in (_HEADS, FETCHED))
        tips = await self._tips(here, there, start)
        found = [
            ref.removeprefix(p) for p in (_HEADS, FETCHED) for ref in tips if ref.startswith(p)
        ]
        name = found[0] if found else BRANCH_PREFIX + "-".join(keys) + ending
        return Branch(name, tips.get(_HEADS + name), tips.get(FETCHED + name), tips.get(start))

    async def tip(self, branch: Branch) -> str | None:
        if branch.own and branch.remote and await self.git.holds(branch.remote, branch.own):
            return branch.remote
        return branch.own or branch.remote

    async def ensure(self, lineage: Sequence[BranchLevel]) -> tuple[Branch, str]:
        """The last task's branch, made if need be, with the commit that it builds on."""
        branch, upstream = await side_by_side(self.find(lineage[-1]), self.upstream(lineage))
        if branch.local is None:
            branch.local = branch.start = upstream
            if branch.remote and not await self.git.holds(upstream, branch.remote):
                branch.local = branch.remote
            start = BASE_PREFIX + folder_name(lineage[-1])
            await self.git.set_refs({start: upstream, _HEADS + branch.name: branch.local})
        return branch, upstream

    async def delete(self, task: BranchLevel, branch: Branch) -> None:
        # Unlike update-ref, this refuses a branch that the user has checked out.
        await self.git("branch", "--quiet", "--delete", "--force", branch.name)
        for ref in (BASE_PREFIX + folder_name(task), FETCHED + branch.name):
            await self.git("update-ref", "-d", ref)

    async def _tips(self, *patterns: str) -> dict[str, str]:
        listed = await self.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
        return {ref: commit for ref, _, commit in (e.partition(" ") for e in listed.splitlines())}
