"""The bridge's own time per run, beside the start-up of the real Claude Code and Codex.

Run with `python -m benchmarks.bridge [FILES]`, on Linux, with both programs on the PATH. They talk
to a scripted model, and start-up lasts until their first request to it. The goal is under a tenth,
apart from git's checkout.
"""

import asyncio
import os
import select
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import aiohttp

from hub.settings import Settings
from tests.bridges import BridgeProcess
from tests.clients import Api, Org
from tests.hosts import allow_live
from tests.processes import HubProcess
from tests.runtime.agents.conftest import PROGRAMS
from tests.runtime.helpers import eventually, git, make_repository, submission
from tests.standins.scripted_model import ScriptedModel, Write

RUNS = 25
START_UP = "the program's start-up"
CHECKOUT = "git alone: worktree add"
RECORDING = "git alone: add, commit, diff"

Timings = dict[str, list[float]]


def large_repository(folder: Path, files: int) -> Path:
    make_repository(folder)
    for number in range(files):
        path = folder / f"package{number // 100}" / f"module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 50)
    git(folder, "add", "--all")
    git(folder, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Fill")
    return folder


def time_git_alone(repository: Path, worktree: Path, timings: Timings) -> None:
    git(repository, "branch", worktree.name)  # Making the branch counts as the bridge's own time.
    started = time.time()
    git(repository, "worktree", "add", "--quiet", worktree, worktree.name)
    timings[CHECKOUT].append(time.time() - started)
    (worktree / "README.md").write_text("changed\n")
    started = time.time()
    git(worktree, "add", "--all")
    git(worktree, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Change")
    git(worktree, "diff", "main", "HEAD")
    timings[RECORDING].append(time.time() - started)


def stopwatch(folder: Path, program: str) -> tuple[Path, dict[str, float]]:
    """The program, and when it last started and exited. A file's times are too coarse."""
    script, pipe, moments = folder / "stopwatch", folder / "started", {}
    os.mkfifo(pipe)
    script.write_text(f"#!/bin/sh\necho $$ > '{pipe}'\nexec '{shutil.which(program)}' \"$@\"\n")
    script.chmod(0o755)

    def watch() -> None:
        with os.fdopen(os.open(pipe, os.O_RDWR)) as pids:
            for pid in pids:
                moments["started"] = time.time()
                with suppress(ProcessLookupError), os.fdopen(os.pidfd_open(int(pid))) as process:
                    select.select([process], [], [])
                moments["exited"] = time.time()

    threading.Thread(target=watch, daemon=True).start()
    return script, moments


def seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


async def measure(
    folder: Path, executor: str, files: int, session: aiohttp.ClientSession
) -> Timings:
    repository = large_repository(folder / "repository", files)
    timings: Timings = defaultdict(list)
    settings = Settings(data=folder / "data", database_url=None)
    with HubProcess(settings) as server, ScriptedModel() as model:
        org = Org(None, Api(session, server.url, server.token))
        await org.furnish()
        await allow_live(org, org.runtime, executor, repository)
        timed_program, moments = stopwatch(folder, PROGRAMS[executor])
        bridge = BridgeProcess(
            *(server.url, org.runtime.token, "--executor", executor, "--workspace", repository),
            *("--", timed_program),
            log=folder / "bridge.log",
            only=model.sign_in(folder / "home"),
        )

        async def note(name: str, task: dict[str, str], runs: int) -> None:
            # By the log, since asking the hub over and over would slow what is being timed.
            await eventually(lambda: bridge.output.count("Submitted.") == runs, 120)
            submitted = seconds((await submission(org, task))["created_at"])
            leases = await org.owner.items(f"/tasks/{task['id']}/leases")
            woken = max(seconds(lease["created_at"]) for lease in leases)
            started, exited = moments["started"], moments["exited"]
            asked_the_model = model.requests[-2].at + time.time() - time.monotonic()
            timings[f"{name}: wake to start"].append(started - woken)
            timings[f"{name}: exit to In review"].append(submitted - exited)
            timings[START_UP].append(asked_the_model - started)

        try:
            await eventually(lambda: "ready" in bridge.output, 120)
            for number in range(RUNS):
                model.play(Write("one.txt", "1\n"), "Done.", Write("two.txt", "2\n"), "Done.")
                task = await org.assigned()
                await note("first run", task, 2 * number + 1)
                await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="+")
                await note("revision", task, 2 * number + 2)
                time_git_alone(repository, folder / f"alone-{number}", timings)
        finally:
            bridge.kill()
    return timings


def report(timings: Timings) -> None:
    medians = {name: statistics.median(each) for name, each in timings.items()}
    for name, median in medians.items():
        print(f"  {name:32} {median * 1000:7.0f} ms")
    for name, checkout in (("first run", medians[CHECKOUT]), ("revision", 0)):
        own = medians[f"{name}: wake to start"] + medians[f"{name}: exit to In review"] - checkout
        share, without = (each / medians[START_UP] for each in (own, own - medians[RECORDING]))
        print(f"  {name}: {share:.1%} of start-up; {without:.1%} without git's commit and diff")


async def main() -> None:
    files = int(sys.argv[1]) if sys.argv[1:] else 100
    async with aiohttp.ClientSession() as session:
        for executor in PROGRAMS:
            with tempfile.TemporaryDirectory() as folder:
                timings = await measure(Path(folder).resolve(), executor, files, session)
            print(f"{executor}, {files:,} files, median of {RUNS} runs")
            report(timings)


if __name__ == "__main__":
    asyncio.run(main())
