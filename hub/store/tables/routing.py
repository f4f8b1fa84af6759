"""What runtimes claim about themselves, and the history that reliability comes from."""

from typing import Any

from sqlalchemy import ForeignKey, Index

from hub.protocol.profiles import ClaimState
from hub.protocol.selection import OutcomeKind
from hub.store.schema import Mapped, OrgRow, append_only, mapped_column


class RuntimeClaim(OrgRow):
    __tablename__ = "runtime_claims"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))
    runtime_id: Mapped[str] = mapped_column(ForeignKey("runtimes.id"), index=True)
    claims: Mapped[dict[str, Any]]
    state: Mapped[ClaimState]
    decided_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))


# With these in its index, the dashboard counts outcomes without reading their rows.
_TALLIED = ("project_id", "kind", "result", "caveats", "credit", "score", "seconds")


class Outcome(OrgRow):
    """A selection, the end of a lease, or a review's decision."""

    __tablename__ = "outcomes"
    __table_args__ = (
        Index(None, "agent_id", "id"),
        Index(None, "task_id", "id"),
        Index("ix_outcomes_tallied", "org_id", "agent_id", "created_at", *_TALLIED),
    )

    kind: Mapped[OutcomeKind]
    project_id: Mapped[str]
    task_id: Mapped[str]
    task_key: Mapped[str]
    agent_id: Mapped[str]
    runtime_id: Mapped[str | None]
    result: Mapped[str]
    credit: Mapped[float | None]
    caveats: Mapped[int] = mapped_column(default=0)
    # A reviewed submission's quality, of 100.
    score: Mapped[float | None]
    seconds: Mapped[float | None]
    details: Mapped[dict[str, Any]] = mapped_column(default={})


append_only(Outcome, "the outcome history")
