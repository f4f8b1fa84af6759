"""The audit log, idempotency keys, connections and the outbox."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index

from hub.protocol.words import ActorKind
from hub.store.schema import Mapped, OrgRow, Row, append_only, mapped_column, partial_index


class Event(OrgRow):
    """What happened, and who did it. The database refuses to change or delete one."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "org_id", "id"), Index(None, "task_id", "id"))

    kind: Mapped[str]
    project_id: Mapped[str | None]
    task_id: Mapped[str | None]
    actor_kind: Mapped[ActorKind]
    actor_id: Mapped[str | None]
    actor_name: Mapped[str]
    data: Mapped[dict[str, Any]]


append_only(Event, "the audit log")


# The `request_hash` of an answer that has outlived the key which signed its request.
ANY_REQUEST = ""


class IdempotentAnswer(OrgRow):
    """Its id is a hash of the caller, the route and the key."""

    __tablename__ = "idempotent_answers"
    __table_args__ = (Index(None, "created_at"),)

    request_hash: Mapped[str]
    answer: Mapped[str]


class HubPulse(Row):
    """One row for the installation: when any hub process was last seen running."""

    __tablename__ = "hub_pulse"

    beat_at: Mapped[datetime]


class Connection(OrgRow):
    __tablename__ = "connections"
    __table_args__ = (Index(None, "org_id", "kind"),)

    kind: Mapped[str]
    name: Mapped[str]
    config: Mapped[dict[str, Any]]
    sealed_secrets: Mapped[str]
    # What the service said about itself when tested, such as the account or the workspace's id.
    facts: Mapped[dict[str, Any]]
    # Rises when an admin changes config or secrets, so that a cached client can tell it is stale.
    version: Mapped[int] = mapped_column(default=1)
    created_by: Mapped[str] = mapped_column(ForeignKey("people.id"))


class OutboxStream(OrgRow):
    """Messages that must leave in order. Its id is the stream's name."""

    __tablename__ = "outbox_streams"
    __table_args__ = (partial_index("ix_outbox_streams_due", "due_at", where="due_at IS NOT NULL"),)

    last_number: Mapped[int]
    # When a worker should next take it: now, after a delay, or once its holder's lease runs out.
    due_at: Mapped[datetime | None]
    holder: Mapped[str | None]


class OutboxMessage(OrgRow):
    __tablename__ = "outbox_messages"
    __table_args__ = (
        partial_index("ix_outbox_messages_open", "stream", "number", where="closed_at IS NULL"),
        Index(None, "subject", "state", "id"),
    )

    stream: Mapped[str] = mapped_column(ForeignKey("outbox_streams.id"))
    number: Mapped[int]
    kind: Mapped[str]
    # What diagnostics group it by: usually a connection's id.
    subject: Mapped[str]
    state: Mapped[Literal["pending", "sent", "failed", "discarded"]] = mapped_column(
        default="pending"
    )
    attempts: Mapped[int] = mapped_column(default=0)
    in_doubt: Mapped[bool] = mapped_column(default=False)
    last_error: Mapped[str | None]
    # Set once the stream has moved past it.
    closed_at: Mapped[datetime | None]
    payload: Mapped[dict[str, Any]]
