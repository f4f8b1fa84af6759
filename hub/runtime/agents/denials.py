"""What the agent was refused, each with the setting that would allow it."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from hub.runtime.agents.commands import is_allowed, simple_commands
from hub.runtime.sandbox.refusals import Refusal
from hub.runtime.text import code_block

MAX_REPORTED = 10
_SHOWN_CHARS = 300


def command(line: str, allowed: Sequence[str]) -> str:
    # With `-m`, the module is what runs.
    starts = [words[: 3 if words[1:2] == ["-m"] else 2] for words in simple_commands(line) or []]
    missing = (each for each in map(shlex.join, starts) if not is_allowed(each, allowed))
    entries = list(dict.fromkeys(missing))
    if not entries:
        remedy = "No entry in `allowed_commands` can match it. Leave that out, in a sandbox."
        return f"Running this:\n\n{_shown(line)}\n\n{remedy}"
    return _with_setting("Running this", line, _setting("allowed_commands", entries))


def host(name: str) -> str:
    return _with_setting("Connecting to this host", name, _setting("network", [name]))


def file(path: str, directory: Path, *, writing: bool) -> str:
    """The setting must name where a link leads, and opens nothing of git's in the worktree."""
    real = Path(os.path.realpath(directory / os.path.expanduser(path)))  # noqa: PTH111
    if ".git" in real.parts or real.is_relative_to(directory.resolve()):
        return other(path)
    verb, key = ("Writing", "writable") if writing else ("Reading", "readable")
    folder = real if os.path.isdir(real) else real.parent  # noqa: PTH112
    return _with_setting(f"{verb} this file", path, _setting(key, [str(folder)]))


def by_the_sandbox(refusal: Refusal) -> str:
    if refusal.key is None:
        return other(f"Writing {refusal.path}")
    action = "Writing this file"
    if refusal.key == "readable":
        action = "Using this path, which the sandbox hides whether or not it exists"
    return _with_setting(action, str(refusal.path), refusal.setting)


def other(what: str) -> str:
    return f"This, which no setting allows:\n\n{_shown(what)}"


def report(denials: list[str]) -> str:
    distinct = list(dict.fromkeys(denials))
    more = len(distinct) - MAX_REPORTED
    return "\n\n".join(
        [
            "The runtime's host refused the agent the following. Its owner can change that in the "
            "workspace's settings (`runtime.toml`), and restart the bridge.",
            *distinct[:MAX_REPORTED],
            *([f"And {more} more."] if more > 0 else []),
        ]
    )


def _setting(key: str, entries: list[str]) -> str:
    return f"{key} = {json.dumps(entries, ensure_ascii=False)}"


def _with_setting(action: str, subject: str, setting: str) -> str:
    return f"{action}:\n\n{_shown(subject)}\n\nTo allow it:\n\n{_shown(setting)}"


def _shown(text: str) -> str:
    # Cut at a space: half a secret would not be recognized and masked.
    cut = text[:_SHOWN_CHARS].rpartition(" ")[0] + " …" if len(text) > _SHOWN_CHARS else text
    return code_block(cut)
