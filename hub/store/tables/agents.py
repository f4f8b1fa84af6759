"""Agents, and the runtimes that work as them."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint

from hub.protocol.words import AgentRole, Approval, OutageCause
from hub.store.schema import Mapped, OrgRow, mapped_column


class Agent(OrgRow):
    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("org_id", "handle"),)

    name: Mapped[str]
    handle: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    role: Mapped[AgentRole]
    approval: Mapped[Approval]
    max_concurrent: Mapped[int | None]
    monthly_budget_usd: Mapped[Decimal | None]
    monthly_budget_tokens: Mapped[int | None]
    monthly_budget_runs: Mapped[int | None]
    paused: Mapped[bool] = mapped_column(default=False)
    # The hub runs it, as its row in `internal_agents` says.
    internal: Mapped[bool] = mapped_column(default=False)
    manager_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    # A `Profile`. Only an admin writes it.
    profile: Mapped[dict[str, Any] | None]
    profile_reviewed_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    profile_reviewed_at: Mapped[datetime | None]
    created_by: Mapped[str] = mapped_column(ForeignKey("people.id"))


class Runtime(OrgRow):
    __tablename__ = "runtimes"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"), index=True)
    name: Mapped[str]
    capacity: Mapped[int]
    tags: Mapped[list[str]] = mapped_column(default=[])
    approval: Mapped[Approval]
    token_hash: Mapped[str] = mapped_column(unique=True)
    last_seen_at: Mapped[datetime | None]
    created_by: Mapped[str] = mapped_column(ForeignKey("people.id"))
    # It takes only the runs of the person who added it.
    personal: Mapped[bool] = mapped_column(default=False)

    # What its bridge said at its last start. A runtime need not say anything.
    protocol: Mapped[int | None]
    version: Mapped[str | None]
    executor: Mapped[str | None]
    workspace: Mapped[str | None]
    sandboxed: Mapped[bool] = mapped_column(default=False)
    sandbox_problem: Mapped[str | None]

    approved_workspace: Mapped[str | None]
    # The executor that the next four are about.
    vetted_executor: Mapped[str | None]
    # No foreign key, because tasks have one to runtimes.
    smoke_task_id: Mapped[str | None]
    smoke_passed_at: Mapped[datetime | None]
    live: Mapped[bool] = mapped_column(default=False)
    live_until: Mapped[datetime | None]

    # Its latest outage, which lasts until `paused_until` or, without one, until a probe succeeds.
    outage: Mapped[OutageCause | None]
    outage_detail: Mapped[str | None]
    paused_until: Mapped[datetime | None]
