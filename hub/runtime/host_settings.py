"""The host's settings file: the workspaces that it lists, and what agents may do in each.

It lives outside every repository, so neither a task nor an agent's edit can widen it.
"""

import difflib
import os
import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from hub.protocol.evidence import MAX_CHECKS
from hub.protocol.pasted import saved_text
from hub.runtime.errors import BridgeError

MAX_BYTES = 1_000_000
HUB_SERVER = "hub"
_HOST = re.compile(r"(?:\w+://)?((?:\*\.)?[\w-]+(?:\.[\w-]+)*)\.?(?::\d+)?/?")


def default_settings_file() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home) / "hub" / "runtime.toml"


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _typed_path(value: Any) -> Any:
    """An empty one would mean the folder of the settings themselves."""
    if not isinstance(value, str):
        return value
    path = os.path.expandvars(value.strip())
    if not path:
        raise ValueError("is empty. Name a folder, as in ~/code/shop")
    if unset := re.search(r"\$\{?([A-Za-z_]\w*)", path):
        raise ValueError(f"{value!r} uses the variable {unset[1]}, which is not set")
    if re.match(r"[A-Za-z]:[\\/]|\\\\", path):
        raise ValueError(f"{value!r} is a Windows path. In WSL, C:\\code is /mnt/c/code")
    return path


def _on_the_host(path: Path, info: ValidationInfo) -> Path:
    """A relative path means the settings file's folder."""
    folder: Path = info.context or Path()
    return (folder / path.expanduser()).resolve()


def _inside_the_workspace(pattern: str) -> str:
    path = PurePosixPath(pattern)
    if path.is_absolute() or pattern.startswith("~") or ".." in path.parts or not path.parts:
        raise ValueError(f"{pattern!r} must be a path inside the workspace, such as .env.test")
    return str(path)


def _host_name(text: str) -> str:
    if not (match := _HOST.fullmatch(text.lower())):
        raise ValueError(f"{text!r} is not a host such as example.com or *.example.com")
    return match[1]


def _server_name(name: str) -> str:
    if name == HUB_SERVER or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError(f"use letters, digits, - and _, and a name other than {HUB_SERVER!r}")
    return name


Many = BeforeValidator(_one_or_many)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
HostPath = Annotated[Path, BeforeValidator(_typed_path), AfterValidator(_on_the_host)]
Hosts = Annotated[tuple[Annotated[Text, AfterValidator(_host_name)], ...], Many]


class Section(BaseModel):
    """A table of the file. A mistyped key is refused, since it would silently allow or omit."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {}
        for name, field in cls.model_fields.items():
            for spelling in (name, field.alias or name):
                known[_plain(spelling)] = field.alias or name
        table = {}
        for key, value in given.items():
            if (spelled := known.get(_plain(key))) is None:
                close = difflib.get_close_matches(key.lower(), set(known.values()), n=1)
                hint = f"Did you mean `{close[0]}`" if close else "Is it under the right heading"
                raise ValueError(f"`{key}` is not a setting here. {hint}?")
            if spelled in table:
                raise ValueError(f"`{spelled}` is given twice")
            table[spelled] = value
        return table


def _plain(key: str) -> str:
    return re.sub(r"[-_ ]", "", key.lower()).removesuffix("s")


class McpServer(Section):
    command: Text | None = None
    args: Annotated[tuple[str, ...], Many] = ()
    env: dict[str, str] = Field(default={}, repr=False)
    url: Text | None = None
    headers: dict[str, str] = Field(default={}, repr=False)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command` or `url`")
        return self


class AcpSettings(Section):
    """What an ACP agent itself needs in its sandbox."""

    network: Hosts = ()
    login: Annotated[tuple[HostPath, ...], Many] = ()
    sandbox: bool = True


class WorkspaceSettings(Section):
    path: HostPath
    setup: Text | None = None
    copy_files: Annotated[
        tuple[Annotated[Text, AfterValidator(_inside_the_workspace)], ...], Many
    ] = Field(default=(), alias="copy")
    checks: Annotated[tuple[Text, ...], Many, Field(max_length=MAX_CHECKS)] = ()
    allowed_commands: Annotated[tuple[Text, ...], Many] | None = None
    """None allows whatever stays inside the sandbox."""
    network: Hosts = ()
    readable: Annotated[tuple[HostPath, ...], Many] = ()
    writable: Annotated[tuple[HostPath, ...], Many] = ()
    mcp_servers: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = {}
    acp: AcpSettings | None = None
    remote: Text | None = None
    base: Text | None = None
    push: bool | None = None
    pull_requests: bool = False
    github: Text | None = None

    @model_validator(mode="after")
    def _pushes_for_a_pull_request(self) -> Self:
        if self.pull_requests and self.push is False:
            raise ValueError("`pull_requests` needs the branch pushed, but `push` is false")
        return self

    @property
    def pushes(self) -> bool:
        return bool(self.push or self.pull_requests)


class HostSettings(Section):
    workspaces: Annotated[tuple[WorkspaceSettings, ...], Many] = Field(
        default=(), alias="workspace"
    )

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        paths = [workspace.path for workspace in self.workspaces]
        if len(set(paths)) < len(paths):
            raise ValueError(f"{max(paths, key=paths.count)} is listed twice")
        return self

    def for_workspace(self, path: Path) -> WorkspaceSettings:
        """Naming a folder on the command line lists it too, with the defaults."""
        listed = (each for each in self.workspaces if each.path == path.resolve())
        return next(listed, None) or WorkspaceSettings.model_construct(path=path)


def read_settings(file: Path | None) -> HostSettings:
    """Without a name, the default file if there is one."""
    path = file or default_settings_file()
    if file is None and not path.exists():
        return HostSettings()
    try:
        with path.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BridgeError(f"{path} is larger than {MAX_BYTES:,} bytes.")
        table = tomllib.loads(saved_text(data))
        return HostSettings.model_validate(table, context=path.absolute().parent)
    except OSError as error:
        raise BridgeError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BridgeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BridgeError(
            f'{path} is not TOML: {error}. Text goes in straight quotes, as in path = "~/code", '
            "and in single ones if it holds a backslash."
        ) from None
    except ValidationError as error:
        raise BridgeError(f"{path}: {_first_problem(error)}") from None


def _first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
    return ": ".join(filter(None, [place, first["msg"].removeprefix("Value error, ")]))
