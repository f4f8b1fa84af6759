"""Uploaded spreadsheets of tasks, and which of their rows have become tasks."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index

from hub.protocol.transfer import ImportState
from hub.store.schema import Mapped, OrgRow, mapped_column


class Import(OrgRow):
    __tablename__ = "imports"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    name: Mapped[str]
    state: Mapped[ImportState] = mapped_column(default="preview")
    # While it runs: when a process may take it up, which the one at work keeps putting off.
    due_at: Mapped[datetime | None]
    created: Mapped[int] = mapped_column(default=0)
    failure: Mapped[str | None]
    options: Mapped[dict[str, Any]]
    report: Mapped[dict[str, Any]]


class ImportMark(OrgRow):
    """A name by which a row is known again. It counts only while its task is there."""

    __tablename__ = "import_marks"
    __table_args__ = (Index(None, "project_id", "mark"),)

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    mark: Mapped[str]
    task_id: Mapped[str]
