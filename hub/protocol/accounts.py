"""Organizations, people, projects and the audit log, as the API takes and shows them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from hub.protocol.base import Change, Dollars, Id, Markdown, Name, PageQuery, Request, View
from hub.protocol.fields import (
    AsWord,
    Cap,
    DueTime,
    Email,
    Password,
    ProjectKey,
    Runs,
    StartTime,
    TimeZone,
    Tokens,
    TypedRole,
)
from hub.protocol.words import ActorKind, ProjectRole, Role


class NewOrganization(Request):
    name: Name
    email: Email


class SettingsView(View):
    name: str
    automation_enabled: bool
    lease_seconds: int
    max_concurrent_runs: int
    runs_per_task_per_hour: int
    max_unattended_runs: int
    time_zone: str
    orchestration_enabled: bool
    external_execution_enabled: bool
    work_files_enabled: bool
    chat_enabled: bool
    default_max_concurrent: int | None
    default_budget_usd: float | None
    default_budget_tokens: int | None
    default_budget_runs: int | None
    run_limit_usd: float
    run_limit_tokens: int
    budget_warning_percent: int
    budget_pause_percent: int


class SettingsChange(Change):
    clearable = frozenset(
        {
            "default_max_concurrent",
            "default_budget_usd",
            "default_budget_tokens",
            "default_budget_runs",
        }
    )

    automation_enabled: bool | None = None
    lease_seconds: Annotated[int, Field(ge=1, le=86_400)] | None = None
    max_concurrent_runs: Cap | None = None
    runs_per_task_per_hour: Cap | None = None
    max_unattended_runs: Cap | None = None
    time_zone: TimeZone | None = None
    orchestration_enabled: bool | None = None
    external_execution_enabled: bool | None = None
    work_files_enabled: bool | None = None
    chat_enabled: bool | None = None
    default_max_concurrent: Cap | None = None
    default_budget_usd: Dollars | None = None
    default_budget_tokens: Tokens | None = None
    default_budget_runs: Runs | None = None
    run_limit_usd: Annotated[Dollars, Field(gt=0)] | None = None
    run_limit_tokens: Annotated[Tokens, Field(gt=0)] | None = None
    budget_warning_percent: Annotated[int, Field(ge=1, le=100)] | None = None
    budget_pause_percent: Annotated[int, Field(ge=1, le=200)] | None = None


class PersonView(View):
    id: str
    email: str
    name: str
    role: Role
    active: bool


class PersonChange(Change):
    name: Name | None = None
    role: TypedRole | None = None
    active: bool | None = None


class NewInvitation(Request):
    email: Email
    role: TypedRole = "member"


class InvitationView(View):
    id: str
    email: str
    role: Role
    expires_at: datetime
    url: str | None = Field(default=None, description="Shown once, on creation.")


class Joining(Request):
    name: Name
    password: Password


class SignIn(Request):
    email: Email
    password: Annotated[str, StringConstraints(max_length=1000)]
    organization: Name | None = None


class Forgotten(Request):
    email: Email


class NewPassword(Request):
    password: Password
    current_password: Annotated[str, StringConstraints(max_length=1000)] = ""


class SignInLink(View):
    id: str
    expires_at: datetime | None
    url: str | None = Field(description="Shown once, on creation.")


class NewToken(Request):
    name: Name


class TokenView(View):
    id: str
    name: str
    created_at: datetime
    token: str | None = Field(default=None, description="Shown once, on creation.")


class NewProject(Request):
    name: Name
    key: ProjectKey
    description: Markdown = ""
    private: bool = False


class ProjectChange(Change):
    name: Name | None = None
    description: Markdown | None = None
    private: bool | None = None
    board_owner_id: Id | None = None


class ProjectView(View):
    id: str
    key: str
    name: str
    description: str
    private: bool
    board_owner_id: str
    created_at: datetime


class NewMember(Request):
    person_id: Id
    role: Annotated[ProjectRole, AsWord] = "member"


class MemberView(View):
    id: str
    person_id: str
    name: str
    email: str
    role: ProjectRole


class AuditQuery(PageQuery):
    kind: Id | None = Field(default=None, description="A kind, or its start, such as `task.`")
    actor_id: Id | None = None
    q: Name | None = Field(default=None, description="Words in its kind, actor, task key or data.")
    since: StartTime | None = Field(default=None, description="A day means its start, in UTC.")
    until: DueTime | None = Field(default=None, description="A day means its end, in UTC.")


class EventView(View):
    id: str
    kind: str
    project_id: str | None
    task_id: str | None
    actor_kind: ActorKind
    actor_id: str | None
    actor_name: str
    data: dict[str, Any]
    created_at: datetime


class AuditEntry(EventView):
    names: dict[str, str] = Field(default={}, description="What the ids in `data` are called now.")
