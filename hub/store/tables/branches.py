"""Where each task's git work is, and which runtimes have a copy of it to clear away."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint

from hub.protocol.branches import BranchState
from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class TaskBranch(OrgRow):
    """Shares its task's id, and is guarded by its task's lock."""

    __tablename__ = "task_branches"
    __table_args__ = (
        partial_index("ix_task_branches_due_at", "due_at", where="due_at IS NOT NULL"),
    )

    name: Mapped[str]
    commit: Mapped[str]
    base: Mapped[str | None]
    remote: Mapped[str | None]
    # The repository's first commit, by which clones know each other.
    repository: Mapped[str | None]
    runtime_id: Mapped[str] = mapped_column(ForeignKey("runtimes.id"))
    state: Mapped[BranchState]
    # The latest merge, which stays on record when more work follows.
    merged_at: Mapped[datetime | None]
    marked_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    # A `PullRequest`, and when to read it again.
    pull_request: Mapped[dict[str, Any] | None]
    due_at: Mapped[datetime | None]


class BranchCopy(OrgRow):
    """A runtime may have a worktree or branch for the task. It may report only on these."""

    __tablename__ = "branch_copies"
    __table_args__ = (UniqueConstraint("runtime_id", "task_id"),)

    runtime_id: Mapped[str] = mapped_column(ForeignKey("runtimes.id"))
    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
