"""Makes a checkout ready for work: the files that git does not carry, then the setup command."""

import asyncio
import shutil
from pathlib import Path

from hub.runtime.checks import run_check, sandbox_hint
from hub.runtime.errors import RunFailed
from hub.runtime.executors.base import Run
from hub.runtime.options import Options
from hub.runtime.processes.program import Launcher
from hub.runtime.text import code_block
from hub.runtime.workspace.base import Checkout
from hub.runtime.workspace.worktree import Worktree

MAX_COPIED_FILES = 1_000


async def furnish(run: Run, checkout: Checkout, shell: Launcher, options: Options) -> None:
    """A worktree is set up once. Its copies are renewed for each run, as secrets change."""
    settings = options.workspace_settings
    done = None
    if isinstance(checkout, Worktree):
        await _copy(settings.path, settings.copy_files, checkout)
        done = checkout.git_dir / "hub-setup"
    if not settings.setup or (done and done.exists() and done.read_text() == settings.setup):
        return
    await run.lease.progress("preparing", "Running the setup command")
    check = await run_check(settings.setup, shell, limit=options.check_limit, log=run.record.log)
    if not check.passed:
        ending = "passed `--check-limit`" if check.exit_code is None else "failed"
        parts = [
            f"The workspace's setup command {ending}, so the agent was not started.",
            code_block(f"$ {check.command}\n{check.output_tail}"),
            sandbox_hint([check.output_tail], run.boundary)
            if run.boundary and shell.wrapper
            else "",
        ]
        raise RunFailed("\n\n".join(filter(None, parts)))
    if done:
        done.write_text(settings.setup)


async def _copy(workspace: Path, patterns: tuple[str, ...], worktree: Worktree) -> None:
    if not patterns:
        return
    names = await asyncio.to_thread(_matching, workspace, patterns)
    below = worktree.directory.relative_to(worktree.root)
    paths = [str(below / name) for name in names]
    listed = await worktree.git("ls-files", "-z", "--", *paths, GIT_LITERAL_PATHSPECS="1")
    untracked = sorted(set(paths) - set(listed.split("\0")))
    if not untracked:
        return
    # This also refuses a path that leads through a link, which could be to anywhere.
    ignored = (await worktree.git.optional("check-ignore", "--", *untracked) or "").split("\n")
    for path in untracked:
        if path not in ignored:
            raise RunFailed(
                f"The workspace's settings copy `{path}`, which git does not ignore, so it would "
                "be committed. Add it to .gitignore."
            )
        target = worktree.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        await asyncio.to_thread(shutil.copy, workspace / Path(path).relative_to(below), target)


def _matching(workspace: Path, patterns: tuple[str, ...]) -> list[Path]:
    files: list[Path] = []
    for pattern in patterns:
        if not (found := list(workspace.glob(pattern))):
            raise RunFailed(
                f"The workspace's settings copy `{pattern}`, but there is no such file."
            )
        for match in found:
            for path in filter(Path.is_file, match.rglob("*") if match.is_dir() else [match]):
                files.append(path.relative_to(workspace))
                if len(files) > MAX_COPIED_FILES:
                    raise RunFailed(
                        f"The workspace's settings copy more than {MAX_COPIED_FILES:,} files. "
                        "Install dependencies with `setup` instead."
                    )
    return files
