"""The hub's runtime API. Calls that must land are repeated under one idempotency key."""

import asyncio
import logging
import random
import uuid
from collections.abc import AsyncGenerator
from typing import TypeVar

import aiohttp
from pydantic import BaseModel, ValidationError

from hub.protocol.base import MAX_PAGE_SIZE, Page, Problem
from hub.protocol.branches import BranchChore, BranchPlan, BranchReport
from hub.protocol.hosts import Greeting, Hello
from hub.protocol.reviews import ReviewPacket
from hub.protocol.runtime import Claim, ClaimRequest, RuntimeIdentity, Signal
from hub.protocol.sources import SourceDocument
from hub.protocol.surroundings import Surroundings
from hub.protocol.tools import ToolAccess
from hub.runtime.errors import BridgeError
from hub.runtime.options import TOKEN_VARIABLE

CLAIM_WAIT_SECONDS = 25
# Reading sources may wait a minute for a document's first fetch.
TIMEOUT_SECONDS = 90
FIRST_RETRY_SECONDS = 0.2
LONGEST_RETRY_SECONDS = 3
# Other 5xx answers mean an outage, which passes. A 500 that repeats is about this very request.
MAX_SERVER_ERRORS = 10

log = logging.getLogger(__name__)
Model = TypeVar("Model", bound=BaseModel)


class Unreachable(Exception):
    """No decision came back, so the same request may succeed later."""

    def __init__(self, cause: str, *, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = retry_after


class Refused(BridgeError):
    """The hub decided against the request."""


class LeaseEnded(Refused):
    pass


class TokenRejected(Refused):
    pass


class HubClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._api = f"{url}/api/v1/runtime"
        self._known = False
        self._down = False
        self._claim = ClaimRequest(wait_seconds=CLAIM_WAIT_SECONDS)
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {token}"},
            connector=aiohttp.TCPConnector(limit=0),
            # Through a proxy, plain http would show it the token.
            trust_env=url.startswith("https:"),
        )

    async def close(self) -> None:
        await self._session.close()

    async def identity(self) -> RuntimeIdentity:
        identity = self._parse(RuntimeIdentity, await self.insist("GET", "me"))
        self._known = True
        return identity

    async def say_hello(self, hello: Hello) -> Greeting:
        self._claim = ClaimRequest(
            wait_seconds=CLAIM_WAIT_SECONDS, executor=hello.executor, workspace=hello.workspace
        )
        return self._parse(Greeting, await self.insist("POST", "hello", hello))

    async def standing(self) -> Greeting:
        return self._parse(Greeting, await self.insist("GET", "standing"))

    async def claim(self, *, plan_branch: bool = False) -> Claim | None:
        request = self._claim.model_copy(update={"plan_branch": plan_branch})
        answer = await self.insist("POST", "claim", request)
        if answer:
            return self._parse(Claim, answer)
        # A hub that is shutting down answers without waiting.
        await asyncio.sleep(FIRST_RETRY_SECONDS)
        return None

    async def live_leases(self) -> list[Claim]:
        return await self._every(Page[Claim], "leases")

    async def sources(self, lease_id: str) -> list[SourceDocument]:
        return await self._every(Page[SourceDocument], f"leases/{lease_id}/sources")

    async def surroundings(self, lease_id: str) -> Surroundings:
        return self._parse(
            Surroundings, await self.insist("GET", f"leases/{lease_id}/surroundings")
        )

    async def tool_access(self, lease_id: str) -> ToolAccess:
        return self._parse(ToolAccess, await self.insist("GET", f"leases/{lease_id}/tools"))

    async def review_packet(self, lease_id: str) -> ReviewPacket:
        return self._parse(ReviewPacket, await self.insist("GET", f"leases/{lease_id}/review"))

    async def take_on(self, lease_id: str) -> Claim:
        return self._parse(Claim, await self.insist("POST", f"leases/{lease_id}/take-on"))

    async def branch_plan(self, lease_id: str) -> BranchPlan:
        return self._parse(BranchPlan, await self.insist("POST", f"leases/{lease_id}/branch"))

    async def branch_chores(self) -> list[BranchChore]:
        return await self._every(Page[BranchChore], "branches")

    async def report_branch(self, task_id: str, report: BranchReport) -> None:
        await self.insist("POST", f"branches/{task_id}", report)

    async def signals(self) -> AsyncGenerator[Signal | None, None]:
        """Frames from the hub's socket, for ever. None follows each gap, which may lose some."""
        while True:
            try:
                async with self._session.ws_connect(f"{self._api}/ws", heartbeat=20) as socket:
                    yield None
                    async for frame in socket:
                        if frame.type is aiohttp.WSMsgType.TEXT:
                            yield Signal.model_validate_json(frame.data)
            except (aiohttp.ClientError, TimeoutError, ValidationError) as error:
                log.debug("No socket, so heartbeats alone will notice a stop: %s", error)
            await asyncio.sleep(LONGEST_RETRY_SECONDS * random.uniform(0.5, 1))

    async def insist(
        self, method: str, path: str, body: BaseModel | None = None, **query: str
    ) -> bytes:
        """Repeats a request until the hub decides it, however long the hub is away."""
        key = uuid.uuid4().hex
        pause = FIRST_RETRY_SECONDS
        server_errors = 0
        while True:
            try:
                return await self.attempt(method, path, body, key=key, query=query)
            except Unreachable as error:
                server_errors += error.status == 500
                if server_errors == MAX_SERVER_ERRORS and path.startswith("leases/"):
                    raise Refused(f"The hub kept failing on this request: {error}") from None
                if not self._down and error.status != 429:
                    self._down = True
                    log.warning("The hub at %s is not answering (%s). Trying on.", self.url, error)
                await asyncio.sleep(error.retry_after + pause * random.uniform(0.5, 1))
                pause = min(pause * 2, LONGEST_RETRY_SECONDS)

    async def attempt(
        self,
        method: str,
        path: str,
        body: BaseModel | None = None,
        *,
        key: str | None = None,
        query: dict[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> bytes:
        headers = {"Content-Type": "application/json"} if body else {}
        if key and method == "POST":
            headers["Idempotency-Key"] = key
        try:
            async with self._session.request(
                method,
                f"{self._api}/{path}",
                params=query,
                data=aiohttp.BytesPayload(_json(body)) if body else None,
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=10),
            ) as response:
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unreachable(str(error) or "no answer in time") from None
        if response.status >= 300:
            raise self._failure(response, answer)
        if self._down:
            self._down = False
            log.info("The hub is answering again.")
        return answer

    def _failure(self, response: aiohttp.ClientResponse, answer: bytes) -> Exception:
        status = response.status
        try:
            problem = Problem.model_validate_json(answer)
        except ValidationError:
            problem = None
        said = problem.detail if problem else f"HTTP {status}"
        # Only the hub speaks in problem documents. A proxy may say anything while its hub is down.
        from_proxy = problem is None and self._known and status != 413
        if status >= 500 or status in (408, 429) or from_proxy:
            wait = response.headers.get("Retry-After", "")
            retry_after = min(int(wait), 60) if wait.isdecimal() else 0
            return Unreachable(said, status=status, retry_after=retry_after)
        if moved_to := response.headers.get("Location"):
            return Refused(f"{self.url} redirects to {moved_to}. Give --url the final address.")
        if not self._known and (problem is None or status == 404):
            return Refused(f"{self.url} does not answer like a hub ({said}). Check --url.")
        if status == 401 or (status == 403 and not self._known):
            return TokenRejected(
                f"The hub rejected the token in {TOKEN_VARIABLE}: {said} "
                "An admin makes a runtime's token under Agents."
            )
        if problem and problem.code == "lease_ended":
            return LeaseEnded(said)
        return Refused(said)

    async def _every(self, model: type[Page[Model]], path: str) -> list[Model]:
        items: list[Model] = []
        query = {"limit": str(MAX_PAGE_SIZE)}
        while True:
            page = self._parse(model, await self.insist("GET", path, None, **query))
            items += page.items
            if not page.next:
                return items
            query["cursor"] = page.next

    def _parse(self, model: type[Model], answer: bytes) -> Model:
        try:
            return model.model_validate_json(answer)
        except ValidationError as error:
            raise Refused(
                f"{self.url} gave an answer that this bridge can't read "
                f"({error.errors()[0]['msg']}). Check --url, and that both are the same version."
            ) from None


def _json(body: BaseModel) -> bytes:
    # Defaults are left out, so that a hub which lacks a newer field has none to refuse.
    return body.model_dump_json(exclude_defaults=True).encode()
