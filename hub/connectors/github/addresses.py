"""What a GitHub address names."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from yarl import URL

from hub.connectors.errors import ConnectorError

MAX_SLASHES_IN_REF = 7
REPOSITORY_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?(?:/|$))[\w.-]{1,100}", re.ASCII)
_FILE_VIEWS = ("blob", "tree", "raw", "blame", "edit", "commit", "commits")


class Location(NamedTuple):
    """A file or folder on a ref. The ref "HEAD" follows the default branch."""

    repository: int
    ref: str
    path: str

    @classmethod
    def parse(cls, key: str) -> Self:
        repository, ref, path = key.split(":", 2)  # Git allows no colon in a ref.
        return cls(int(repository), ref, path)

    @property
    def key(self) -> str:
        return f"{self.repository}:{self.ref}:{self.path}"

    def at(self, path: str) -> "Location":
        return self._replace(path=path)


@dataclass(frozen=True)
class Address:
    repository: str
    rest: tuple[str, ...] = ()

    def readings(self) -> list[tuple[str, str]]:
        """Each way to split the rest into a ref and a path, since both may hold slashes."""
        ends = range(1, min(len(self.rest), MAX_SLASHES_IN_REF + 1) + 1)
        splits = [("/".join(self.rest[:end]), "/".join(self.rest[end:])) for end in ends]
        return [split for split in splits if ":" not in split[0]] if splits else [("HEAD", "")]


def parse_address(url: URL, site: URL) -> Address | None:
    """None for an address that is not this GitHub's."""
    host, names = url.host_port_subcomponent or "", [n for n in url.path.split("/") if n]
    if host == "raw.githubusercontent.com" and site.host == "github.com":
        names.insert(2, "raw")
    elif host.removeprefix("www.") != (site.host_port_subcomponent or "").removeprefix("www."):
        return None
    repository = "/".join(names[:2]).removesuffix(".git")
    view, rest = names[2:3], names[3:]
    if view == ["releases"] and rest[:1] == ["tag"]:
        view, rest = ["tree"], rest[1:]
    if rest[:2] in (["refs", "heads"], ["refs", "tags"]):
        rest = rest[2:]
    if not REPOSITORY_NAME.fullmatch(repository) or (view and view[0] not in _FILE_VIEWS):
        raise ConnectorError(
            "Use the address of a repository, or of a folder or file in one. hub doesn't read "
            "GitHub's issues, pull requests or wikis as sources."
        )
    return Address(repository, tuple(rest))
