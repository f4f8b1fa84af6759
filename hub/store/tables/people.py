"""Organizations, their people and projects, and how callers prove who they are."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from sqlalchemy import ForeignKey, UniqueConstraint

from hub.protocol.words import ProjectRole, Role
from hub.store.schema import Mapped, OrgRow, Row, mapped_column

CredentialKind = Literal["api_token", "session", "sign_in_link"]


class Organization(Row):
    __tablename__ = "organizations"

    name: Mapped[str] = mapped_column(unique=True)
    automation_enabled: Mapped[bool] = mapped_column(default=True)
    lease_seconds: Mapped[int] = mapped_column(default=90)
    max_concurrent_runs: Mapped[int] = mapped_column(default=25)
    runs_per_task_per_hour: Mapped[int] = mapped_column(default=10)
    max_unattended_runs: Mapped[int] = mapped_column(default=20)
    time_zone: Mapped[str] = mapped_column(default="UTC")
    # New with each change to its workflows, which every process caches under it.
    workflows_stamp: Mapped[str] = mapped_column(default="")

    orchestration_enabled: Mapped[bool] = mapped_column(default=True)
    external_execution_enabled: Mapped[bool] = mapped_column(default=True)
    work_files_enabled: Mapped[bool] = mapped_column(default=True)
    chat_enabled: Mapped[bool] = mapped_column(default=True)

    # For agents that have none of their own.
    default_max_concurrent: Mapped[int | None]
    default_budget_usd: Mapped[Decimal | None]
    default_budget_tokens: Mapped[int | None]
    default_budget_runs: Mapped[int | None]

    run_limit_usd: Mapped[Decimal] = mapped_column(default=Decimal(10))
    run_limit_tokens: Mapped[int] = mapped_column(default=50_000_000)
    budget_warning_percent: Mapped[int] = mapped_column(default=80)
    budget_pause_percent: Mapped[int] = mapped_column(default=100)


class Person(OrgRow):
    """An account in one organization. The same address in another is another account."""

    __tablename__ = "people"
    __table_args__ = (UniqueConstraint("org_id", "email"),)

    email: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)


class Credential(OrgRow):
    __tablename__ = "credentials"

    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"), index=True)
    kind: Mapped[CredentialKind]
    name: Mapped[str] = mapped_column(default="")
    token_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]


class Invitation(OrgRow):
    __tablename__ = "invitations"
    __table_args__ = (UniqueConstraint("org_id", "email"),)

    email: Mapped[str]
    role: Mapped[Role]
    token_hash: Mapped[str] = mapped_column(unique=True)
    invited_by: Mapped[str] = mapped_column(ForeignKey("people.id"))
    expires_at: Mapped[datetime]


class Project(OrgRow):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("org_id", "key"),)

    key: Mapped[str]
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    private: Mapped[bool] = mapped_column(default=False)
    last_task_number: Mapped[int] = mapped_column(default=0)
    created_by: Mapped[str] = mapped_column(ForeignKey("people.id"))
    board_owner_id: Mapped[str] = mapped_column(ForeignKey("people.id"))


class ProjectMember(OrgRow):
    __tablename__ = "project_members"
    __table_args__ = (UniqueConstraint("project_id", "person_id"),)

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"), index=True)
    role: Mapped[ProjectRole]
