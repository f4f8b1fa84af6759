"""The seam between the bridge and whatever does the work.

An executor turns a run into a comment. The bridge does the rest: the lease, the worktree, limits,
ending processes, evidence and delivery. A run is stopped by cancelling `work`.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import ClassVar

from hub.protocol.reviews import ReviewPacket, Verdict
from hub.protocol.runtime import Claim, Spend
from hub.protocol.sources import SourceDocument
from hub.protocol.surroundings import Surroundings
from hub.protocol.tools import ToolAccess
from hub.runtime.errors import RunFailed
from hub.runtime.lease import Lease
from hub.runtime.options import Options
from hub.runtime.processes.program import Launcher
from hub.runtime.records import RunRecord
from hub.runtime.sandbox.boundary import Boundary
from hub.runtime.workspace.base import Checkout


@dataclass(kw_only=True)
class Run:
    claim: Claim
    sources: Sequence[SourceDocument]
    prompt: str
    lease: Lease
    record: RunRecord
    surroundings: Surroundings | None = None
    review: ReviewPacket | None = None
    tools: ToolAccess | None = None
    briefing: str = ""
    """What the prompt ends with, about the state of the checkout."""
    on_ending: Callable[[], None] | None = None
    """For an executor to call, if it can tell that its program is about to exit."""
    follow_up: str = ""
    """Set when `work` is called again, because checks failed."""
    notes: list[str] = field(default_factory=list)
    """For the evidence."""
    boundary: Boundary | None = None
    launcher: Launcher | None = None
    """Starts programs in the run's checkout. Only an executor that uses a workspace has one."""
    started: float = field(default_factory=time.monotonic)
    last_active: float = field(default_factory=time.monotonic)

    def mark_active(self) -> None:
        """Restarts the idle limit. Call it on real progress, not on a notice of another retry."""
        self.last_active = time.monotonic()

    def transcribe(self, entry: str) -> None:
        """One whole message, tool call or result. It leaves the host only if that has opted in."""
        self.lease.transcribe(entry)


class Executor(ABC):
    uses_workspace: ClassVar[bool]
    reviews_from_a_prompt: ClassVar[bool] = False
    """If so, `work` is given review runs too, and returns the decision as text."""
    uses_tools: ClassVar[bool] = False
    check_retries: ClassVar[int] = 0
    """How often failed checks go back to it before the work is submitted as it is."""

    @abstractmethod
    def __init__(self, options: Options) -> None:
        """Raises BridgeError if it could never work with these options on this host."""

    @abstractmethod
    async def work(self, run: Run) -> str:
        """Returns the completion comment or the reply, or raises RunFailed or Outage."""

    def confined(self, run: Run, checkout: Checkout) -> AbstractAsyncContextManager[Launcher]:
        """Lasts as long as the checkout, and gives what starts the setup command and the checks."""
        assert run.launcher
        return nullcontext(run.launcher)

    async def probe(self, launcher: Launcher, model: str) -> Spend:
        """Asks the model as little as it can, from an empty folder. Raises Outage if that fails."""
        return Spend()

    async def sandbox_problem(self) -> str | None:
        """Asked at the start: why programs run without a sandbox here, or None if they have one."""
        return "This executor has no sandbox."

    async def review(self, lease: Lease) -> Verdict:
        """Decides on the submission under a review lease."""
        raise RunFailed("This runtime can't review work. Start it with `--executor reviewer`.")
