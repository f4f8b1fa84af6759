"""A workflow's requests for a person's approval."""

from datetime import datetime

from sqlalchemy import ForeignKey

from hub.protocol.approvals import ApprovalDecision
from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class Approval(OrgRow):
    """It is open while it has no decision and its run still waits at `turn`."""

    __tablename__ = "approvals"
    __table_args__ = (partial_index("ix_approvals_open", "org_id", where="decision IS NULL"),)

    run_id: Mapped[str] = mapped_column(
        ForeignKey("workflow_runs.id", ondelete="CASCADE"), index=True
    )
    turn: Mapped[int]
    workflow: Mapped[str]
    step: Mapped[str]
    routing: Mapped[str]
    approver_ids: Mapped[list[str]]
    due_at: Mapped[datetime | None]
    ends_on_refusal: Mapped[bool]
    decision: Mapped[ApprovalDecision | None]
    request: Mapped[str]
