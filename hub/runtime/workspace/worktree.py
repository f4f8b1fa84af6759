"""One task's worktree while a run has it."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from hub.protocol.evidence import MAX_NOTES, Evidence
from hub.protocol.runtime import Claim
from hub.runtime.errors import RunFailed
from hub.runtime.processes.program import to_the_end
from hub.runtime.records import safe_name
from hub.runtime.workspace.base import Checkout
from hub.runtime.workspace.changes import ChangeReader
from hub.runtime.workspace.git import Git, GitFailed
from hub.runtime.workspace.publishing import Publisher

# Git looks into a nested repository by running there, under settings that the agent wrote.
_NOT_INSIDE = "--ignore-submodules=dirty"
_MARKER = "^(<{7}|>{7}) "
# As gitformat-index(5) has them, in each version. A sparse index leaves entries out.
_GITLINK_MODE, _SPARSE_INDEX = (0o160000).to_bytes(4), b"sdir"


@dataclass(kw_only=True)
class Worktree(Checkout):
    repository: Git
    publisher: Publisher
    git_dir: Path
    branch: str
    bases: list[str] = field(default_factory=list)
    """Commits whose history is not the task's own work."""
    target: str | None = None
    """The branch that it is to be merged into."""
    is_root: bool = True
    pushed: str | None = None
    """The remote's tip, once it has been taken in."""
    conflicts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _reader: ChangeReader | None = None

    @property
    def git(self) -> Git:
        # Named outright: were the worktree's `.git` gone, git would find some repository above it.
        return Git(self.root, GIT_DIR=str(self.git_dir), GIT_WORK_TREE=str(self.root))

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def require_present(self) -> None:
        if not ((self.root / ".git").is_file() and self.git_dir.is_dir()):
            raise RunFailed(
                "The task's worktree was removed from the runtime host mid-run. "
                f"The next run makes a new one from the branch `{self.branch}`."
            )
        super().require_present()

    async def resume(self) -> None:
        """Puts right what a run that was cut short may have left."""
        (self.git_dir / "index.lock").unlink(missing_ok=True)
        if (self.git_dir / "rebase-merge").exists():
            await self.git("rebase", "--abort")
        if not await self._follow_head():
            await self.git("switch", "--quiet", self.branch)

    def prepare_to_record(self) -> None:
        # Compared from the user's checkout, so the agent's own .gitattributes can't hide a change.
        self._reader = self._reader or ChangeReader(self.repository, self._ref, self.bases)

    async def end_preparations(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            await reader.close()

    async def record(self, claim: Claim, executor: str) -> Evidence:
        if not await self._follow_head():
            raise RunFailed(
                f"The program left its worktree on a commit that does not follow `{self.branch}`, "
                "so its work can't be recorded. It should stay on that branch."
            )
        await self._require_resolved()
        self.prepare_to_record()
        assert self._reader
        try:
            await self._commit_work(claim)
            evidence = await self._reader.describe(executor)
        finally:
            await self.end_preparations()
        evidence.branch, evidence.base_branch = self.branch, self.target
        evidence.repository = self.publisher.repository
        evidence.notes += self.notes[: MAX_NOTES // 2]
        return evidence

    async def _commit_work(self, claim: Claim) -> None:
        task, identity = claim.task, git_identity(claim)
        await self._commit(f"{task.key}: {task.title}\n\n{task.url}", identity)
        if self.pushed and not await self.git.holds("HEAD", self.pushed):
            # The agent rewrote commits that others may have. Its files stand, and so do those.
            keep = ("--strategy=ours", "--message", "Keep the history that was pushed")
            await self.git("merge", "--quiet", *keep, self.pushed, **identity)

    async def publish(self, claim: Claim, evidence: Evidence) -> None:
        await self.publisher.publish(claim, evidence, is_root=self.is_root)

    async def head(self) -> str:
        return await self.git("rev-parse", "HEAD")

    @property
    def merging(self) -> str | None:
        """The commit whose merge is unfinished."""
        path = self.git_dir / "MERGE_HEAD"
        return path.read_text().strip() if path.exists() else None

    async def merge(self, commit: str, message: str, *, leave: bool = False) -> list[str]:
        """Returns the files that conflict. Unless told to `leave` them marked, it then undoes."""
        if await self.git.holds("HEAD", commit):
            return []
        merging = asyncio.create_task(self._merge(commit, message, leave))
        await to_the_end(merging)
        return merging.result()

    async def _merge(self, commit: str, message: str, leave: bool) -> list[str]:
        await self.save_unfinished()
        try:
            await self.git("merge", "--quiet", "--ff", "--message", message, commit, **_HUB)
        except GitFailed:
            conflicts = await self.unmerged()
            if self.merging and not (leave and conflicts):
                await self.git("merge", "--abort")
            if not conflicts:
                raise
            return conflicts
        return []

    async def status(self) -> str:
        return await self.git("status", "--porcelain", "--untracked-files=normal", _NOT_INSIDE)

    async def unmerged(self) -> list[str]:
        listed = await self.git.read(
            "diff-files", _NOT_INSIDE, "--name-only", "--diff-filter=U", "-z"
        )
        return list(dict.fromkeys(map(os.fsdecode, listed.split(b"\0")[:-1])))

    async def save_unfinished(self) -> None:
        await self._commit("Keep unfinished work", _HUB)

    async def save_everything(self) -> bool:
        """Whether the branch now holds all the work that is here."""
        if (self.git_dir / "rebase-merge").exists() or not await self._follow_head():
            return False
        await self.save_unfinished()
        return not await self._nested_repositories()

    async def _nested_repositories(self) -> list[str]:
        # The index can usually show that it has none, which saves starting git.
        index = b"".join(file.read_bytes() for file in self.git_dir.glob("*index*"))
        if _GITLINK_MODE not in index and _SPARSE_INDEX not in index:
            return []
        entries = (await self.git("ls-files", "--stage", "-z")).split("\0")
        nested = (each.partition("\t")[2] for each in entries if each.startswith("160000"))
        return [path for path in nested if (self.root / path / ".git").exists()]

    async def _require_resolved(self) -> None:
        if not self.conflicts:
            return
        search = ("--literal-pathspecs", "grep", "-l", "-E", _MARKER, "--", *self.conflicts)
        if marked := await self.git.optional(*search):
            raise RunFailed(
                f"The run left conflict markers in {name_files(marked.splitlines())}. "
                "Its files are kept for the next run."
            )

    async def discard_unrecorded(self) -> list[str]:
        status = await self.status()
        if not status:
            return []
        await self.git("reset", "--quiet", "--hard")
        await self.git("clean", "--quiet", "--force", "-d")
        if all(line.startswith("??") for line in status.splitlines()):
            return []
        return ["The checks changed tracked files. Those changes were discarded."]

    async def _follow_head(self) -> bool:
        """Brings the task's branch up to a branch that the agent started from it."""
        ref = self._ref
        # The file usually says so, and saves starting git. Another store of refs does not use it.
        named = (self.git_dir / "HEAD").read_bytes() == os.fsencode(f"ref: {ref}\n")
        if named or await self.git.optional("symbolic-ref", "--quiet", "HEAD") == ref:
            return True
        tip = await self.git.commit_at(ref)
        if tip and not await self.git.holds("HEAD", tip):
            return False
        await self.git("update-ref", ref, "HEAD")
        await self.git("symbolic-ref", "HEAD", ref)
        return True

    async def _commit(self, message: str, identity: dict[str, str]) -> None:
        # `add` has no way to stay out of those, so only their commits are recorded, apart.
        nested = await self._nested_repositories()
        apart = (f":(exclude,literal){each}" for each in nested)
        added = await self.git.read("add", "--all", "--verbose", "--", ".", *apart)
        if nested:
            await self.git("update-index", "--", *nested)
        staged = ("diff", "--cached", "--quiet", "--no-ext-diff")
        if added or self.merging or await self.git.optional(*staged) is None:
            # Were it to refuse an empty commit, git would look inside them to say why.
            await self.git("commit", "--quiet", "--allow-empty", "--message", message, **identity)


def name_files(paths: list[str]) -> str:
    shown = ", ".join(f"`{printable(path)}`" for path in paths[:20])
    return shown + " and more" * (len(paths) > 20)


def printable(path: str) -> str:
    return "".join(each if each.isprintable() and each != "`" else "?" for each in path[:300])


def git_identity(claim: Claim) -> dict[str, str]:
    """Commits carry the agent's name, not that of whoever owns the host."""
    handle = safe_name(claim.agent.handle) or "agent"
    # Git refuses a name that is all punctuation.
    name = claim.agent.name if any(map(str.isalnum, claim.agent.name)) else handle
    return _identity(name, handle)


def _identity(name: str, handle: str) -> dict[str, str]:
    return {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", f"{handle}@agents.hub.invalid"))
    }


_HUB = _identity("hub", "hub")
