"""Tasks, comments and reviews, as the API takes and shows them."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from hub.protocol.base import Change, Id, Markdown, Name, PageQuery, Request, RequiredMarkdown, View
from hub.protocol.evidence import Evidence
from hub.protocol.fields import AsWord, DueTime, Label, Labels, TypedPriority, TypedStatus
from hub.protocol.words import (
    ActorKind,
    CommentKind,
    Decision,
    ExecutionState,
    LeaseOutcome,
    Priority,
    RunKind,
    Status,
    SubmissionState,
    Trigger,
)

AUTOMATIC = "automatic"
MAX_BLOCKERS = 200
Blockers = Annotated[
    list[Id], Field(max_length=MAX_BLOCKERS), AfterValidator(lambda ids: list(dict.fromkeys(ids)))
]


class NewTask(Request):
    project_id: Id
    title: Name
    description: Markdown = ""
    status: TypedStatus = "todo"
    priority: TypedPriority = "medium"
    labels: Labels = []
    due_at: DueTime | None = None
    accountable_id: Id | None = Field(default=None, description="The creator, if left out.")
    agent_id: Id | None = Field(default=None, description="An id, or `automatic`.")
    orchestrator_id: Id | None = None
    runtime_id: Id | None = Field(default=None, description="Only this runtime may claim it.")
    parent_id: Id | None = None
    blocked_by: Blockers = []
    agent_instructions: Markdown = ""
    review_instructions: Markdown = ""
    required_evidence: Markdown = ""


class TaskChange(Change):
    clearable = frozenset(
        {"due_at", "agent_id", "orchestrator_id", "runtime_id", "parent_id", "version"}
    )

    version: int | None = Field(
        default=None,
        description="The version you last read. If a field that you change has changed since, "
        "the answer is 409 `edit_conflict`.",
    )
    project_id: Id | None = None
    title: Name | None = None
    description: Markdown | None = None
    status: TypedStatus | None = None
    priority: TypedPriority | None = None
    labels: Labels | None = None
    due_at: DueTime | None = None
    accountable_id: Id | None = None
    agent_id: Id | None = Field(default=None, description="An id, or `automatic`.")
    orchestrator_id: Id | None = None
    runtime_id: Id | None = None
    parent_id: Id | None = None
    blocked_by: Blockers | None = None
    agent_instructions: Markdown | None = None
    review_instructions: Markdown | None = None
    required_evidence: Markdown | None = None


class TaskQuery(PageQuery):
    project_id: Id | None = None
    team_id: Id | None = None
    status: TypedStatus | None = None
    priority: TypedPriority | None = None
    agent_id: Id | None = None
    accountable_id: Id | None = None
    parent_id: Id | None = None
    label: Label | None = None
    filters: Name | None = Field(
        default=None, description="As typed in a search: `status:todo,backlog -label:bug no:agent`."
    )
    q: Name | None = Field(default=None, description="Words in its key, its text or a comment.")
    archived: bool | None = Field(
        default=None,
        description="If left out, archived tasks are listed only for `q` or `parent_id`.",
    )
    deleted: bool = Field(default=False, description="Lists the trash instead.")
    newest_first: bool = False


class Execution(View):
    state: ExecutionState
    code: str | None = Field(default=None, description="A stable name for the reason.")
    reason: str | None = Field(default=None, description="Why it waits, and what would start it.")


class TaskView(View):
    id: str
    key: str
    project_id: str
    title: str
    description: str
    status: Status
    priority: Priority
    labels: list[str]
    due_at: datetime | None
    accountable_id: str
    agent_id: str | None
    automatic: bool = Field(description="The hub chooses the agent; `agent_id` is its choice.")
    orchestrator_id: str | None
    runtime_id: str | None
    parent_id: str | None
    blocked_by: list[str]
    agent_instructions: str
    review_instructions: str
    required_evidence: str
    needs_review: bool
    submission_id: str | None
    question_id: str | None = Field(description="The comment that holds an open question.")
    version: int
    created_by: str
    created_at: datetime
    updated_at: datetime
    archived_at: datetime | None = None
    deleted_at: datetime | None = None
    execution: Execution = Field(default_factory=lambda: Execution(state="idle"))


class NewComment(Request):
    body: RequiredMarkdown


class CommentView(View):
    id: str
    task_id: str
    kind: CommentKind
    author_kind: ActorKind
    author_id: str | None
    author_name: str
    origin: str | None
    body: str
    created_at: datetime
    edited_at: datetime | None


class Mentionable(View):
    handle: str
    name: str
    kind: ActorKind
    silent: str | None = Field(default=None, description="Why this agent would not answer now.")


class Answer(Request):
    body: RequiredMarkdown | None = None
    comment_id: Id | None = Field(default=None, description="Instead of `body`: one already made.")
    question_id: Id | None = Field(default=None, description="The question that you read.")


class Review(Request):
    decision: Annotated[Decision, AsWord]
    feedback: Markdown | None = None
    submission_id: Id | None = Field(default=None, description="The submission that you read.")


class SubmissionView(View):
    id: str
    task_id: str
    lease_id: str | None
    agent_id: str | None = Field(description="Null for a parent that the hub rolled up.")
    number: int
    state: SubmissionState
    reviewer_id: str | None
    decided_at: datetime | None
    feedback: str | None
    created_at: datetime
    comment: str = ""
    on_older_instructions: bool = False
    evidence: Evidence | None = Field(default=None, description="Left out of lists.")


class ProgressView(View):
    phase: str
    message: str | None
    at: datetime


class LeaseView(View):
    id: str
    agent_id: str
    runtime_id: str
    run_kind: RunKind
    trigger: Trigger
    attempt: int
    created_at: datetime
    expires_at: datetime
    ended_at: datetime | None
    outcome: LeaseOutcome | None
    cost_usd: float
    tokens: int
    progress: ProgressView | None = None
