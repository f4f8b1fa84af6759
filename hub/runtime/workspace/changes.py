"""Reads what changed between two commits, cut to the protocol's limits and saying so."""

import asyncio
import re
from collections.abc import Iterator

from hub.protocol.evidence import (
    MAX_COMMITS,
    MAX_DIFF_CHARS,
    MAX_FILES,
    MAX_LINE_CHARS,
    ChangedFile,
    Commit,
    Evidence,
)
from hub.protocol.fitting import fair_share
from hub.runtime.processes.program import cancel_all, to_the_end
from hub.runtime.workspace.git import MAX_OUTPUT_BYTES, Git

# The plumbing command, because the user's diff settings don't change what it prints.
_COMPARE = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")
# Comparing lines takes ten times a file's size in memory, so a larger file counts as binary.
MAX_COMPARED_BYTES = 20_000_000
_SHOWN = ("--stdin", "--no-commit-id", "--numstat", "-z", "--patch")
_LIST = ("rev-list", f"-{MAX_COMMITS + 1}", "--format=oneline", "--boundary", "--stdin")
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_LEAST_USEFUL_CHARS = 2_000


class ChangeReader:
    """Tells once what the ref `tip` holds beyond `bases`.

    Starting is most of its two commands' work, so they start at once and wait for their input.
    """

    def __init__(self, git: Git, tip: str, bases: list[str]) -> None:
        self._git, self._tip, self._bases = git, tip, bases
        self._asked = asyncio.Event()
        self._listed = asyncio.create_task(self._history())
        bounded = git.with_setting("core.bigFileThreshold", str(MAX_COMPARED_BYTES))
        self._compared = asyncio.create_task(bounded.read_given(self._ends, *_COMPARE, *_SHOWN))

    async def describe(self, executor: str) -> Evidence:
        self._asked.set()
        return _evidence(*await self._listed, await self._compared, executor)

    async def close(self) -> None:
        await to_the_end(cancel_all(self._listed, self._compared))

    async def _span(self) -> str:
        await self._asked.wait()
        return "".join(f"^{base}\n" for base in self._bases) + f"{self._tip}\n"

    async def _history(self) -> tuple[str, list[Commit]]:
        lines = _text(await self._git.read_given(self._span, *_LIST)).split("\n")[:-1]
        commits = [_commit(line) for line in lines if not line.startswith("-")]
        edges = [_commit(line[1:]).sha for line in lines if line.startswith("-")]
        # A whole history that rests on one commit forked there, which saves asking.
        if len(edges) == 1 and len(commits) <= MAX_COMMITS:
            return edges[0], commits
        fork = await self._git.optional("merge-base", self._tip, *self._bases)
        return fork or self._bases[0], commits

    async def _ends(self) -> str:
        base, commits = await self._listed
        return f"{commits[0].sha} {base}\n" if commits else ""


def _evidence(base: str, commits: list[Commit], compared: bytes, executor: str) -> Evidence:
    # Each count ends in a NUL, and one more sets the patch apart.
    counts, _, patch = compared.partition(b"\0\0")
    head = commits[0].sha if commits else base
    files = list(_files(counts + b"\0" if patch else counts))
    diff = _fit(_text(patch))
    notes = []
    if len(commits) > MAX_COMMITS:
        notes.append(f"Only the newest {MAX_COMMITS} commits are listed.")
    if len(files) > MAX_FILES:
        notes.append(f"Only {MAX_FILES:,} of {len(files):,} changed files are listed.")
    if diff != _text(patch) or len(compared) == MAX_OUTPUT_BYTES:
        notes.append(
            "The diff is too large to show whole, so its longest parts are cut. To see all of it, "
            f"run `git diff {base[:12]} {head[:12]}` on the runtime host."
        )
    return Evidence(
        executor=executor,
        base_commit=base,
        head_commit=head,
        commits=commits[:MAX_COMMITS][::-1],
        files=files[:MAX_FILES],
        diff=diff,
        notes=notes,
    )


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\N{SYMBOL FOR NULL}")


def _commit(line: str) -> Commit:
    sha, _, subject = line.partition(" ")
    return Commit(sha=sha, subject=subject[:MAX_LINE_CHARS])


def _files(numstat: bytes) -> Iterator[ChangedFile]:
    fields = iter(numstat.split(b"\0")[:-1])
    for field in fields:
        added, removed, path = field.split(b"\t", 2)
        if not path:
            _renamed_from, path = next(fields, b""), next(fields, b"")
        binary = added == b"-"
        yield ChangedFile(
            path=_text(path)[:MAX_LINE_CHARS],
            added=0 if binary else int(added),
            removed=0 if binary else int(removed),
            binary=binary,
        )


def _fit(diff: str) -> str:
    """Shortens the longest files first, so that a generated one can't crowd out the real change."""
    if len(diff) <= MAX_DIFF_CHARS:
        return diff
    parts = _FILE_START.split(diff)
    share = max(fair_share(map(len, parts), MAX_DIFF_CHARS), _LEAST_USEFUL_CHARS)
    return _whole_lines("".join(_whole_lines(part, share) for part in parts), MAX_DIFF_CHARS)


def _whole_lines(text: str, limit: int) -> str:
    return text[: text.rfind("\n", 0, limit) + 1]
