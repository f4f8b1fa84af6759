"""Changes to Jira that agents suggested, and what became of them."""

from datetime import datetime
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index

from hub.protocol.proposals import Action, ProposalState
from hub.store.schema import Mapped, OrgRow, mapped_column


class Proposal(OrgRow):
    __tablename__ = "proposals"
    __table_args__ = (
        Index(None, "task_id", "id"),
        Index(None, "org_id", "state", "id"),
        CheckConstraint(
            "state NOT IN ('applying', 'applied') OR decided_by IS NOT NULL",
            name="approved_by_a_person",
        ),
    )

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    # No foreign key: the record of what was done in Jira outlives its connection.
    connection_id: Mapped[str]
    lease_id: Mapped[str]
    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))
    agent_name: Mapped[str]
    issue_id: Mapped[str]
    issue: Mapped[str]
    issue_url: Mapped[str]
    action: Mapped[Action]
    state: Mapped[ProposalState]
    version: Mapped[int] = mapped_column(default=1)
    detail: Mapped[str] = mapped_column(default="")

    decided_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    decided_by_name: Mapped[str | None]
    decided_at: Mapped[datetime | None]
    public: Mapped[bool] = mapped_column(default=False)

    sends: Mapped[int] = mapped_column(default=0)
    # Set while a send's outcome is unknown: the time until which Jira may still act on it.
    unsure_until: Mapped[datetime | None]

    reason: Mapped[str]
    note: Mapped[str] = mapped_column(default="")
    plan: Mapped[dict[str, Any]]
