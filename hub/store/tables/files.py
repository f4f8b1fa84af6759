"""Work Files. The bytes are on disk; see `control_plane.files.blobs`."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint

from hub.protocol.files import FileRole
from hub.protocol.words import ActorKind
from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class WorkFile(OrgRow):
    """A file or a folder in one person's workspace, with a copy of its latest version's facts."""

    __tablename__ = "work_files"
    __table_args__ = (
        partial_index(
            "uq_work_files_path", "owner_id", "path_key", where="trashed_at IS NULL", unique=True
        ),
        Index(None, "owner_id", "id"),
        partial_index("ix_work_files_trashed", "trashed_at", where="trashed_at IS NOT NULL"),
    )

    owner_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    is_folder: Mapped[bool]
    name: Mapped[str]
    # The path of the folder it is in, and its own whole path without letter case.
    folder: Mapped[str]
    path_key: Mapped[str]
    role: Mapped[FileRole | None]

    version: Mapped[int] = mapped_column(default=0)
    blob_id: Mapped[str] = mapped_column(default="")
    size: Mapped[int] = mapped_column(default=0)
    media_type: Mapped[str] = mapped_column(default="")
    sha256: Mapped[str] = mapped_column(default="")
    writer_kind: Mapped[ActorKind]
    writer_id: Mapped[str]
    writer_name: Mapped[str]
    updated_at: Mapped[datetime]

    trashed_at: Mapped[datetime | None]
    # What was put in the trash: this entry, or a folder around it. They come back together.
    trashed_with: Mapped[str | None]


class FileVersion(OrgRow):
    __tablename__ = "file_versions"
    __table_args__ = (UniqueConstraint("file_id", "number"), Index(None, "owner_id", "size"))

    file_id: Mapped[str] = mapped_column(ForeignKey("work_files.id"))
    owner_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    number: Mapped[int]
    blob_id: Mapped[str]
    size: Mapped[int]
    media_type: Mapped[str]
    sha256: Mapped[str]
    writer_kind: Mapped[ActorKind]
    writer_id: Mapped[str]
    writer_name: Mapped[str]


class FileAttachment(OrgRow):
    __tablename__ = "file_attachments"
    __table_args__ = (UniqueConstraint("task_id", "file_id"),)

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    file_id: Mapped[str] = mapped_column(ForeignKey("work_files.id"), index=True)
    # Earlier versions were never shared, and stay private.
    from_version: Mapped[int]


class FileGrant(OrgRow):
    """A person has given an agent full access to their workspace, in the runs that they start."""

    __tablename__ = "file_grants"
    __table_args__ = (UniqueConstraint("person_id", "agent_id"),)

    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))


class LooseBlob(OrgRow):
    """Bytes on disk that no version refers to: an upload under way, or a file deleted for good."""

    __tablename__ = "loose_blobs"

    discard_at: Mapped[datetime] = mapped_column(index=True)
