"""Requests to GitHub's REST API: conditional, retried and checked."""

import hashlib
import re
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import TypeVar
from urllib.parse import quote

from cachetools import LRUCache
from pydantic import BaseModel
from yarl import URL

from hub.connectors.base import Connection
from hub.connectors.errors import ConnectorError, Gone, LoginFailed, ServiceDown, Throttled
from hub.connectors.github.settings import GitHubConfig, GitHubSecrets
from hub.connectors.retry import MAX_PAUSE_SECONDS, error_for_status, retry_after
from hub.connectors.transfer import Http, Model, Reply, nonsense, parse_reply

SERVICE = "GitHub"
JSON = "application/vnd.github+json"
# Where GitHub names no pause, it asks for one that doubles from a minute.
FIRST_PAUSE_SECONDS, LAST_PAUSE_SECONDS = 60, 3600
# More than the largest reply.
CACHED_BYTES = 32 * 2**20
T = TypeVar("T")


class User(BaseModel):
    login: str


class Repository(BaseModel):
    id: int
    full_name: str
    html_url: str
    default_branch: str
    archived: bool = False


class Entry(BaseModel):
    path: str
    mode: str
    type: str
    sha: str
    size: int = 0


class Tree(BaseModel):
    tree: list[Entry]
    truncated: bool


class _Refusal(BaseModel):
    message: str


def blob_hash(size: int) -> "hashlib._Hash":
    """Fed a file's bytes, it gives the name that Git has for them."""
    return hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)


class GitHubClient:
    def __init__(self, connection: Connection[GitHubConfig, GitHubSecrets]) -> None:
        self._connection = connection
        self._http = Http(connection)
        self._pause = FIRST_PAUSE_SECONDS
        self._tagged: LRUCache[str, tuple[str, bytes]] = LRUCache(
            CACHED_BYTES, getsizeof=lambda entry: len(entry[1]) + 500
        )

    async def user(self) -> User:
        return await self._get("user", lambda body: parse_reply(SERVICE, User, body))

    async def repository(self, name_or_id: str | int) -> Repository:
        """By id, it is the same repository after a rename, and never a namesake."""
        path = (
            f"repositories/{name_or_id}" if isinstance(name_or_id, int) else f"repos/{name_or_id}"
        )
        return await self._get(
            path, lambda body: parse_reply(SERVICE, Repository, body), conditional=True
        )

    async def commit_of(self, repository: int, ref: str) -> str:
        def parse(body: bytes) -> str:
            if not re.fullmatch(rb"[0-9a-f]{40}", body.strip()):
                raise nonsense(SERVICE)
            return body.strip().decode()

        path = f"repositories/{repository}/commits/{quote(ref, safe='')}"
        return await self._get(path, parse, accept="application/vnd.github.sha", conditional=True)

    async def tree(self, repository: int, sha: str, *, recursive: bool = False) -> Tree:
        path = f"repositories/{repository}/git/trees/{sha}" + ("?recursive=1" if recursive else "")
        return await self._get(path, lambda body: parse_reply(SERVICE, Tree, body))

    async def blob(self, repository: int, entry: Entry) -> AsyncGenerator[bytes, None]:
        async def request() -> Reply:
            path = f"repositories/{repository}/git/blobs/{entry.sha}"
            reply = await self._send(path, {"Accept": "application/vnd.github.raw+json"})
            if reply.media_type == "text/html":  # GitHub sends even an HTML file as plain text.
                await reply.close()
                raise nonsense(SERVICE)
            return reply

        digest = blob_hash(entry.size)
        async with aclosing((await self._connection.retry(request)).stream()) as chunks:
            async for chunk in chunks:
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != entry.sha:
            raise ServiceDown(f"The file that {SERVICE} sent is not the one in the commit.")

    async def tarball(self, repository: int, commit: str) -> Reply:
        path = f"repositories/{repository}/tarball/{commit}"
        return await self._connection.retry.once(lambda: self._send(path, {"Accept": JSON}))

    async def read(self, path: str, model: type[Model]) -> Model:
        """For what is asked again and again."""
        return await self._get(
            path, lambda body: parse_reply(SERVICE, model, body), conditional=True
        )

    async def close(self) -> None:
        await self._http.close()

    async def _get(
        self, path: str, parse: Callable[[bytes], T], accept: str = JSON, conditional: bool = False
    ) -> T:
        """A conditional request that finds no change costs none of the hourly quota."""

        async def request() -> T:
            known = self._tagged.get(path)
            headers = {"Accept": accept} | ({"If-None-Match": known[0]} if known else {})
            reply = await self._send(path, headers)
            body = await reply.read()
            if known and reply.status == 304:
                return parse(known[1])
            parsed = parse(body)
            if conditional and "ETag" in reply.headers:
                self._tagged[path] = (reply.headers["ETag"], body)
            return parsed

        return await self._connection.retry(request)

    async def _send(self, path: str, headers: dict[str, str]) -> Reply:
        url = URL(f"{str(self._connection.config.api).rstrip('/')}/{path}", encoded=True)
        token = self._connection.secrets.current.token.get_secret_value()
        own = {"Authorization": f"Bearer {token}", "X-GitHub-Api-Version": "2022-11-28"}
        pause = self._pause  # Requests that are refused together double it once.
        reply = await self._http.follow(SERVICE, url, headers=headers | own)
        if reply.status not in (200, 304):
            refusal = await _refusal(reply, pause)
            if isinstance(refusal, Throttled):
                self._pause = min(2 * pause, LAST_PAUSE_SECONDS)
            raise refusal
        self._pause = FIRST_PAUSE_SECONDS
        return reply


async def _refusal(reply: Reply, pause: int) -> ConnectorError:
    status, headers, body = reply.status, reply.headers, await reply.read()
    if status in (403, 429):
        # GitHub throttles with 403 too, which must not pass for lost access.
        wait = retry_after(headers)
        reset = headers.get("X-RateLimit-Reset", "")
        if wait is None and headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
            wait = min(max(int(reset) - time.time(), 1), MAX_PAUSE_SECONDS)
        if wait is None and (status == 429 or b"rate limit" in body):
            wait = pause
        if wait is not None:
            return Throttled(f"{SERVICE} is limiting hub's requests.", retry_after=wait)
    if status == 401:
        return LoginFailed("GitHub refused the token. It may have expired: enter a new one.")
    if status == 403 and "X-GitHub-SSO" in headers:
        return LoginFailed("Authorize the token for the organization's single sign-on at GitHub.")
    if status == 410:  # It says nothing about the item.
        return ServiceDown("GitHub has retired this version of its API. Upgrade hub.")
    if status in (403, 404, 409, 422, 451):
        # A proxy's error page says nothing about the item, so it must not pass for a deletion.
        parse_reply(SERVICE, _Refusal, body)
        if status == 409:
            return Gone("The repository is empty.")
        if status == 422:
            return Gone("The repository has no such branch, tag or commit.")
        return Gone("GitHub has no such repository, or the token may not read its contents.")
    return error_for_status(SERVICE, status, headers)
