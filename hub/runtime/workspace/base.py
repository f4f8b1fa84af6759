"""What a run needs from any kind of workspace."""

import os
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hub.protocol.branches import BranchPlan, BranchReport
from hub.protocol.evidence import Evidence
from hub.protocol.runtime import Claim
from hub.runtime.errors import RunFailed
from hub.runtime.locks import OnWait


@dataclass(kw_only=True)
class Checkout:
    """A folder that one run has to itself."""

    root: Path
    directory: Path
    """Where programs start: the root, or a folder below it."""
    lock: int
    briefing: str = ""
    """What the agent must be told about the state of the files."""

    def require_present(self) -> None:
        try:
            present = os.path.samestat(self.root.stat(), os.fstat(self.lock))
        except OSError:
            present = False
        if not present:
            raise RunFailed("The workspace folder was removed from the runtime host mid-run.")

    def prepare_to_record(self) -> None:
        """A hint that `record` is likely to be called soon."""

    async def record(self, claim: Claim, executor: str) -> Evidence:
        """Keeps the work, and describes it."""
        note = "The workspace is a plain folder, so no diff was recorded."
        return Evidence(executor=executor, notes=[note])

    async def discard_unrecorded(self) -> list[str]:
        """Removes what was written since `record`. Returns notes for the reviewer."""
        return []

    async def publish(self, claim: Claim, evidence: Evidence) -> None:
        """Shares the recorded work as far as the host allows, and says so in `evidence`."""


class Ledger(Protocol):
    """The hub, which knows what a branch builds on and is told what became of it."""

    async def branch_plan(self) -> BranchPlan: ...

    async def report_branch(self, task_id: str, report: BranchReport) -> None: ...


class Workspace(Protocol):
    parallel: bool
    description: str

    def checkout(
        self,
        claim: Claim,
        on_wait: OnWait,
        ledger: Ledger | None = None,
        plan: BranchPlan | None = None,
    ) -> AbstractAsyncContextManager[Checkout]:
        """Waits for any other run that is using the same files. With no ledger, the task stands
        alone. `plan` is the ledger's, if that has been asked already."""
