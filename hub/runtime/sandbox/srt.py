"""Anthropic's sandbox runtime: built into Claude Code for its shell, and `srt` for the rest."""

import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from hub.runtime.processes.program import Launcher
from hub.runtime.sandbox.boundary import Boundary
from hub.runtime.sandbox.trial import failure_of

INSTALL = "npm install -g @anthropic-ai/sandbox-runtime@0.0.78"
_BUBBLEWRAP = ("bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "--dev", "/dev")
_PEOPLES_FILES_ON_MACOS = ("/Users", "/Volumes", "/private/tmp", "/private/var/folders")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
CHATTER = re.compile(r'\[SandboxDebug\]|  +["\]]|\}$')
REFUSED_HOST = re.compile(r"\[SandboxDebug\] No matching config rule, denying: ([\w.-]+):\d+")


def rules(boundary: Boundary) -> dict[str, Any]:
    everything = (*_PEOPLES_FILES_ON_MACOS, Path.home()) if sys.platform == "darwin" else ("/",)
    files = {
        "denyRead": [*everything, *boundary.hidden],
        "allowRead": [*boundary.readable, *boundary.writable],
        "allowWrite": boundary.writable,
        "denyWrite": boundary.protected,
    }
    return {
        "filesystem": {name: list(map(str, paths)) for name, paths in files.items()},
        "network": {"allowedDomains": list(boundary.hosts), "deniedDomains": []},
    }


def confined(
    launcher: Launcher, boundary: Boundary, program: str, *, telling: bool = False
) -> Launcher:
    """If `telling`, standard error names each REFUSED_HOST, among much other CHATTER."""
    settings = boundary.private / ("srt-telling.json" if telling else "srt.json")
    settings.write_text(json.dumps(rules(boundary)))
    # By default, private addresses are tried without the proxy, and so are never reached.
    listed = {re.sub(r"(?<!:):\d+$", "", each).strip("[]") for each in boundary.hosts}
    own = ",".join(each for each in _LOOPBACK if each not in listed)
    inside = (f"TMPDIR={boundary.temporary}", f"NO_PROXY={own}", f"no_proxy={own}")
    start = (program, *["--debug"] * telling, "--settings", str(settings), "--")
    return replace(
        launcher,
        wrapper=(*start, "env", *inside, "NODE_USE_ENV_PROXY=1"),
        environment={**launcher.environment, "TMPDIR": str(boundary.plumbing)},
    )


async def system_problem(launcher: Launcher) -> str | None:
    """macOS has all that it needs."""
    if sys.platform == "darwin":
        return None
    if not all(
        shutil.which(each, path=launcher.environment["PATH"]) for each in ("bwrap", "socat")
    ):
        return "The sandbox needs bubblewrap and socat: apt install bubblewrap socat."
    if said := await failure_of(launcher, [*_BUBBLEWRAP, "true"]):
        return f"bubblewrap may not make a sandbox here ({said}). See Sandbox in the manual."
    return None
