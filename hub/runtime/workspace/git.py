"""The bridge's own calls to git."""

import asyncio
import os
import re
import signal
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from copy import copy
from pathlib import Path

from hub.runtime.errors import RunFailed
from hub.runtime.processes.environment import allowed_environment
from hub.runtime.processes.program import to_the_end
from hub.runtime.text import Capture, code_block

MAX_OUTPUT_BYTES = 32_000_000
TIMEOUT_SECONDS = 30 * 60
_STOP_SECONDS = 2
_CHUNK_BYTES = 256 * 1024

# Nobody is there to answer a prompt, an agent may have written the hooks, and nothing may linger.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "safe.bareRepository=explicit",
    "core.quotePath=false",
    "core.safecrlf=false",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "diff.ignoreSubmodules=dirty",
    "rerere.enabled=false",
    "merge.autoStash=false",
    "merge.verifySignatures=false",
)
_GIT = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))

Input = Callable[[], Awaitable[str]]


class GitFailed(RunFailed):
    def __init__(self, command: str, said: str) -> None:
        super().__init__(f"`git {command}` failed on the runtime host:\n\n{code_block(said)}")
        self.said = said


class Git:
    def __init__(self, directory: Path, **environment: str) -> None:
        self._command: tuple[str, ...] = (*_GIT, "-C", str(directory))
        self._environment = allowed_environment() | {"LC_ALL": "C"} | environment

    def with_setting(self, name: str, value: str) -> "Git":
        changed = copy(self)
        changed._command = (*self._command, "-c", f"{name}={value}")
        return changed

    async def __call__(self, *arguments: str, **environment: str) -> str:
        return os.fsdecode(await self.read(*arguments, **environment)).removesuffix("\n")

    async def optional(self, *arguments: str) -> str | None:
        """For questions that git answers with a silent failure, such as a missing branch."""
        try:
            return await self(*arguments)
        except GitFailed as error:
            if error.said:
                raise
            return None

    async def commit_at(self, revision: str) -> str | None:
        return await self.optional("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")

    async def has_commit(self, sha: str) -> bool:
        """For a name that came from the hub, which must never pass for an option or a branch."""
        return bool(re.fullmatch(r"[0-9a-f]{40,64}", sha) and await self.commit_at(sha))

    async def holds(self, tip: str, commit: str) -> bool:
        return tip == commit or (
            await self.optional("merge-base", "--is-ancestor", commit, tip) is not None
        )

    async def read(self, *arguments: str, **environment: str) -> bytes:
        """What git prints, cut at MAX_OUTPUT_BYTES."""
        return await self._run(arguments, environment)

    async def read_given(self, given: Input, *arguments: str) -> bytes:
        """Git starts at once, and so is ready by the time that its input is."""
        return await self._run(arguments, {}, given)

    async def _run(
        self,
        arguments: tuple[str, ...],
        environment: dict[str, str],
        given: Input | None = None,
    ) -> bytes:
        process = await asyncio.create_subprocess_exec(
            *(*self._command, *arguments),
            stdin=asyncio.subprocess.PIPE if given else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=self._environment | environment,
            start_new_session=True,
        )
        finished = asyncio.gather(
            _start_of(process.stdout), _end_of(process.stderr), process.wait()
        )
        try:
            if given and process.stdin:
                with closing(process.stdin):
                    text = await given()
                    if not process.stdin.is_closing():  # Git has failed, and will say why.
                        process.stdin.write(os.fsencode(text))
            output, said, code = await asyncio.wait_for(asyncio.shield(finished), TIMEOUT_SECONDS)
        except TimeoutError:
            raise GitFailed(arguments[0], "It was still running after 30 minutes.") from None
        finally:
            if not finished.done():
                await to_the_end(_stop(process.pid, finished))
        if code:
            raise GitFailed(arguments[0], said)
        return output


async def _stop(group: int, finished: asyncio.Future[tuple[bytes, str, int]]) -> None:
    # SIGTERM first: it lets git remove its lock files and any half-made worktree.
    for number in (signal.SIGTERM, signal.SIGKILL):
        if not finished.done():
            with suppress(ProcessLookupError):
                os.killpg(group, number)
            await asyncio.wait([finished], timeout=_STOP_SECONDS)


async def _start_of(stream: asyncio.StreamReader | None) -> bytes:
    kept = bytearray()
    while stream and (chunk := await stream.read(_CHUNK_BYTES)):
        kept += chunk[: MAX_OUTPUT_BYTES - len(kept)]
    return bytes(kept)


async def _end_of(stream: asyncio.StreamReader | None) -> str:
    capture = Capture(2_000)
    while stream and (chunk := await stream.read(_CHUNK_BYTES)):
        capture.write(chunk)
    return capture.tail()
