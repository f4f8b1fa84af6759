"""Tasks, what blocks them, and their threads."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint

from hub.protocol.words import ActorKind, Breaker, CommentKind, Halt, Priority, Status, WaitingOn
from hub.store.schema import Mapped, OrgRow, after_create, mapped_column, partial_index

AT_ONCE = datetime(2000, 1, 1, tzinfo=UTC)
# With these in its index, a board's filter reads no task that it leaves out.
_FILTERED = ("id", "priority", "agent_id", "accountable_id", "label_keys")
CLOSED_WITH_LABELS = (
    "status IN ('done', 'cancelled') AND archived_at IS NULL AND label_keys IS NOT NULL"
)


class Task(OrgRow):
    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("project_id", "number"),
        Index(None, "project_id", "id"),
        Index("ix_tasks_board", "project_id", "status", "archived_at", "updated_at", *_FILTERED),
        partial_index("ix_tasks_look_at", "org_id", "look_at", where="look_at IS NOT NULL"),
        partial_index("ix_tasks_parent_id", "parent_id", where="parent_id IS NOT NULL"),
        partial_index(
            "ix_tasks_labelled", "label_keys", "project_id", "id", where="label_keys IS NOT NULL"
        ),
        CheckConstraint("status != 'done' OR NOT needs_review", name="reviewed_before_done"),
    )

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    number: Mapped[int]
    key: Mapped[str]
    title: Mapped[str]
    status: Mapped[Status]
    priority: Mapped[Priority]
    labels: Mapped[list[str]]
    due_at: Mapped[datetime | None]
    accountable_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    agent_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    # The hub chooses the agent, and `agent_id` is its latest choice.
    automatic: Mapped[bool] = mapped_column(default=False)
    # The `Requirements` that someone saved.
    requirements: Mapped[dict[str, Any] | None]
    orchestrator_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    runtime_id: Mapped[str | None] = mapped_column(ForeignKey("runtimes.id"))
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("tasks.id"))
    # The ids in `dependencies`, kept here so that reading a task needs no second statement.
    blocked_by: Mapped[list[str]] = mapped_column(default=[])
    created_by: Mapped[str] = mapped_column(ForeignKey("people.id"))
    # Who last set it going or else made it, or did so for its parent. None if only automation did.
    started_by: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    origin: Mapped[str | None]
    updated_at: Mapped[datetime]
    # When it entered its column, unless it was created there.
    moved_at: Mapped[datetime | None]
    archived_at: Mapped[datetime | None]
    # It is in the trash, and then also closed and archived.
    deleted_at: Mapped[datetime | None]
    # When its deadlines next need a look: at the nearest of them, or `AT_ONCE` after any event.
    look_at: Mapped[datetime | None] = mapped_column(default=AT_ONCE)
    # For each deadline trigger that has fired, the moment that it counted from.
    deadlines_met: Mapped[dict[str, Any]] = mapped_column(default={})
    # Set if its agent was asked to split it among its direct reports, into at most this many.
    split_limit: Mapped[int | None]

    version: Mapped[int] = mapped_column(default=1)
    # The version at which each field last changed, to tell a real conflict from a parallel edit.
    field_versions: Mapped[dict[str, Any]] = mapped_column(default={})
    instructions_version: Mapped[int] = mapped_column(default=1)

    # Set when an agent takes the task, and cleared only by an accept.
    needs_review: Mapped[bool] = mapped_column(default=False)
    lease_id: Mapped[str | None]
    review_lease_id: Mapped[str | None]
    submission_id: Mapped[str | None]
    # The approvals asked for since it entered In review, which leaving that column voids.
    review_approval_ids: Mapped[list[str] | None]
    # Why the agent is not working on it, until someone starts it again.
    halt: Mapped[Halt | None]
    # Set by a question, whose comment is `question_id`, or by an escalated review.
    waiting_on: Mapped[WaitingOn | None]
    waiting_reason: Mapped[str | None]
    question_id: Mapped[str | None]

    runs: Mapped[int] = mapped_column(default=0)
    unattended_runs: Mapped[int] = mapped_column(default=0)
    breaker: Mapped[Breaker | None]
    breaker_reset_at: Mapped[datetime | None]

    description: Mapped[str]
    agent_instructions: Mapped[str]
    review_instructions: Mapped[str]
    required_evidence: Mapped[str]
    # For the search index: see `words_to_store`.
    title_words: Mapped[str | None]
    description_words: Mapped[str | None]
    # For the filter: see `label_keys`.
    label_keys: Mapped[str | None]


# Written once as a task closes, so that work on an open task does not pay for it.
after_create(
    Task,
    "sqlite",
    "CREATE INDEX closed_by_labels ON tasks (project_id, status, label_keys, archived_at, "
    f"updated_at, id, priority, agent_id, accountable_id) WHERE {CLOSED_WITH_LABELS}",
)


class Dependency(OrgRow):
    __tablename__ = "dependencies"
    __table_args__ = (UniqueConstraint("task_id", "blocker_id"),)

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    blocker_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"), index=True)


class Comment(OrgRow):
    __tablename__ = "comments"
    __table_args__ = (Index(None, "task_id", "id"),)

    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"))
    kind: Mapped[CommentKind]
    author_kind: Mapped[ActorKind]
    author_id: Mapped[str | None]
    author_name: Mapped[str]
    # Where it was written, if not in the hub: a chat platform's name.
    origin: Mapped[str | None]
    edited_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]
    body: Mapped[str]
    body_words: Mapped[str | None]
