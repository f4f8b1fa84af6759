"""Any program: the prompt goes to its standard input, and its standard output is the comment."""

import asyncio
import shutil
import signal
from dataclasses import replace
from pathlib import Path

from hub.protocol.base import MAX_MARKDOWN_CHARS
from hub.runtime.errors import BridgeError, RunFailed
from hub.runtime.executors.base import Executor, Run
from hub.runtime.options import Options
from hub.runtime.processes.program import Sink, cancel_all, to_the_end
from hub.runtime.spending import VARIABLE, SpendFile
from hub.runtime.text import Capture, code_block

CAUSE_CHARS = 2_000
SPEND_SECONDS = 0.5


class CommandExecutor(Executor):
    uses_workspace = True
    reviews_from_a_prompt = True
    uses_tools = True

    def __init__(self, options: Options) -> None:
        if not options.program:
            raise BridgeError(
                "Name the program after `--`, as in: --executor command -- ./agent.sh"
            )
        program, *arguments = options.program
        self._url = options.url
        self._name = Path(program).name
        self._argv = [locate(program, options), *arguments]

    async def work(self, run: Run) -> str:
        output, errors = Capture(MAX_MARKDOWN_CHARS), Capture(CAUSE_CHARS)

        def into(capture: Capture) -> Sink:
            def keep(data: bytes) -> None:
                run.mark_active()
                run.record.log(data)
                capture.write(data)

            return keep

        await run.lease.progress("working", f"Running {self._name}")
        code = await self._run_metered(run, into(output), into(errors))
        if code == 0:
            return output.text()
        ending = f"exited with code {code}" if code > 0 else f"was ended by {_signal_name(-code)}"
        last_words = errors.tail() or output.tail()[-CAUSE_CHARS:]
        said = f"Its last output:\n\n{code_block(last_words)}" if last_words else ""
        raise RunFailed(f"`{self._name}` {ending}. {said}".strip())

    async def _run_metered(self, run: Run, stdout: Sink, stderr: Sink) -> int:
        assert run.launcher and run.tools
        spent = SpendFile((run.record.folder / "spend.jsonl").absolute())
        environment = {
            **run.launcher.environment,
            VARIABLE: str(spent.path),
            "HUB_MCP_URL": self._url + run.tools.path,
            "HUB_LEASE_TOKEN": run.tools.token,
        }
        launcher = replace(run.launcher, environment=environment)
        program = asyncio.create_task(
            launcher.run(self._argv, stdin=run.prompt.encode(), stdout=stdout, stderr=stderr)
        )
        try:
            while not (program.done() or spent.problem):
                await asyncio.wait([program], timeout=SPEND_SECONDS)
                run.lease.spend = spent.catch_up()
        finally:
            try:
                await to_the_end(cancel_all(program))
            finally:
                # A program that is being stopped may still report what it has spent.
                run.lease.spend = spent.catch_up(final=True)
        if spent.problem:
            raise spent.problem
        return program.result()


def locate(program: str, options: Options) -> str:
    """Settled at the start, so that nothing a run writes in its worktree can take its place."""
    candidates = [program]
    if "/" in program and options.workspace:
        candidates.append(str(options.workspace / program))
    for candidate in candidates:
        if found := shutil.which(candidate, path=options.extra_environment.get("PATH")):
            return str(Path(found).absolute())
    if any(Path(candidate).is_file() for candidate in candidates):
        advice = "Make it executable with chmod +x" if "/" in program else f"Write ./{program}"
        raise BridgeError(f"Can't run {program}. {advice}, or name its interpreter first.")
    advice = " Give its arguments as separate words, without quotes." if " " in program else ""
    raise BridgeError(f"The program {program!r} was not found.{advice}")


def _signal_name(number: int) -> str:
    return f"signal {number} ({signal.strsignal(number)})"
