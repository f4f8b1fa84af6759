"""Finds each task's branch, here and on the remote, and what it is based on."""

import asyncio
import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hub.protocol.branches import BranchLevel, TaskRef
from hub.runtime.errors import RunFailed
from hub.runtime.processes.program import cancel_all, to_the_end
from hub.runtime.records import safe_name
from hub.runtime.workspace.git import Git, GitFailed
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


def _refs_of(task: TaskRef) -> tuple[str, str, str]:
    """Patterns for its branch here and as fetched, and the ref of the commit that it started at."""
    name = _pattern(task) + short_hash(task.id)
    return _HEADS + name, FETCHED + name, BASE_PREFIX + folder_name(task)


def _branch_among(tips: dict[str, str], task: BranchLevel) -> Branch:
    here, there, start = _refs_of(task)
    found = (
        ref.removeprefix(place)
        for place, pattern in ((_HEADS, here), (FETCHED, there))
        for ref in tips
        if fnmatchcase(ref, pattern)
    )
    keys = dict.fromkeys(safe_name(key) for key in (task.key, task.jira_key) if key)
    name = next(found, BRANCH_PREFIX + "-".join([*keys, short_hash(task.id)]))
    return Branch(name, tips.get(_HEADS + name), tips.get(FETCHED + name), tips.get(start))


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
        refs = self._base_refs(base)
        tips = await self._tips(*refs)
        return [tips[ref] for ref in refs if ref in tips]

    def _base_refs(self, base: str | None) -> list[str]:
        """The freshest first: as fetched, as the user last fetched it, and the local branch."""
        if base is None:
            return []
        if self.remote is None:
            return [_HEADS + base]
        return [FETCHED + base, f"refs/remotes/{self.remote.name}/{base}", _HEADS + base]

    async def upstream(self, lineage: Sequence[BranchLevel]) -> str:
        """The commit that the last of these tasks builds on."""
        return await self._upstream(lineage, await self._tips_around(lineage))

    async def _upstream(self, lineage: Sequence[BranchLevel], tips: dict[str, str]) -> str:
        for ancestor in reversed(lineage[:-1]):
            if tip := await self.tip(_branch_among(tips, ancestor)):
                return tip
        for ref in self._base_refs(self.base):
            if ref in tips:
                return tips[ref]
        if self._base_is_chosen:
            raise RunFailed(f"The runtime's `base` is `{self.base}`, and there is no such branch.")
        return await self.git("rev-parse", "--verify", "HEAD")

    async def find(self, task: BranchLevel) -> Branch:
        return _branch_among(await self._tips(*_refs_of(task)), task)

    async def tip(self, branch: Branch) -> str | None:
        if branch.own and branch.remote and await self.git.holds(branch.remote, branch.own):
            return branch.remote
        return branch.own or branch.remote

    async def ensure(
        self, lineage: Sequence[BranchLevel], *, likely_new: bool = False
    ) -> tuple[Branch, str]:
        """The last task's branch, made if need be, with the commit that it builds on."""
        planning = asyncio.create_task(self._plan(lineage))

        async def orders() -> str:
            return "".join(f"update {ref} {commit}\n" for ref, commit in (await planning)[2])

        try:
            await asyncio.sleep(0)  # So that the refs are being read while the writer starts.
            if likely_new or await orders():
                await self.git.read_given(orders, "update-ref", "--stdin")
            return (await planning)[:2]
        finally:
            await to_the_end(cancel_all(planning))

    async def _plan(
        self, lineage: Sequence[BranchLevel]
    ) -> tuple[Branch, str, list[tuple[str, str]]]:
        """What `ensure` gives, and the refs that it must first set."""
        tips = await self._tips_around(lineage)
        branch, upstream = _branch_among(tips, lineage[-1]), await self._upstream(lineage, tips)
        if branch.local:
            return branch, upstream, []
        branch.local = branch.start = upstream
        if branch.remote and not await self.git.holds(upstream, branch.remote):
            branch.local = branch.remote
        start = BASE_PREFIX + folder_name(lineage[-1])
        return branch, upstream, [(start, upstream), (_HEADS + branch.name, branch.local)]

    async def delete(self, task: BranchLevel, branch: Branch) -> None:
        # Unlike update-ref, this refuses a branch that the user has checked out.
        await self.git("branch", "--quiet", "--delete", "--force", branch.name)
        for ref in (BASE_PREFIX + folder_name(task), FETCHED + branch.name):
            await self.git("update-ref", "-d", ref)

    async def _tips_around(self, lineage: Sequence[BranchLevel]) -> dict[str, str]:
        refs = (ref for task in lineage for ref in _refs_of(task))
        return await self._tips(*refs, *self._base_refs(self.base))

    async def _tips(self, *patterns: str) -> dict[str, str]:
        if not patterns:
            return {}
        listed = await self.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
        return {ref: commit for ref, _, commit in (e.partition(" ") for e in listed.splitlines())}
