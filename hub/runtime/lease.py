"""The bridge's side of one lease.

Only the hub decides that a lease has ended. While it can't be reached the work goes on, because a
hub that comes back from an outage gives each live lease a fresh period.
"""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress

from hub.protocol.base import Request
from hub.protocol.branches import BranchPlan, BranchReport
from hub.protocol.hosts import OutageReport
from hub.protocol.reviews import ReviewPacket, Verdict
from hub.protocol.runtime import (
    MAX_PROGRESS_CHARS,
    Ask,
    Claim,
    Fail,
    LeaseComment,
    Progress,
    Spend,
    Submit,
)
from hub.protocol.sources import SourceDocument
from hub.protocol.surroundings import Surroundings
from hub.protocol.tasks import TaskView
from hub.protocol.tools import ToolAccess
from hub.runtime.client import HubClient, Refused, Unreachable
from hub.runtime.masking import masked
from hub.runtime.records import Result
from hub.runtime.transcript import Transcript

# Short enough that a stop ends the program within ten seconds even when the socket is down.
LONGEST_BEAT_SECONDS = 3
PROGRESS_REFRESH_SECONDS = 10
QUICK_SECONDS = 5
# A submission that takes less is over before anyone could read that it had begun.
NOTICEABLE_SECONDS = 0.5
_DECIDING = {"accept": "accepting", "return": "returning", "escalate": "escalating"}
_ROUTES = {Submit: "submit", Ask: "ask", Fail: "fail", Verdict: "review", OutageReport: "outage"}


class Lease:
    def __init__(self, client: HubClient, claim: Claim) -> None:
        self.claim = claim
        self.spend = Spend()
        """The run's total so far. It goes out with each heartbeat and with the result."""
        self.secrets: dict[str, str] = {}
        """Variables whose values are masked in what is sent, if their names mark them secret."""
        self._transcript: Transcript | None = None
        self._client = client
        self._path = f"leases/{claim.lease.id}"
        self._doubted = asyncio.Event()
        self._progress: Progress | None = None
        self._progress_sent = 0.0

    async def sources(self) -> list[SourceDocument]:
        return await self._client.sources(self.claim.lease.id)

    async def surroundings(self) -> Surroundings:
        return await self._client.surroundings(self.claim.lease.id)

    async def tool_access(self) -> ToolAccess:
        access = await self._client.tool_access(self.claim.lease.id)
        self.secrets["HUB_LEASE_TOKEN"] = access.token
        return access

    async def review_packet(self) -> ReviewPacket:
        await self.progress("checking Git and CI", "Reading what the hub observed")
        packet = await self._client.review_packet(self.claim.lease.id)
        await self.progress("checking evidence", "Comparing the claims with the evidence")
        return packet

    async def branch_plan(self) -> BranchPlan:
        return await self._client.branch_plan(self.claim.lease.id)

    async def report_branch(self, task_id: str, report: BranchReport) -> None:
        await self._client.report_branch(task_id, report)

    async def take_on(self) -> None:
        self.claim = await self._client.take_on(self.claim.lease.id)

    async def comment(self, body: str) -> None:
        await self._client.insist("POST", f"{self._path}/comments", LeaseComment(body=body))

    async def direct(self, route: str, body: Request | None) -> TaskView:
        answer = await self._client.insist("POST", f"{self._path}/{route}", body)
        return TaskView.model_validate_json(answer)

    async def progress(self, phase: str, message: str = "") -> None:
        self._progress = Progress(phase=phase, message=message[:MAX_PROGRESS_CHARS] or None)
        await self._send_progress()

    def progress_if_slow(self, phase: str, message: str) -> None:
        """Goes with the next heartbeat, unless another phase has come by then."""
        self._progress, self._progress_sent = Progress(phase=phase, message=message), -math.inf

    def stream_transcript(self, environment: Mapping[str, str]) -> None:
        self._transcript = Transcript()
        self.secrets |= environment

    def transcribe(self, entry: str) -> None:
        if self._transcript:
            self._transcript.add(masked(entry, self.secrets))

    async def send_transcript(self) -> None:
        """What doesn't arrive goes with the next heartbeat. It never holds up a result."""
        if self._transcript:
            with suppress(Unreachable, Refused):
                for part in self._transcript.unsent():
                    path = f"{self._path}/transcript"
                    await self._client.attempt("POST", path, part, timeout=QUICK_SECONDS)
                    self._transcript.sent(part)

    async def heartbeat(self) -> None:
        await self._try("heartbeat", self.spend)

    def doubt(self) -> None:
        """Asks the hub now whether the lease is still live."""
        self._doubted.set()

    async def keep_alive(self) -> None:
        """Runs until the hub refuses a heartbeat, and raises that refusal."""
        interval = min(self.claim.lease.seconds / 4, LONGEST_BEAT_SECONDS)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(interval):
                    await self._doubted.wait()
            self._doubted.clear()
            await self.heartbeat()
            await self.send_transcript()
            if time.monotonic() - self._progress_sent > PROGRESS_REFRESH_SECONDS:
                await self._send_progress()

    async def deliver(self, result: Result) -> None:
        if isinstance(result, Verdict):
            await self.progress(_DECIDING[result.decision])
        saying = asyncio.create_task(self._say_submitting()) if isinstance(result, Submit) else None
        try:
            await self.send_transcript()
            await self._client.insist("POST", f"{self._path}/{_ROUTES[type(result)]}", result)
        finally:
            if saying:
                saying.cancel()

    async def _say_submitting(self) -> None:
        await asyncio.sleep(NOTICEABLE_SECONDS)
        await self.progress("submitting")

    async def book_last_spend(self) -> None:
        """For a lease that has ended. The hub refuses the heartbeat, but books its total."""
        if self.spend != Spend():
            with suppress(Refused):
                await self.heartbeat()

    async def release(self) -> None:
        """Hands the work back. If this is lost, the lease expires to the same effect."""
        with suppress(Refused):
            await self._try("release", self.spend)

    async def _send_progress(self) -> None:
        self._progress_sent = time.monotonic()
        if self._progress:
            try:
                await self._try("progress", self._progress)
            except Refused:
                self.doubt()

    async def _try(self, action: str, body: Spend | Progress) -> None:
        with suppress(Unreachable):
            await self._client.attempt(
                "POST", f"{self._path}/{action}", body, timeout=QUICK_SECONDS
            )
