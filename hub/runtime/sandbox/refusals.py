"""Finds in a command's output the files that its sandbox kept from it.

To a command, a hidden file does not exist. Its complaint names the path, and the boundary shows
whether that is out of reach. The host is not asked whether the file exists, since the answer would
go to the task.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from hub.runtime.sandbox.boundary import Boundary

MAX_COMPLAINTS = 50
_NEAR_CHARS = 500
# macOS words every refusal alike, and a file that is said to be missing there really is.
_COMPLAINT = re.compile(
    r"(?P<write>Operation not permitted|EPERM)"
    if sys.platform == "darwin"
    else r"(?P<write>Read-only file system|EROFS)"
    r"|No such file|Directory nonexistent|ENOENT|Permission denied|EACCES",
    re.IGNORECASE,
)
_PATH = re.compile(r"""['"`\u2018](/[^'"`\u2019\0]+)['"`\u2019]|(?<![^\s(])(/[^\s:,;'"()\0]+)""")


class Refusal(NamedTuple):
    path: Path
    key: Literal["readable", "writable"] | None
    """None where no setting opens it."""

    @property
    def setting(self) -> str:
        place = self.path.parent if self.key == "writable" else self.path
        return f"{self.key} = {json.dumps([str(place)], ensure_ascii=False)}"


def refusals_in(output: str, boundary: Boundary) -> Iterator[Refusal]:
    for found in islice(_COMPLAINT.finditer(output), MAX_COMPLAINTS):
        before = output[max(found.start() - _NEAR_CHARS, 0) : found.start()].rpartition("\n")[2]
        after = output[found.end() : found.end() + _NEAR_CHARS].partition("\n")[0]
        # The last, since a line may open with the program's own path.
        for quoted, bare in _PATH.findall(f"{before} {after}")[-1:]:
            path = Path(os.path.normpath(quoted or bare))
            if refusal := _refusal(path, boundary, writing=bool(found["write"])):
                yield refusal


def _refusal(path: Path, boundary: Boundary, *, writing: bool) -> Refusal | None:
    # Made-up paths, as in a test's own messages, and the sandbox's own devices.
    top = Path(*path.parts[:2])
    if top.name in ("", "dev", "proc", "sys") or not os.path.isdir(top):  # noqa: PTH112
        return None
    if not boundary.shows(path):
        return Refusal(path, "readable")
    if not writing or boundary.may_write(path):
        return None
    is_shut = boundary.read_only or any(map(path.is_relative_to, boundary.protected))
    return Refusal(path, None if is_shut else "writable")
