"""What people are told in the hub."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index

from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class Notification(OrgRow):
    __tablename__ = "notifications"
    __table_args__ = (
        Index(None, "person_id", "id"),
        Index(None, "task_id"),
        partial_index("ix_notifications_unread", "person_id", where="read_at IS NULL"),
    )

    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    kind: Mapped[str]
    project_id: Mapped[str | None]
    task_id: Mapped[str | None]
    path: Mapped[str]
    read_at: Mapped[datetime | None]
    text: Mapped[str]


class NotificationChannels(OrgRow):
    """The topics that a person, whose id it shares, also gets outside the hub."""

    __tablename__ = "notification_channels"

    email: Mapped[list[str]]
    chat: Mapped[list[str]]
