"""What a host chose to show of a run."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint

from hub.store.schema import Mapped, OrgRow, mapped_column


class TranscriptPart(OrgRow):
    __tablename__ = "transcript_parts"
    __table_args__ = (
        UniqueConstraint("lease_id", "position"),
        Index(None, "task_id", "id"),
        Index(None, "created_at"),
    )

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    lease_id: Mapped[str] = mapped_column(ForeignKey("leases.id"))
    # Both count characters as they were sent, before the hub redacted any.
    position: Mapped[int]
    size: Mapped[int]
    text: Mapped[str]
