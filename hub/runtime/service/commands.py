"""install, update and rollback. `hub runtime` has the same three, and calls these."""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hub.protocol.pasted import bare_token
from hub.runtime.service import ServiceError, systemd
from hub.runtime.service.addresses import hub_url
from hub.runtime.service.download import fetch
from hub.runtime.service.installation import TOKEN_VARIABLE, Installation, Setup

# A service starts with next to nothing, and would find neither the agent's program nor its login.
_CARRIED = re.compile(
    r"PATH|LANG|SSL_CERT_(FILE|DIR)|(?i:(https|no)_proxy)|XDG_\w+_HOME"
    r"|CLAUDE_CONFIG_DIR|CODEX_HOME"
)


def install(given: argparse.Namespace) -> None:
    """Install the runtime package, verify it, and run it as a systemd service."""
    token = bare_token(os.environ.get(TOKEN_VARIABLE, ""))
    if not token:
        raise ServiceError(f"Set {TOKEN_VARIABLE} to the runtime's token, from the Agents page.")
    environment = {name: value for name, value in os.environ.items() if _CARRIED.fullmatch(name)}
    options = list(_without_values(given.options, environment))
    setup = Setup(given.url, options, str(Path.cwd()), environment | {TOKEN_VARIABLE: token})
    installation = Installation(given.name or "default")
    if given.name is None and installation.current.exists():
        raise ServiceError(
            "A runtime is installed already. Add --name default to replace its settings, "
            "or another --name to install a second."
        )
    wheel = fetch(setup.url, token, given.sha256)
    print(f"The checksum matches. Installing version {wheel.version}…", flush=True)
    installation.switch_to(installation.prepare(wheel, setup))
    installation.save(setup)
    print(f"Wrote {systemd.write_unit(installation, setup)}")
    _offer_the_command(installation)
    _restart(installation)
    print("To keep it running after you log out: loginctl enable-linger")


def update(given: argparse.Namespace) -> None:
    """Install the version that the hub serves now, and restart the service."""
    installation = Installation.called(given.name)
    setup = installation.setup()
    wheel = fetch(setup.url, setup.environment[TOKEN_VARIABLE], given.sha256)
    if installation.current.readlink().name == wheel.release:
        print(f"Version {wheel.version} is installed, and is what the hub serves.")
        return
    installation.switch_to(installation.prepare(wheel, setup))
    _restart(installation)


def rollback(given: argparse.Namespace) -> None:
    """Go back to the version before the last update, and restart the service."""
    installation = Installation.called(given.name)
    if not installation.previous.exists():
        raise ServiceError("This runtime has had no other version to go back to.")
    installation.switch_to(installation.previous.readlink())
    _restart(installation)


COMMANDS = (install, update, rollback)


def main(arguments: Sequence[str]) -> None:
    given = _parser().parse_args(arguments)
    try:
        given.command(given)
    except (ServiceError, OSError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hub runtime")
    commands = parser.add_subparsers(required=True)
    for command in COMMANDS:
        each = commands.add_parser(command.__name__, description=command.__doc__)
        each.set_defaults(command=command)
        each.add_argument("--name", type=_name, help="Which runtime, if this user has several.")
        if command is not rollback:
            each.add_argument("--sha256", help="The checksum that the package must have.")
        if command is install:
            each.add_argument("--url", required=True, type=_url, help="The hub's address.")
            each.add_argument("options", nargs="*", help="After --: those of `hub runtime run`.")
    return parser


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,59}", text, re.ASCII):
        raise argparse.ArgumentTypeError("use up to 60 letters, digits and hyphens")
    return text


def _url(text: str) -> str:
    try:
        return hub_url(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _without_values(options: Sequence[str], environment: dict[str, str]) -> Iterator[str]:
    """Moves what `--env` names into `environment`, so that no key stands in the unit."""
    words = iter(options)
    for word in words:
        if word == "--env" or word.startswith("--env="):
            name, has_value, value = (word[len("--env=") :] or next(words, "")).partition("=")
            if has_value or name in os.environ:
                environment[name] = value if has_value else os.environ[name]
            yield from ("--env", name)
        else:
            yield word
            if word == "--":
                yield from words


def _offer_the_command(installation: Installation) -> None:
    link, program = Path.home() / ".local/bin/hub", installation.current / "bin" / "hub"
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(program)
    print(f"To update it later: {link if link.exists() else program} runtime update")


def _restart(installation: Installation) -> None:
    name, release = systemd.unit_name(installation), installation.current.readlink().name
    if systemd.restart(installation):
        print(f"Started {release}. Its log: journalctl --user -u {name}")
    else:
        print(
            f"{release} is in place, but systemd did not start it. From a login of this user:\n"
            f"  systemctl --user daemon-reload && systemctl --user enable {name} && "
            f"systemctl --user restart {name}"
        )
