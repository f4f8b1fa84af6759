"""`hub runtime run`: the bridge."""

import asyncio
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError
from yarl import URL

from hub.cli._signals import until_signalled
from hub.protocol.evidence import MAX_CHECKS
from hub.protocol.pasted import bare_token
from hub.protocol.profiles import RuntimeClaims
from hub.runtime.bridge import run_bridge
from hub.runtime.errors import BridgeError
from hub.runtime.executors import EXECUTORS
from hub.runtime.host_settings import read_settings
from hub.runtime.options import TOKEN_VARIABLE, Options, default_state_dir
from hub.runtime.processes.environment import take_secret
from hub.runtime.processes.program import children_watched_without_threads
from hub.runtime.service import commands as service
from hub.runtime.service.addresses import hub_url, is_loopback
from hub.runtime.text import duration

_DURATION = re.compile(
    r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?)?"
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}

Run = Callable[..., None]


def _seconds(text: str) -> float:
    match = _DURATION.fullmatch(text.strip().lower())
    if not match or float(match[1]) == 0:
        raise ValueError(f"{text!r} is not a length of time such as 90s, 30m or 2h.")
    return float(match[1]) * _UNIT_SECONDS[(match[2] or "s")[0]]


def _token() -> str:
    given = take_secret(TOKEN_VARIABLE)
    if not given.strip():
        raise click.UsageError(
            f"Set {TOKEN_VARIABLE} to the runtime's token. An admin makes one under Agents."
        )
    if not (token := bare_token(given)):
        raise click.UsageError(f"{TOKEN_VARIABLE} must hold the token alone, with no other text.")
    return token


def _extra_environment(entries: tuple[str, ...], token: str) -> dict[str, str]:
    environment = {}
    for entry in entries:
        name, given, value = entry.partition("=")
        value = value if given else os.environ.get(name, "")
        if name == TOKEN_VARIABLE or token in value:
            raise click.UsageError(f"--env {name} would give programs the runtime's token.")
        if not name or not (given or name in os.environ):
            raise click.UsageError(f"--env {name}: no such variable is set.")
        environment[name] = value
    return environment


def _limit_option(name: str, default: float, text: str) -> Callable[[Run], Run]:
    return click.option(
        name, type=_seconds, default=duration(default), show_default=True, metavar="TIME", help=text
    )


def _claim_option(name: str, field: str, text: str) -> Callable[[Run], Run]:
    return click.option(name, field, multiple=True, metavar="NAME", help=text)


def _take_claims(given: dict[str, Any]) -> RuntimeClaims | None:
    said = {name: value for name in RuntimeClaims.model_fields if (value := given.pop(name))}
    try:
        return RuntimeClaims.model_validate(said) if said else None
    except ValidationError as error:
        problem = error.errors()[0]
        raise click.UsageError(f"The claimed {problem['loc'][0]}: {problem['msg']}.") from None


def _apply_settings(given: dict[str, Any]) -> None:
    try:
        settings = given["settings"] = read_settings(given["settings"])
    except BridgeError as error:
        raise click.ClickException(str(error)) from None
    if EXECUTORS[given["executor"]].uses_workspace:
        if given["workspace"] is None and len(settings.workspaces) == 1:
            path = given["workspace"] = settings.workspaces[0].path
            if not path.is_dir():
                raise click.UsageError(f"The settings list {path}, but there is no such folder.")
        if given["workspace"]:
            listed = settings.for_workspace(given["workspace"]).checks
            given["checks"] = tuple(dict.fromkeys([*listed, *given["checks"]]))


class _HandedOn(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return []

    def invoke(self, ctx: click.Context) -> None:
        service.main([str(self.name), *ctx.args])


@click.group("runtime")
def command() -> None:
    """Work on a hub's tasks from this machine."""


@command.command(context_settings={"allow_interspersed_args": False})
@click.option("--url", required=True, type=hub_url, metavar="URL", help="The hub's address.")
@click.option(
    "--executor",
    type=click.Choice(list(EXECUTORS), case_sensitive=False),
    default=Options.executor,
    show_default=True,
    help="What does the work.",
)
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="The git repository or plain folder to work in.",
)
@click.option(
    "--settings",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The host's settings for its workspaces.  [default: ~/.config/hub/runtime.toml]",
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="COMMAND",
    help="A shell command to run after the work, whose result is evidence. Repeatable.",
)
@click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="A variable to give the program and the checks. Repeatable.",
)
@_limit_option("--time-limit", Options.time_limit, "End a program that runs longer.")
@_limit_option("--idle-limit", Options.idle_limit, "End a program that is silent for longer.")
@_limit_option("--check-limit", Options.check_limit, "End a check that runs longer.")
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=default_state_dir,
    metavar="DIR",
    help="Where worktrees and run logs are kept.  [default: ~/.local/state/hub]",
)
@_claim_option("--tag", "tags", "Claim a tag for this runtime. Repeatable.")
@_claim_option("--tool", "tools", "Claim a tool. Repeatable.")
@_claim_option("--scope", "workspaces", "Claim a workspace that it serves. Repeatable.")
@click.option("--model-family", metavar="NAME", help="Claim a model family.")
@click.option("--transcript", is_flag=True, help="Show what the agent says and does on the task.")
@click.option("--verify", is_flag=True, help="Check the options and the token, and exit.")
@click.option("--once", is_flag=True, help="Exit after one run.")
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="[-- PROGRAM [ARGUMENT]...]")
def run(env: tuple[str, ...], **given: Any) -> None:
    """Claim tasks, work them and submit them for review.

    The runtime's token is read from HUB_RUNTIME_TOKEN. For example:

    \b
      hub runtime run --url https://hub.example.com --executor command \\
          --workspace ~/code/shop --check "make test" -- ./agent.sh
    """
    token, claims = _token(), _take_claims(given)
    _apply_settings(given)
    options = Options(
        token=token, claims=claims, extra_environment=_extra_environment(env, token), **given
    )
    if len(options.checks) > MAX_CHECKS:
        raise click.UsageError(f"Give at most {MAX_CHECKS} checks.")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    if options.url.startswith("http:") and not is_loopback(URL(options.url).host):
        logging.warning("This address is plain http: the network can read the token and the tasks.")
    try:
        with children_watched_without_threads():
            asyncio.run(until_signalled(run_bridge(options)))
    except BridgeError as error:
        raise click.ClickException(str(error)) from None


for _each in service.COMMANDS:
    # These parse their own arguments, because they must also run where click is not installed.
    command.add_command(_HandedOn(_each.__name__, help=_each.__doc__))
