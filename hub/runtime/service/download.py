"""Fetching the runtime package from its hub, and checking it."""

import hashlib
import json
import re
import urllib.error
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException

from hub.runtime.service import ServiceError
from hub.runtime.service.addresses import proxies_for

MAX_BYTES = 50_000_000
TIMEOUT_SECONDS = 60
_WHEEL = re.compile(r"hub_runtime-([\w.+!]+)-py3-none-any\.whl")


@dataclass(frozen=True)
class Wheel:
    file_name: str
    version: str
    content: bytes

    @property
    def release(self) -> str:
        return f"{self.version}-{hashlib.sha256(self.content).hexdigest()[:12]}"


def fetch(url: str, token: str, sha256: str | None) -> Wheel:
    """Without a checksum from the caller, it is held to the one that the hub states."""
    try:
        about = json.loads(_get(url, "package", token))
        named, expected = _WHEEL.fullmatch(about["file_name"]), (sha256 or about["sha256"])
    except (ValueError, KeyError, TypeError):
        named = None
    if not named:
        raise ServiceError(f"{url} does not answer like a hub. Check --url.")
    content = _get(url, "package/file", token)
    if (found := hashlib.sha256(content).hexdigest()) != expected.strip().lower():
        raise ServiceError(
            f"The package's checksum is {found}, not {expected}, so nothing was installed. "
            "If the hub was upgraded meanwhile, copy the command from its Runtimes page again."
        )
    return Wheel(named[0], named[1], content)


def _get(url: str, path: str, token: str) -> bytes:
    request = urllib.request.Request(f"{url}/api/v1/runtime/{path}")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    opener = urllib.request.build_opener(proxies_for(url))
    try:
        with opener.open(request, timeout=TIMEOUT_SECONDS) as answer:
            content: bytes = answer.read(MAX_BYTES)
    except urllib.error.HTTPError as error:
        raise ServiceError(
            f"{url} answered {error.code}. Check --url, and that the token is that of a runtime "
            "which an admin has approved."
        ) from None
    except (OSError, HTTPException) as error:
        raise ServiceError(f"No hub answers at {url}: {error}") from None
    return content
