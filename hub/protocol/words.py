"""The closed vocabularies that tables, requests and answers share."""

from typing import Literal

Role = Literal["owner", "admin", "member", "viewer"]
ProjectRole = Literal["admin", "member"]
ActorKind = Literal["person", "agent", "system"]

AgentRole = Literal["executor", "orchestrator"]
Approval = Literal["pending", "approved", "revoked"]
RuntimeMode = Literal["smoke", "live"]
OutageCause = Literal["usage_limit", "provider_outage", "login_expired"]

Status = Literal["backlog", "todo", "in_progress", "in_review", "done", "cancelled"]
Priority = Literal["urgent", "high", "medium", "low"]
ExecutionState = Literal[
    "idle",
    "queued",
    "running",
    "waiting_on_dependency",
    "waiting_on_user",
    "waiting_on_orchestrator",
    "needs_reload",
    "awaiting_review",
    "reviewing",
    "paused",
]
CommentKind = Literal["comment", "completion", "feedback", "question", "notice"]

RunKind = Literal["work", "reply", "review"]
Trigger = Literal[
    "assignment", "mention", "revision", "escalation", "workflow", "external", "roll_up", "smoke"
]
LeaseKind = Literal["execution", "review"]
LeaseOutcome = Literal[
    "submitted",
    "replied",
    "failed",
    "expired",
    "released",
    "outage",
    "asked",
    "reviewed",
    "superseded",
    "over_allowance",
    "stopped",
    "reloaded",
    "reassigned",
    "moved",
    "revoked",
]
Halt = Literal["failed", "expired", "stopped", "revoked", "over_allowance"]
Breaker = Literal["hourly", "unattended"]
WaitingOn = Literal["user", "orchestrator"]
Decision = Literal["accept", "return"]
SubmissionState = Literal["pending", "accepted", "returned", "withdrawn"]

OPEN: tuple[Status, ...] = ("backlog", "todo", "in_progress", "in_review")
CLOSED: tuple[Status, ...] = ("done", "cancelled")
# Being stopped, reloaded or reassigned is not the agent's doing.
FAILURES: tuple[LeaseOutcome, ...] = ("failed", "expired", "over_allowance")
STATUS_NAMES: dict[Status, str] = {
    "backlog": "Backlog",
    "todo": "To do",
    "in_progress": "In progress",
    "in_review": "In review",
    "done": "Done",
    "cancelled": "Cancelled",
}
