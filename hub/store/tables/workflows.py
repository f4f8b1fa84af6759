"""Workflows, their versions, schedules and runs."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint

from hub.protocol.workflow_format import RunState
from hub.store.schema import Mapped, OrgRow, mapped_column, partial_index


class Workflow(OrgRow):
    __tablename__ = "workflows"
    __table_args__ = (UniqueConstraint("org_id", "name"),)

    name: Mapped[str]
    version: Mapped[int]
    version_id: Mapped[str]
    # Whoever wrote it; for one of the pack, nobody until it is edited.
    owner_id: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    active: Mapped[bool] = mapped_column(default=True)
    # Switches are kept out of the file, so that using one is no edit.
    triggers_off: Mapped[list[str]] = mapped_column(default=[])
    # The pack's file that it descends from.
    default_source: Mapped[str | None]
    sealed_webhook_secret: Mapped[str | None]
    failure_told_at: Mapped[datetime | None]


class WorkflowVersion(OrgRow):
    __tablename__ = "workflow_versions"
    __table_args__ = (UniqueConstraint("workflow_id", "number"),)

    workflow_id: Mapped[str] = mapped_column(ForeignKey("workflows.id", ondelete="CASCADE"))
    number: Mapped[int]
    author_name: Mapped[str]
    note: Mapped[str]
    source: Mapped[str]


class WorkflowSchedule(OrgRow):
    """A schedule that is switched on, and when it next fires."""

    __tablename__ = "workflow_schedules"
    __table_args__ = (UniqueConstraint("workflow_id", "trigger_id"),)

    workflow_id: Mapped[str] = mapped_column(ForeignKey("workflows.id", ondelete="CASCADE"))
    trigger_id: Mapped[str]
    cron: Mapped[str]
    time_zone: Mapped[str]
    due_at: Mapped[datetime] = mapped_column(index=True)
    fired_at: Mapped[datetime | None]


class WorkflowRun(OrgRow):
    """Rows that refer to one need ON DELETE CASCADE: ended runs are forgotten in time."""

    __tablename__ = "workflow_runs"
    __table_args__ = (
        Index(None, "workflow_id", "id"),
        partial_index("ix_workflow_runs_live", "workflow_id", "task_id", where="ended_at IS NULL"),
        partial_index("ix_workflow_runs_due", "due_at", "id", where="due_at IS NOT NULL"),
        partial_index("ix_workflow_runs_ended", "ended_at", where="ended_at IS NOT NULL"),
        partial_index("ix_workflow_runs_chain", "counts_in", where="counts_in IS NOT NULL"),
        partial_index("ix_workflow_runs_signal", "signal", where="signal IS NOT NULL"),
    )

    # No foreign key: deleting a workflow must not fail a request that has just triggered it.
    workflow_id: Mapped[str]
    version_id: Mapped[str]
    trigger_id: Mapped[str]
    project_id: Mapped[str | None]
    task_id: Mapped[str | None]
    state: Mapped[RunState]
    # When a worker should take it: now, after a wait, or once its worker's lease runs out.
    due_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    # Rises with each step begun, so that an answer meant for an earlier one is refused.
    turn: Mapped[int]
    signal: Mapped[str | None]
    # Why it waits, failed or was cancelled.
    reason: Mapped[str | None]
    # Names the chain of runs whose limit it counts towards, if any.
    counts_in: Mapped[str | None]
    # What started it, and the runs that led to it.
    origin: Mapped[dict[str, Any]]
    progress: Mapped[dict[str, Any]]
    log: Mapped[list[dict[str, Any]]]
