"""`hub up`: a hub for one person and one repository, with the coding agents that are installed."""

import asyncio
import hashlib
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from filelock import FileLock, Timeout

from hub.app import open_hub, serving
from hub.cli._local import load_settings, run
from hub.cli._personal_hub import PROGRAMS, Program, ensure_owner, ensure_runtime
from hub.cli._personal_runtimes import PersonalRuntime
from hub.cli._signals import until_signalled
from hub.control_plane.accounts.credentials import create_sign_in_link
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.runtime.bridge import run_bridge
from hub.runtime.errors import BridgeError
from hub.runtime.host_settings import read_settings
from hub.runtime.options import Options, default_state_dir
from hub.runtime.records import make_private_folder, safe_name
from hub.settings import DEFAULT_PORT, Settings
from hub.store.background import cancel_all


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help="[default: the last one, 8420, or a free one]"
)
@click.option("--live/--no-live", default=None, help="Answer the question about going live.")
@click.option("--open/--no-open", "browse", default=True, help="Open the board in a browser.")
@click.option("--transcript", is_flag=True, help="Show what agents say and do on each task.")
def command(port: int | None, live: bool | None, browse: bool, transcript: bool) -> None:
    """Put Claude Code and Codex to work on this repository.

    Starts a local hub, sets it up, passes a smoke run, asks before going live and opens the board.
    Run it again to pick up where you were.
    """
    repository = _repository()
    programs = [each for each in PROGRAMS if shutil.which(each.command)]
    if not programs:
        raise click.ClickException(
            "Neither `claude` nor `codex` is on the PATH. Install one and sign in to it, "
            "or try hub with sample data: hub demo"
        )
    digest = hashlib.sha256(os.fsencode(repository)).hexdigest()[:8]
    data = default_state_dir() / "up" / f"{safe_name(repository.name)}-{digest}"
    make_private_folder(data)
    last_port = data / "port"
    remembered = int(last_port.read_text()) if last_port.exists() else DEFAULT_PORT
    try:
        running = FileLock(data / "up.lock", blocking=False).acquire()
    except Timeout:
        click.echo(f"It is up already: http://127.0.0.1:{remembered}")
        return
    settings = load_settings(
        data=data, port=_if_free(remembered) if port is None else port, log_level="warning"
    )
    # Whatever the environment names, this must never become part of a team's installation.
    alone = dict.fromkeys(("database_url", "redis_url", "public_url", "secret_key"))
    settings = settings.model_copy(update=alone | {"host": "127.0.0.1"})
    options = _options(repository, transcript)
    with running:
        run(until_signalled(_up(settings, options, programs, live, browse)))


def _options(repository: Path, transcript: bool) -> Options:
    """All but what differs between the bridges."""
    try:
        host = read_settings(None)
    except BridgeError as error:
        raise click.ClickException(str(error)) from None
    checks = host.for_workspace(repository).checks
    return Options(
        url="", token="", workspace=repository, settings=host, checks=checks, transcript=transcript
    )


async def _up(
    settings: Settings, options: Options, programs: list[Program], live: bool | None, browse: bool
) -> None:
    repository = options.workspace
    assert repository
    email = _git("config", "user.email") or ""
    bridges_log = logging.getLogger("hub.runtime")
    bridges_log.setLevel(logging.ERROR)
    async with open_hub(settings) as hub, serving(hub):
        (settings.data / "port").write_text(str(settings.port))
        owner = await hub.store.write(lambda tx: ensure_owner(tx, repository, email))
        click.echo(f"hub is serving {repository} at {settings.base_url}")
        async with _runtimes(hub, owner, options, programs) as runtimes:
            passed = await asyncio.gather(*map(_smoke, runtimes))
            await _go_live([each for each in passed if each], repository, live)
            await _open_board(hub, owner, browse)
            click.echo("Press Ctrl-C to stop. Everything is kept for the next `hub up`.")
            _log_plainly(bridges_log)
            await asyncio.gather(
                *(_report_end(each) for each in runtimes if not each.bridge.done())
            )
            await asyncio.Event().wait()


@asynccontextmanager
async def _runtimes(
    hub: Hub, owner: Actor, options: Options, programs: list[Program]
) -> AsyncIterator[list[PersonalRuntime]]:
    """They stop before the hub does, so that they can hand their work back."""
    assert options.workspace
    runtimes: list[PersonalRuntime] = []
    try:
        for program in programs:
            ensure = partial(
                ensure_runtime, owner=owner, program=program, repository=options.workspace
            )
            if not (found := await hub.store.write(ensure)):
                click.echo(f"{program.name}: its agent was revoked, so it is not started.")
                continue
            own = replace(
                options, url=hub.settings.base_url, token=found[1], executor=program.executor
            )
            bridge = asyncio.create_task(run_bridge(own))
            runtimes.append(PersonalRuntime(hub, owner, program, found[0], bridge))
        yield runtimes
    finally:
        await cancel_all(*(each.bridge for each in runtimes))


async def _smoke(runtime: PersonalRuntime) -> PersonalRuntime | None:
    name = runtime.program.name
    if not (await runtime.view()).smoke_passed_at:
        click.echo(f"{name}: starting a smoke run, which asks it one short question…")
    if problem := await runtime.problem_after_smoke_run():
        click.echo(f"{name} is not ready. {problem}")
        return None
    view = await runtime.view()
    state = "is live" if view.mode == "live" else "has passed its smoke run"
    flag = f" It has no sandbox. {view.sandbox_problem}" if view.sandbox_problem else ""
    click.echo(f"{name} {state}, as @{runtime.program.command}.{flag}")
    return runtime if view.mode == "smoke" else None


async def _go_live(runtimes: list[PersonalRuntime], repository: Path, live: bool | None) -> None:
    if not runtimes:
        return
    names = " and ".join(each.program.name for each in runtimes)
    if live is None:
        live = await _confirm(
            f"Let {names} work on the tasks that you assign? Each task gets its own branch of "
            f"{repository.name}, and uses your login. [y/N] "
        )
    if not live:
        click.echo(f"Staying in smoke mode, so tasks wait. To go live later: {runtimes[0].page}")
        return
    for each in runtimes:
        await each.go_live()
    click.echo(f"Live: {names}.")


async def _confirm(question: str) -> bool:
    """In a thread that nothing waits for, so that the hub goes on serving and Ctrl-C works."""
    click.echo(question, nl=False)
    loop = asyncio.get_running_loop()
    answers: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        typed = b""
        with suppress(OSError):
            typed = os.read(0, 100)
        loop.call_soon_threadsafe(answers.put_nowait, typed)

    threading.Thread(target=read, daemon=True).start()
    typed = await answers.get()
    if not (typed and os.isatty(0)):
        click.echo()
    return typed.strip().lower() in (b"y", b"yes")


async def _open_board(hub: Hub, owner: Actor, browse: bool) -> None:
    async def link() -> str | None:
        base = hub.settings.base_url
        return (
            await hub.store.write(lambda tx: create_sign_in_link(tx, owner, owner.id, base))
        ).url

    click.echo(f"Your board: {await link()}")
    # Without a screen, Python would start a text browser in this very terminal.
    has_screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {
        *os.environ
    }
    if browse and has_screen:
        threading.Thread(target=webbrowser.open, args=[await link()], daemon=True).start()


async def _report_end(runtime: PersonalRuntime) -> None:
    await asyncio.wait([runtime.bridge])
    click.echo(f"{runtime.program.name} has stopped: {runtime.bridge.exception()}", err=True)


def _log_plainly(log: logging.Logger) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def _repository() -> Path:
    if not shutil.which("git"):
        raise click.ClickException("hub up needs git. Install it, and try again.")
    if not (top := _git("rev-parse", "--show-toplevel")):
        raise click.ClickException("This folder is in no git repository. Go to one, or `git init`.")
    if not _git("rev-parse", "--verify", "HEAD"):
        raise click.ClickException("This repository has no commit to branch from. Make one first.")
    return Path(top).resolve()


def _git(*arguments: str) -> str | None:
    done = subprocess.run(["git", *arguments], capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _if_free(port: int) -> int:
    """Or else 0, for which the system picks one."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port
