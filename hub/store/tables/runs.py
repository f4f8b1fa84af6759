"""Runs, the leases that carry them out, and what they submit."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import ForeignKey, Index

from hub.protocol.words import LeaseKind, LeaseOutcome, RunKind, SubmissionState, Trigger
from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class QueuedRun(OrgRow):
    """A request that an agent act on a task. The claim turns it into a lease."""

    __tablename__ = "queued_runs"
    __table_args__ = (
        Index("uq_queued_runs_task", "task_id", "kind", "agent_id", unique=True),
        Index("ix_queued_runs_order", "agent_id", "rank", "id"),
        partial_index(
            "ix_queued_runs_routed_order", "org_id", "rank", "id", where="routed_since IS NOT NULL"
        ),
    )

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    # None while an Automatic task waits for an agent that can take it.
    agent_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    # Set if the hub chooses this run's route, which it keeps under review until the claim.
    routed_since: Mapped[datetime | None]
    runtime_id: Mapped[str | None] = mapped_column(ForeignKey("runtimes.id"))
    kind: Mapped[RunKind]
    trigger: Mapped[Trigger]
    rank: Mapped[int]
    # When a slot under the organization's cap was last kept free for it.
    turn_since: Mapped[datetime | None]
    attempt: Mapped[int]
    started_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    from_chat: Mapped[bool]
    request: Mapped[str]
    # A reply's request in parts, each with the comment that it is.
    passages: Mapped[list[dict[str, Any]] | None]
    # Automatic work that its agent has begun, and keeps for as long as it can take it.
    resumes: Mapped[bool] = mapped_column(default=False)
    # Runtimes that dropped it or left it lying. They get it only if no other can take it.
    passed_over: Mapped[list[str] | None]


class Lease(OrgRow):
    """One attempt at a run. It is live until `ended_at` is set or `expires_at` passes."""

    __tablename__ = "leases"
    __table_args__ = (
        partial_index("uq_leases_live", "task_id", "kind", where="ended_at IS NULL", unique=True),
        partial_index(
            "ix_leases_live", "org_id", "agent_id", "runtime_id", where="ended_at IS NULL"
        ),
        partial_index("ix_leases_fell_short", "org_id", "id", where="fell_short IS NOT NULL"),
        partial_index("ix_leases_due", "expires_at", where="ended_at IS NULL"),
        Index(None, "task_id", "id"),
    )

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))
    runtime_id: Mapped[str] = mapped_column(ForeignKey("runtimes.id"))
    kind: Mapped[LeaseKind]
    run_id: Mapped[str]
    run_kind: Mapped[RunKind]
    trigger: Mapped[Trigger]
    attempt: Mapped[int]
    started_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    from_chat: Mapped[bool]
    instructions_version: Mapped[int]
    claim_key: Mapped[str | None]
    seconds: Mapped[int]
    expires_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    outcome: Mapped[LeaseOutcome | None]
    # The first line of a failure's reason, by which failures are grouped.
    cause: Mapped[str | None]
    month_id: Mapped[str] = mapped_column(index=True)
    allowance_usd: Mapped[Decimal]
    allowance_tokens: Mapped[int]
    economize: Mapped[bool]
    # Its holder created subtasks.
    delegated: Mapped[bool] = mapped_column(default=False)
    cost_usd: Mapped[Decimal] = mapped_column(default=Decimal(0))
    tokens: Mapped[int] = mapped_column(default=0)
    # Set on a reply or a review that ended without its result. Such work halts its task instead.
    fell_short: Mapped[bool | None]
    request: Mapped[str]
    passages: Mapped[list[dict[str, Any]] | None]
    # The reply run that this work took along, to be queued again if the work is cut short.
    absorbed: Mapped[dict[str, Any] | None]


class AgentMonth(OrgRow):
    """What an agent spent in one month of its organization's zone. Its id is `AGENT:YYYY-MM`."""

    __tablename__ = "agent_months"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))
    cost_usd: Mapped[Decimal] = mapped_column(default=Decimal(0))
    tokens: Mapped[int] = mapped_column(default=0)
    runs: Mapped[int]
    # The last threshold, and of which budgets, that admins were told about.
    told: Mapped[str | None]


class Submission(OrgRow):
    """A completion comment with its evidence, and the review that decided it."""

    __tablename__ = "submissions"
    __table_args__ = (Index(None, "task_id", "id"),)

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    # A parent's roll-up has no agent, and a lease only if a runtime combined branches for it.
    lease_id: Mapped[str | None] = mapped_column(ForeignKey("leases.id"))
    agent_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    comment_id: Mapped[str] = mapped_column(ForeignKey("comments.id"))
    number: Mapped[int]
    instructions_version: Mapped[int]
    state: Mapped[SubmissionState]
    # A person, or an orchestrator.
    reviewer_id: Mapped[str | None]
    decided_at: Mapped[datetime | None]
    feedback: Mapped[str | None]
    # The quality assessment as it stood at the decision.
    assessment: Mapped[dict[str, Any] | None]


class SubmissionEvidence(OrgRow):
    """Apart from its submission, whose id it shares, because a diff can be large."""

    __tablename__ = "submission_evidence"

    content: Mapped[dict[str, Any]]
