"""The bridge as a wheel of its own, made from the files that this very hub runs on.

So it needs no checkout and no build tool, and can't be of another version than its hub. The same
files always give the same bytes, so every process of one hub states the same checksum.
"""

import asyncio
import base64
import hashlib
import io
import shlex
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aiohttp import web

from hub.protocol.hosts import VERSION, PackageView

FILE_NAME = f"hub_runtime-{VERSION}-py3-none-any.whl"
# A test holds these to what the package imports, and to the ranges in pyproject.toml.
LIBRARIES = (
    "agent-client-protocol>=1.2,<2",
    "aiohttp>=3.14,<4",
    "click>=8.5,<9",
    "genai-prices>=0.4.2",
    "psutil>=7.2",
    "pydantic>=2.14,<3",
    "yarl>=1.25",
)

_SOURCE = Path(__file__).parents[1]
_PARTS = ["__init__.py", "__main__.py", "protocol/**/*.py", "runtime/**/*.py"]
_PARTS += ["cli/__init__.py", "cli/_signals.py", "cli/runtime.py"]
_INFO = f"hub_runtime-{VERSION}.dist-info"


@dataclass(frozen=True)
class Package:
    content: bytes
    sha256: str

    def view(self, base_url: str) -> PackageView:
        return PackageView(
            version=VERSION,
            file_name=FILE_NAME,
            size=len(self.content),
            sha256=self.sha256,
            install=self._install_command(base_url),
        )

    def response(self) -> web.Response:
        headers = {"Content-Disposition": f'attachment; filename="{FILE_NAME}"'}
        return web.Response(body=self.content, content_type="application/zip", headers=headers)

    def _install_command(self, base_url: str) -> str:
        """The token goes by a pipe, since other users of the host can read a command line."""
        address = shlex.quote(f"{base_url}/api/v1/runtime/package/file")
        # Through a proxy, plain http would show it the token.
        direct = "" if base_url.startswith("https:") else "--noproxy '*' "
        return (
            'echo "Authorization: Bearer $HUB_RUNTIME_TOKEN" | '
            f"curl -fsS {direct}-H @- -o {FILE_NAME} {address} && "
            f'echo "{self.sha256}  {FILE_NAME}" | sha256sum -c - && '
            f"python3 {FILE_NAME}/hub/runtime/service install --url {shlex.quote(base_url)} "
            f"--sha256 {self.sha256}"
        )


async def package() -> Package:
    return await asyncio.to_thread(_build)


@cache
def _build() -> Package:
    paths = sorted(path for pattern in _PARTS for path in _SOURCE.glob(pattern))
    files = {f"hub/{path.relative_to(_SOURCE).as_posix()}": path.read_bytes() for path in paths}
    files |= {f"{_INFO}/{name}": text.encode() for name, text in _description().items()}
    listed = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{_INFO}/RECORD"] = "".join([*listed, f"{_INFO}/RECORD,,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            # Not compressed, because builds of zlib differ in their output.
            archive.writestr(entry, data)
    return Package(wheel.getvalue(), hashlib.sha256(wheel.getvalue()).hexdigest())


def _description() -> dict[str, str]:
    return {
        "METADATA": f"Metadata-Version: 2.1\nName: hub-runtime\nVersion: {VERSION}\n"
        "Summary: Works on a hub's tasks from this machine.\n"
        "Requires-Python: >=3.11\n" + "".join(f"Requires-Dist: {each}\n" for each in LIBRARIES),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: hub\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nhub = hub.cli:main\n",
    }


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
