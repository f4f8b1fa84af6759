"""Knowledge Sources: what is enabled and attached, the cache and its index, and who read what."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, ForeignKey, Index, Integer, UniqueConstraint

from hub.protocol.sources import HealthState, HolderKind, ReadKind, ReadOutcome
from hub.store.schema import Base, Mapped, OrgRow, after_create, mapped_column, partial_index

DocumentState = Literal["seen", "gone", "withheld", "login_failed", "failed"]


def _owned_by(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


class EnabledScope(OrgRow):
    __tablename__ = "source_scopes"
    __table_args__ = (UniqueConstraint("connection_id", "external_id"),)

    connection_id: Mapped[str] = mapped_column(_owned_by("connections.id"))
    external_id: Mapped[str]
    ref: Mapped[str]
    name: Mapped[str]
    url: Mapped[str]
    project_ids: Mapped[list[str]]
    serve_unverified: Mapped[bool]


class Document(OrgRow):
    """An item as last seen at its service, and hub's copy of it. A Work File has no connection."""

    __tablename__ = "source_documents"
    __table_args__ = (
        Index(None, "connection_id", "id"),
        partial_index("ix_source_documents_parent", "parent_id", where="parent_id IS NOT NULL"),
    )

    connection_id: Mapped[str | None] = mapped_column(_owned_by("connections.id"))
    # Set for an attachment, which is served only when this document is.
    parent_id: Mapped[str | None] = mapped_column(_owned_by("source_documents.id"))
    item_id: Mapped[str]

    state: Mapped[DocumentState] = mapped_column(default="seen")
    version: Mapped[str] = mapped_column(default="")
    title: Mapped[str] = mapped_column(default="")
    url: Mapped[str] = mapped_column(default="")
    path: Mapped[str] = mapped_column(default="")
    # The access under each scope around it, as JSON with sorted keys, so that SQL can group by it.
    placement: Mapped[str] = mapped_column(default="{}")
    allowed_unverified: Mapped[bool] = mapped_column(default=False)
    checked_at: Mapped[datetime | None]
    problem: Mapped[str | None]
    retry_at: Mapped[datetime | None]

    # Names the sections that make up the copy. Null while there is none.
    copy_key: Mapped[str | None]
    copy_version: Mapped[str] = mapped_column(default="")
    sha256: Mapped[str] = mapped_column(default="")
    characters: Mapped[int] = mapped_column(default=0)
    sections: Mapped[int] = mapped_column(default=0)
    fetched_at: Mapped[datetime | None]
    warnings: Mapped[list[str]] = mapped_column(default=[])
    attachments: Mapped[list[dict[str, Any]]] = mapped_column(default=[])


class DocumentSection(Base):
    """Rows are only added and deleted. A copy's numbers run from 1, with no gap."""

    __tablename__ = "source_sections"
    __table_args__ = (UniqueConstraint("document_id", "copy_key", "number"),)

    # On SQLite this is the rowid that the full-text index points to.
    id: Mapped[int] = mapped_column(
        primary_key=True, type_=BigInteger().with_variant(Integer, "sqlite")
    )
    org_id: Mapped[str]
    # No foreign key: a cascade would unindex a whole space in one commit. A sweep follows instead.
    document_id: Mapped[str]
    copy_key: Mapped[str]
    number: Mapped[int]
    characters: Mapped[int]
    heading: Mapped[str]
    lead: Mapped[str]
    heading_words: Mapped[str]
    body: Mapped[str]
    body_words: Mapped[str]


# Words arrive already split and folded, so both databases only stem them, and drop none.
after_create(
    DocumentSection,
    "sqlite",
    "CREATE VIRTUAL TABLE source_search USING fts5(heading_words, body_words, "
    "content='source_sections', content_rowid='id', tokenize='porter ascii')",
    "CREATE TRIGGER source_search_add AFTER INSERT ON source_sections BEGIN "
    "INSERT INTO source_search(rowid, heading_words, body_words) "
    "VALUES (new.id, new.heading_words, new.body_words); END",
    "CREATE TRIGGER source_search_drop AFTER DELETE ON source_sections BEGIN "
    "INSERT INTO source_search(source_search, rowid, heading_words, body_words) "
    "VALUES ('delete', old.id, old.heading_words, old.body_words); END",
)
after_create(
    DocumentSection,
    "postgresql",
    "CREATE TEXT SEARCH DICTIONARY source_stems (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH CONFIGURATION source_words (COPY = simple)",
    "ALTER TEXT SEARCH CONFIGURATION source_words ALTER MAPPING FOR asciiword WITH source_stems",
    "ALTER TABLE source_sections ADD COLUMN search tsvector GENERATED ALWAYS AS ("
    "setweight(to_tsvector('source_words', heading_words), 'A') "
    "|| to_tsvector('source_words', body_words)) STORED",
    "CREATE INDEX source_search ON source_sections USING gin (search)",
)


class Collection(OrgRow):
    """A space, tree, library, repository or query. All sources that point at it share its sync."""

    __tablename__ = "source_collections"
    __table_args__ = (
        Index(None, "connection_id"),
        partial_index("ix_source_collections_due", "due_at", where="due_at IS NOT NULL"),
    )

    connection_id: Mapped[str] = mapped_column(_owned_by("connections.id"))
    ref: Mapped[str]
    title: Mapped[str]
    url: Mapped[str]
    # The scopes around it. Null for a query, which may span them.
    containers: Mapped[list[str] | None]

    # When a worker should next take it: now, after a delay, or once its holder's lease runs out.
    due_at: Mapped[datetime | None]
    holder: Mapped[str | None]
    cursor: Mapped[str | None]
    running: Mapped[bool] = mapped_column(default=False)
    # Asked for during a sync, which may already have passed what changed.
    again: Mapped[bool] = mapped_column(default=False)
    # Members carry the number of the last complete listing that named them.
    listing: Mapped[int] = mapped_column(default=0)
    complete_listing: Mapped[bool] = mapped_column(default=True)
    listed: Mapped[int] = mapped_column(default=0)
    total: Mapped[int | None]
    synced_at: Mapped[datetime | None]
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    warnings: Mapped[list[str]] = mapped_column(default=[])


class Member(Base):
    __tablename__ = "source_members"

    collection_id: Mapped[str] = mapped_column(_owned_by("source_collections.id"), primary_key=True)
    document_id: Mapped[str] = mapped_column(
        _owned_by("source_documents.id"), primary_key=True, index=True
    )
    org_id: Mapped[str]
    listing: Mapped[int]


class Source(OrgRow):
    """Points a task, project or agent at a document, a collection, or Work Files by `ref`."""

    __tablename__ = "sources"
    __table_args__ = (Index(None, "holder_id", "id"),)

    holder_kind: Mapped[HolderKind]
    holder_id: Mapped[str]
    kind: Mapped[str]
    connection_id: Mapped[str | None] = mapped_column(_owned_by("connections.id"), index=True)
    document_id: Mapped[str | None] = mapped_column(_owned_by("source_documents.id"), index=True)
    collection_id: Mapped[str | None] = mapped_column(
        _owned_by("source_collections.id"), index=True
    )
    ref: Mapped[str]
    is_collection: Mapped[bool]
    # What was pasted. It stands in for the title whenever that may not be shown.
    address: Mapped[str]
    title: Mapped[str]
    url: Mapped[str]
    added_by: Mapped[str] = mapped_column(ForeignKey("people.id"))


class SourceRead(OrgRow):
    """One document given or refused. Those given under a lease are its receipts.

    It outlives the document and the connection, so it copies what it cites.
    """

    __tablename__ = "source_reads"
    __table_args__ = (
        Index(None, "org_id", "id"),
        Index(None, "connection_id", "id"),
        Index(None, "task_id", "id"),
    )

    connection_id: Mapped[str | None]
    project_id: Mapped[str]
    task_id: Mapped[str | None]
    task_key: Mapped[str | None]
    lease_id: Mapped[str | None]
    reader_name: Mapped[str]
    kind: Mapped[ReadKind]
    outcome: Mapped[ReadOutcome]
    document_id: Mapped[str]
    item_id: Mapped[str]
    title: Mapped[str]
    url: Mapped[str]
    path: Mapped[str]
    placement: Mapped[str]
    version: Mapped[str]
    sha256: Mapped[str]


class ConnectionHealth(OrgRow):
    """Shares its connection's id."""

    __tablename__ = "source_health"

    id: Mapped[str] = mapped_column(_owned_by("connections.id"), primary_key=True, sort_order=-3)
    state: Mapped[HealthState]
    detail: Mapped[str]
    since: Mapped[datetime]
    # Stays set through a later outage, so that copies aren't served on a login known to be dead.
    login_refused: Mapped[bool]


class ConnectionHistory(OrgRow):
    __tablename__ = "source_history"
    __table_args__ = (Index(None, "connection_id", "id"), Index(None, "created_at"))

    connection_id: Mapped[str] = mapped_column(_owned_by("connections.id"))
    kind: Mapped[str]
    ok: Mapped[bool]
    detail: Mapped[str]
