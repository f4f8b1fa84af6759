"""Codex, with its owner's login but none of their, or the repository's, other settings."""

import asyncio
import json
import os
import shlex
import sys
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hub.protocol.tools import MAX_ANSWER_BYTES
from hub.runtime.agents import commands
from hub.runtime.agents.codex_events import CodexTurn
from hub.runtime.agents.lines import Event, Lines, event_in
from hub.runtime.agents.turn import Order, Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.errors import BridgeError
from hub.runtime.executors.agent import AgentExecutor, require_program
from hub.runtime.host_settings import HUB_SERVER, McpServer
from hub.runtime.options import Options
from hub.runtime.processes.keeper import MARK_VARIABLE
from hub.runtime.processes.program import Launcher, cancel_all, feed, to_the_end
from hub.runtime.sandbox.boundary import Boundary
from hub.runtime.sandbox.trial import TRIAL_SECONDS, failure_of

PROFILE = "hub"
_SKILL_DEPTH = 6  # As far down as Codex looks.
_FLAGS = ("exec", "--json", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check")
# Each would reach past the sandbox, spend unseen, or wait for a dead provider for ever.
_FEATURES_OFF = (
    *("apps", "plugins", "browser_use", "computer_use", "image_generation", "memories", "goals"),
    *("multi_agent", "shell_snapshot", "skill_mcp_dependency_install", "hooks"),
    "unbounded_connection_retries",
)
_CONFIG = {
    "approval_policy": "never",
    "web_search": "disabled",
    "allow_login_shell": False,
    "project_doc_max_bytes": 0,
    "tool_output_token_limit": MAX_ANSWER_BYTES // 4,  # It counts four bytes as a token.
    "skills.include_instructions": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
# On Linux the sandbox has a loopback of its own, where a test suite may start servers. Codex would
# send their requests to its proxy, which refuses them.
_OWN_LOOPBACK = [
    f"{name}=localhost,127.0.0.1,::1"
    for name in ("NO_PROXY", "no_proxy")
    if sys.platform == "linux"
]
_LOGIN_VARIABLES = (
    *(
        "CODEX_HOME",
        "CODEX_API_KEY",
        "CODEX_ACCESS_TOKEN",
        "CODEX_CA_CERTIFICATE",
        "OPENAI_API_KEY",
    ),
    *("OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
    # A login in the desktop's keyring is reached through these.
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
)
_LOGIN_SETTINGS = (
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("chatgpt_base_url", "openai_base_url", "model", "model_provider", "model_reasoning_effort"),
    "analytics",
)


class CodexExecutor(AgentExecutor):
    title = "Codex"

    def __init__(self, options: Options) -> None:
        program = require_program("codex", "@openai/codex", options)
        given = dict(os.environ) | options.extra_environment
        self._home = Path(given.get("CODEX_HOME") or Path.home() / ".codex")
        own = _owners_settings(self._home / "config.toml")
        self._config = _CONFIG | {name: own[name] for name in _LOGIN_SETTINGS if name in own}
        login = {name: given[name] for name in _LOGIN_VARIABLES if name in given}
        if provider := own.get("model_providers", {}).get(own.get("model_provider")):
            names = [provider.get("env_key"), *provider.get("env_http_headers", {}).values()]
            login |= {name: given[name] for name in names if name in given}
            self._config["model_providers"] = {own["model_provider"]: _provider(provider, login)}
        super().__init__(options, program, login)

    async def try_shell(self, launcher: Launcher, boundary: Boundary) -> str | None:
        if (allowed := self.allowed_commands) is not None:
            self._config |= await self._hook_for(allowed, launcher)
        # Were its proxy not running, the list of hosts would restrict nothing.
        proxied = ["/bin/sh", "-c", 'test -n "$HTTPS_PROXY"']
        said = await failure_of(self.confine(launcher, boundary), proxied)
        return said and f"Codex can't make its sandbox ({said}). See Sandbox in the manual."

    async def try_checks(self, launcher: Launcher, boundary: Boundary) -> str | None:
        return self.shell_problem

    @property
    def allowed_commands(self) -> list[str] | None:
        """Codex never runs a command without its sandbox."""
        listed = self.settings.allowed_commands
        return None if listed is None or "*" in listed else [*listed, *self.options.checks]

    def confine(self, launcher: Launcher, boundary: Boundary) -> Launcher:
        start = (self.program, "sandbox", *_arguments(self._permissions(boundary)), "-P", PROFILE)
        return replace(
            self._without_settings(launcher, boundary),
            wrapper=(*start, "--", "env", *_OWN_LOOPBACK),
        )

    def new_turn(self, order: Order, counted: Usage, watcher: Watcher) -> Turn:
        return CodexTurn(counted, watcher, self._home, order.session_id)

    async def converse(self, order: Order, turn: Turn) -> None:
        start_up = order.boundary.plumbing / "shell.sh"
        start_up.write_text("".join(f"export {each}\n" for each in _OWN_LOOPBACK))
        own = {"TMPDIR": str(order.boundary.temporary), "BASH_ENV": str(start_up)}
        shell = {**order.launcher.environment, **own}
        # Codex itself runs git, outside the sandbox, where a repository that the agent made would
        # have its filters run. So its git finds none.
        environment = shell | self.login | {"GIT_DIR": os.devnull}
        config = self._config | self._permissions(order.boundary)
        # Or `$name` in a task would send the model its owner's skill of that name.
        skills = await asyncio.to_thread(_owners_skills, self._home)
        config["skills.config"] = [{"path": each, "enabled": False} for each in skills]
        config["shell_environment_policy"] = {
            "inherit": "all",
            "ignore_default_excludes": True,
            "include_only": [*shell, MARK_VARIABLE],
        }
        config["mcp_servers"] = {
            name: _server(name, server, environment) for name, server in order.servers.items()
        }
        if order.model:
            config["model"] = order.model
        # Even a probe's conversation is saved, since only that names the model to price.
        ending = ["resume", order.session_id] if order.session_id else []
        turn.exit_code = await replace(order.launcher, environment=environment).run(
            [self.program, *_FLAGS, *_arguments(config), *ending, "-"],
            stdin=order.prompt(True).encode(),
            stdout=turn.stdout,
            stderr=turn.stderr,
        )

    def _permissions(self, boundary: Boundary) -> dict[str, Any]:
        files = {":minimal": "read"}
        for access, paths in (
            ("read", boundary.readable),
            ("deny", boundary.hidden),
            ("write", boundary.writable),
            ("read", boundary.protected),
        ):
            files |= dict.fromkeys(map(str, paths), access)
        network = {
            "enabled": not self.shell_problem,
            "domains": dict.fromkeys(boundary.hosts, "allow"),
        }
        return {
            "default_permissions": PROFILE,
            f"permissions.{PROFILE}": {"filesystem": files, "network": network},
            "features.network_proxy": True,
        }

    def _without_settings(self, launcher: Launcher, boundary: Boundary | None = None) -> Launcher:
        """Only `exec` can be told to ignore its owner's settings."""
        home = self.options.state_dir / "codex"
        home.mkdir(exist_ok=True)
        temporary = boundary.temporary if boundary else launcher.directory
        own = {"CODEX_HOME": str(home), "TMPDIR": str(temporary)}
        return replace(launcher, environment={**launcher.environment, **own})

    async def _hook_for(self, allowed: list[str], launcher: Launcher) -> dict[str, Any]:
        """Codex has no list of allowed commands. It runs a hook whose hash it is told to trust."""
        judge = shlex.join([sys.executable, "-I", "-S", commands.__file__, *allowed])
        # Only the code 2 refuses, so a judge that crashes must refuse too.
        handler = {"type": "command", "command": f"{judge} || exit 2"}
        hooks: dict[str, Any] = {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}
        config = {"features.hooks": True, "hooks": hooks}
        quiet = _CONFIG | {"analytics.enabled": False}
        argv = [self.program, *_arguments(quiet | config), "app-server"]
        answer = await _ask(self._without_settings(launcher), argv, "hooks/list")
        try:
            listed = answer["result"]["data"][0]["hooks"]
            (own,) = (each for each in listed if each["command"] == handler["command"])
            hooks["state"] = {own["key"]: {"trusted_hash": own["currentHash"]}}
        except (LookupError, ValueError, TypeError):
            raise BridgeError(
                "This Codex can't be held to `allowed_commands`. Update it, or leave that out."
            ) from None
        return config


async def _ask(launcher: Launcher, argv: list[str], method: str) -> Event:
    """One request to Codex's app server. Empty if there is no answer."""
    requests = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "hub", "version": "1"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": method, "params": {"cwds": [str(launcher.directory)]}},
    ]
    answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def take(line: bytes) -> None:
        if (event := event_in(line)) and event.get("id") == 2:
            answer.set_result(event)

    sent = "".join(json.dumps(each) + "\n" for each in requests).encode()
    server = asyncio.create_task(
        launcher.run(
            argv,
            stdin=lambda pipe: feed(pipe, sent),
            stdout=Lines(take).write,
            stderr=lambda _: None,
        )
    )
    try:
        await asyncio.wait([answer, server], timeout=TRIAL_SECONDS, return_when="FIRST_COMPLETED")
    finally:
        await to_the_end(cancel_all(server))
    return answer.result() if answer.done() else {}


def _by_variable(values: dict[str, str], environment: dict[str, str]) -> dict[str, str]:
    """Moves values into the environment, since anyone on the host can read a command line."""
    variables = {}
    for name, value in values.items():
        variables[name] = f"HUB_SECRET_{len(environment)}"
        environment[variables[name]] = value
    return variables


def _provider(table: dict[str, Any], login: dict[str, str]) -> dict[str, Any]:
    table = dict(table)
    if token := table.pop("experimental_bearer_token", None):
        table["env_key"], login["HUB_PROVIDER_KEY"] = "HUB_PROVIDER_KEY", token
    headers = _by_variable(table.pop("http_headers", {}), login)
    return table | {"env_http_headers": headers | table.get("env_http_headers", {})}


def _server(name: str, server: McpServer, environment: dict[str, str]) -> dict[str, Any]:
    common = {"default_tools_approval_mode": "approve", "required": name == HUB_SERVER}
    if server.url:
        headers = _by_variable(server.headers, environment)
        return common | {"url": server.url, "env_http_headers": headers}
    variables = _by_variable(server.env, environment)
    exports = "".join(f'export {shlex.quote(own)}="${held}"; ' for own, held in variables.items())
    arguments = ["-c", f'{exports}exec "$@"', "sh", server.command, *server.args]
    return common | {"command": "/bin/sh", "args": arguments, "env_vars": [*variables.values()]}


def _arguments(config: dict[str, Any]) -> list[str]:
    return [word for key, value in config.items() for word in ("-c", f"{key}={_toml(value)}")]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _owners_skills(home: Path) -> list[str]:
    found = []
    for root in (home / "skills", Path.home() / ".agents/skills", Path("/etc/codex/skills")):
        for folder, below, files in os.walk(root, followlinks=True):
            found += [f"{folder}/SKILL.md"] * ("SKILL.md" in files)
            if folder.removeprefix(str(root)).count(os.sep) == _SKILL_DEPTH:
                below.clear()
    return found


def _owners_settings(file: Path) -> dict[str, Any]:
    try:
        with suppress(FileNotFoundError):
            return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BridgeError(f"Can't read Codex's login settings in {file}: {error}") from None
    return {}
