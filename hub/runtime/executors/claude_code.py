"""Claude Code, with its owner's login but none of their, or the repository's, other settings."""

import getpass
import json
import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from hub.runtime.agents.claude_events import ClaudeTurn
from hub.runtime.agents.commands import openings
from hub.runtime.agents.turn import Order, Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.errors import BridgeError
from hub.runtime.executors.agent import AgentExecutor, require_program
from hub.runtime.options import Options
from hub.runtime.processes.program import Launcher
from hub.runtime.sandbox import srt
from hub.runtime.sandbox.boundary import Boundary

_FLAGS = (
    *("--print", "--output-format=stream-json", "--verbose", "--restricted"),
    *("--permission-prompts=none", "--strict-mcp-config", "--system-prompt-snapshot=off"),
    "--disable-slash-commands",
)
_UNATTENDED = {
    # Its default is ten, even for a login that has expired.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Or one task could leave notes for every later one, and for the owner's own sessions.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "DISABLE_AUTOUPDATER": "1",
}
_AWS, _GOOGLE = ("AWS_",), ("CLOUD_ML_", "GOOGLE_", "GCLOUD_", "VERTEX_")
_CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _AWS,
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_",),
}
_LOGIN_VARIABLE = re.compile(
    r"ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|DISABLE_(TELEMETRY|ERROR_REPORTING)|(?i:(HTTPS?|NO)_PROXY)"
    r"|NODE_EXTRA_CA_CERTS|CLAUDE_CODE_(OAUTH_TOKEN|USE_GATEWAY|SKIP_\w+_AUTH"
    r"|CLIENT_\w+|MAX_RETRIES|DISABLE_NONESSENTIAL_TRAFFIC)|" + "|".join(_CLOUD_VARIABLES)
)
_LOGIN_SETTINGS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "model",
)


class ClaudeCodeExecutor(AgentExecutor):
    title = "Claude Code"

    def __init__(self, options: Options) -> None:
        program = require_program("claude", "@anthropic-ai/claude-code", options)
        given = dict(os.environ) | options.extra_environment
        own = _owners_settings(given)
        self._login_settings = {name: own[name] for name in _LOGIN_SETTINGS if name in own}
        given |= {name: str(value) for name, value in own.get("env", {}).items()}
        clouds = tuple(
            start
            for flag, starts in _CLOUD_VARIABLES.items()
            if given.get(flag)
            for start in starts
        )
        login = {
            name: value
            for name, value in given.items()
            if _LOGIN_VARIABLE.fullmatch(name) or name.startswith(clouds)
        }
        super().__init__(options, program, login)

    async def try_shell(self, launcher: Launcher, boundary: Boundary) -> str | None:
        return await srt.system_problem(launcher)

    def new_turn(self, order: Order, counted: Usage, watcher: Watcher) -> Turn:
        return ClaudeTurn(counted, watcher)

    async def converse(self, order: Order, turn: Turn) -> None:
        private = order.boundary.private
        servers = {
            name: {
                "type": "stdio" if each.command else "http",
                **each.model_dump(exclude_defaults=True),
            }
            for name, each in order.servers.items()
        }
        # Files, since anyone on the host can read a command line.
        (private / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        (private / "settings.json").write_text(json.dumps(self._settings(order)))
        (private / "shell.sh").write_text(shlex.join(["unset", "CLAUDE_ENV_FILE", *self._secrets]))
        own = {"TMPDIR": str(order.boundary.plumbing), "CLAUDE_ENV_FILE": str(private / "shell.sh")}
        environment = {**order.launcher.environment, **_UNATTENDED, **self.login, **own}
        if sys.platform == "darwin":
            # It finds its login in the Keychain by this, which cron lacks.
            environment.setdefault("USER", getpass.getuser())
        turn.exit_code = await replace(order.launcher, environment=environment).run(
            [self.program, *_FLAGS, *self._flags(order)],
            stdin=order.prompt(True).encode(),
            stdout=turn.stdout,
            stderr=turn.stderr,
        )

    def _flags(self, order: Order) -> list[str]:
        boundary = order.boundary
        tools = ["Read", "Glob", "Grep"]
        if not boundary.read_only:
            tools += ["Edit", "Write", "Bash"]
        elif not self.shell_problem:
            tools.append("Bash")
        flags = [
            f"--tools={'' if order.probing else ','.join(tools)}",
            f"--permission-mode={'dontAsk' if boundary.read_only else 'acceptEdits'}",
            f"--settings={boundary.private / 'settings.json'}",
            f"--mcp-config={boundary.private / 'mcp.json'}",
        ]
        if order.probing:
            flags.append("--no-session-persistence")
        if order.session_id:
            flags.append(f"--resume={order.session_id}")
        if order.model:
            flags.append(f"--model={order.model}")
        if order.dollars is not None:
            flags.append(f"--max-budget-usd={max(float(order.dollars), 1e-6):f}")
        return flags

    def _settings(self, order: Order) -> dict[str, Any]:
        commands = self.allowed_commands
        starts = map(shlex.join, openings(commands or ()))
        shell = ["Bash"] if commands is None else [f"Bash({start} *)" for start in starts]
        # Its file tools are outside the sandbox, and keep to these folders.
        shared = order.boundary.shared
        unwritable = (*self.settings.readable, *order.boundary.protected)
        permissions = {
            "allow": [*shell, *(f"mcp__{name}" for name in order.servers)],
            "additionalDirectories": [str(each) for each in shared if each.is_dir()],
            "deny": [
                f"Edit(/{each}{below})"
                for each in unwritable
                if not order.boundary.root.is_relative_to(each)
                for below in ("", "/**")
            ],
        }
        sandbox = {
            "enabled": not self.shell_problem,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "autoAllowBashIfSandboxed": commands is None,
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in self._secrets]},
            **srt.rules(order.boundary),
        }
        return {**self._login_settings, "permissions": permissions, "sandbox": sandbox}

    @property
    def _secrets(self) -> list[str]:
        """Not the proxy's variables, which the sandbox sets to its own."""
        return [name for name in self.login if not name.upper().endswith("_PROXY")]


def _owners_settings(environment: dict[str, str]) -> dict[str, Any]:
    file = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    try:
        settings = json.loads(file.read_text(encoding="utf-8-sig").strip() or "{}")
        return {**settings, "env": dict(settings.get("env") or {})}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise BridgeError(f"Can't read Claude Code's login settings in {file}: {error}") from None
