"""A plain folder: programs work in it directly, one run at a time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from hub.protocol.branches import BranchPlan
from hub.protocol.runtime import Claim
from hub.runtime.errors import RunFailed
from hub.runtime.locks import OnWait, locked
from hub.runtime.workspace.base import Checkout, Ledger


class Folder:
    parallel = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.description = f"the plain folder {path}"

    @asynccontextmanager
    async def checkout(
        self,
        claim: Claim,
        on_wait: OnWait,
        ledger: Ledger | None = None,
        plan: BranchPlan | None = None,
    ) -> AsyncIterator[Checkout]:
        if not self._path.is_dir():
            raise RunFailed("The workspace folder no longer exists on the runtime host.")
        async with locked(self._path, on_wait) as lock:
            yield Checkout(root=self._path, directory=self._path, lock=lock)
