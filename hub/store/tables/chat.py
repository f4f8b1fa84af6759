"""Mirrors, the threads they keep, and the chat accounts of members."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint

from hub.store.schema import Mapped, OrgRow, mapped_column


class ChatState(OrgRow):
    """What hub has learned of a workspace or tenant since its test. It has the connection's id."""

    __tablename__ = "chat_states"

    learned: Mapped[dict[str, Any]] = mapped_column(default={})
    # The moments at which chat was turned off and on, in turn.
    switched_at: Mapped[list[str]] = mapped_column(default=[])
    problem: Mapped[str | None]
    last_event_at: Mapped[datetime | None]
    last_message_at: Mapped[datetime | None]


class Mirror(OrgRow):
    __tablename__ = "chat_mirrors"
    __table_args__ = (
        Index(None, "org_id"),
        UniqueConstraint("connection_id", "channel", "project_id"),
    )

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), index=True)
    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id", ondelete="CASCADE"))
    channel: Mapped[str]
    channel_name: Mapped[str]
    channel_private: Mapped[bool]
    # Null if the service would not say.
    channel_external: Mapped[bool | None]
    # The exposures that an admin has agreed to. Any other holds the mirror's messages.
    confirmed: Mapped[list[str]]
    answers_resume: Mapped[bool]


class ChatThread(OrgRow):
    __tablename__ = "chat_threads"
    __table_args__ = (UniqueConstraint("task_id", "mirror_id"), Index(None, "mirror_id", "root"))

    mirror_id: Mapped[str] = mapped_column(ForeignKey("chat_mirrors.id", ondelete="CASCADE"))
    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    # Null until the card is posted, and again once the root is deleted.
    root: Mapped[str | None]
    # The card is the root itself, unless a person's thread was adopted.
    card_id: Mapped[str | None]
    card_digest: Mapped[str | None]
    # Rises whenever the card is deleted, so that the old one is never mistaken for the next.
    generation: Mapped[int] = mapped_column(default=1)
    # What people wrote in an adopted thread before this time is not part of the task.
    starts_at: Mapped[float] = mapped_column(default=0.0)
    active_at: Mapped[datetime]


class SentMessage(OrgRow):
    """A comment's copy in one thread. Its id is the thread's and the comment's."""

    __tablename__ = "chat_sent_messages"

    thread_id: Mapped[str] = mapped_column(
        ForeignKey("chat_threads.id", ondelete="CASCADE"), index=True
    )
    root: Mapped[str]
    message_id: Mapped[str]
    possibly_repeated: Mapped[bool]


class HeardMessage(OrgRow):
    """A person's message that has been dealt with, so that it is never dealt with again.

    Its id is the connection's, the channel's and the message's.
    """

    __tablename__ = "chat_heard_messages"
    __table_args__ = (Index(None, "connection_id", "channel", "root"),)

    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id", ondelete="CASCADE"))
    channel: Mapped[str]
    root: Mapped[str]
    chat_user_id: Mapped[str]
    revision: Mapped[float]
    deleted: Mapped[bool] = mapped_column(default=False)
    comment_id: Mapped[str | None] = mapped_column(ForeignKey("comments.id"), index=True)
    # Of the text that became the comment, to tell an edit from the same text heard again.
    digest: Mapped[str | None]


class ChatAccount(OrgRow):
    """A chat user whom a member claimed through a link. A match by e-mail needs no row."""

    __tablename__ = "chat_accounts"
    __table_args__ = (UniqueConstraint("connection_id", "chat_user_id"),)

    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id", ondelete="CASCADE"))
    chat_user_id: Mapped[str]
    name: Mapped[str]
    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"), index=True)
