"""What the host keeps of each run: its prompt, its log and its result."""

import os
import re
import shutil
import time
from pathlib import Path
from typing import Self

from hub.protocol.hosts import OutageReport
from hub.protocol.reviews import Verdict
from hub.protocol.runtime import Ask, Claim, Fail, Submit
from hub.runtime.locks import try_lock

MAX_LOG_BYTES = 50_000_000
KEEP_SECONDS = 30 * 24 * 3600

Result = Submit | Ask | Fail | Verdict | OutageReport
_RESULT_FILES: dict[type[Result], str] = {
    Submit: "submit.json",
    Ask: "ask.json",
    Fail: "fail.json",
    Verdict: "review.json",
    OutageReport: "outage.json",
}


def safe_name(text: str) -> str:
    """Names from the hub become folders and branches, so they keep only what is safe in both."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:64]


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The state folder may lie inside a repository, such as a home folder kept in git.
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")


class RunRecord:
    """One lease's folder. Holding it open is what makes this bridge the one that carries it."""

    def __init__(self, folder: Path, lock: int) -> None:
        self.folder = folder
        self._lock = lock
        self._log = (folder / "output.log").open("ab", buffering=0)
        self._log_room = MAX_LOG_BYTES

    @classmethod
    def take(cls, runs: Path, claim: Claim) -> Self | None:
        folder = runs / f"{safe_name(claim.task.key)}-{safe_name(claim.lease.id)}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = try_lock(folder)
        return None if lock is None else cls(folder, lock)

    def close(self) -> None:
        self._log.close()
        os.close(self._lock)

    def save_prompt(self, prompt: str) -> None:
        file = self.folder / "prompt.md"
        file.unlink(missing_ok=True)  # ext4 sends a file that is overwritten to the disk at once.
        file.write_text(prompt, encoding="utf-8")

    def log(self, data: bytes) -> None:
        if self._log_room <= 0:
            return
        kept = data[: self._log_room]
        self._log_room -= len(kept)
        self._log.write(kept if self._log_room else kept + b"\n[This log is full.]\n")

    def save_result(self, result: Result) -> None:
        draft = self.folder / "result.tmp"
        with draft.open("w", encoding="utf-8") as file:
            file.write(result.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / _RESULT_FILES[type(result)])

    def saved_result(self) -> Result | None:
        for model, name in _RESULT_FILES.items():
            if (path := self.folder / name).exists():
                return model.model_validate_json(path.read_bytes())
        return None


def remove_old_records(runs: Path) -> None:
    oldest = time.time() - KEEP_SECONDS
    for log in runs.glob("*/output.log"):
        if log.stat().st_mtime < oldest:
            shutil.rmtree(log.parent, ignore_errors=True)
