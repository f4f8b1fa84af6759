"""What a runtime and the hub say to each other."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from hub.protocol.base import Dollars, NoNul, Request, RequiredMarkdown, View
from hub.protocol.branches import BranchPlan
from hub.protocol.evidence import Evidence
from hub.protocol.fields import Tokens
from hub.protocol.words import RunKind, Trigger, WaitingOn

MAX_WAIT_SECONDS = 120
MAX_PROGRESS_CHARS = 500


class ClaimRequest(Request):
    wait_seconds: Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0
    executor: str | None = Field(default=None, description="With `workspace`, as in its hello.")
    workspace: str | None = None
    plan_branch: bool = Field(default=False, description="Have the claim carry its `branch`.")


class ClaimedLease(View):
    id: str
    expires_at: datetime
    seconds: int = Field(description="How long each heartbeat keeps the lease alive.")
    allowance_usd: float | None = Field(default=None, description="Spending more ends the run.")
    allowance_tokens: int | None = None


class ClaimedRun(View):
    id: str
    kind: RunKind
    trigger: Trigger
    attempt: int
    provider: str = Field(default="", description="From the agent's profile, as `model` is.")
    model: str = ""
    request: str = Field(description="The passage that asked for this run, if one did.")
    economize: bool = Field(default=False, description="The agent's budget is nearly spent.")
    may_take_on: bool = Field(default=False, description="This reply may be turned into work.")


class ClaimedTask(View):
    id: str
    key: str
    url: str
    project_id: str
    title: str
    description: str
    status: str
    priority: str
    labels: list[str]
    due_at: datetime | None
    agent_instructions: str
    review_instructions: str
    required_evidence: str


class ClaimedAgent(View):
    id: str
    name: str
    handle: str


class ThreadComment(View):
    id: str
    kind: str
    author_kind: str
    author_name: str
    body: str
    created_at: datetime


class ClaimedRules(View):
    """An orchestrator's rule set, or a manager's rights, as they bear on this run."""

    planning_instructions: str
    review_instructions: str
    may: list[str] = Field(description="The directing routes that this lease may call.")


class ClaimedArea(View):
    """A change to one of `paths` needs a change to one of `docs`."""

    name: str
    paths: list[str]
    docs: list[str]


class Claim(View):
    lease: ClaimedLease
    run: ClaimedRun
    task: ClaimedTask
    agent: ClaimedAgent
    comments: list[ThreadComment]
    comments_omitted: int = Field(default=0, description="Older comments that did not fit.")
    review_feedback: str | None = Field(description="Why the latest submission was returned.")
    rules: ClaimedRules | None = Field(default=None, description="Only for an orchestrator.")
    documentation_areas: list[ClaimedArea] = []
    required_lines: list[str] = Field(
        default=[], description="Labels that the review template adds to the completion comment."
    )
    branch: BranchPlan | None = Field(
        default=None, description="If asked for. Without it, ask the lease's `branch` route."
    )


class Spend(Request):
    """A run's total so far. Reporting the same total again books nothing more."""

    cost_usd: Annotated[Dollars, Field(le=100_000)] | None = None
    tokens: Tokens | None = None


class Heartbeat(View):
    expires_at: datetime


class Progress(Request):
    """Usual phases: reading, planning, editing, testing, documenting, waiting, submitting."""

    phase: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60), NoNul
    ]
    message: Annotated[str, StringConstraints(max_length=MAX_PROGRESS_CHARS), NoNul] | None = None


class LeaseComment(Request):
    body: RequiredMarkdown


class Submit(Spend):
    comment: RequiredMarkdown
    evidence: Evidence | None = None


class Ended(View):
    task_id: str
    status: str


class Submitted(Ended):
    submission_id: str | None = Field(description="Null for a run that only replied.")


class Fail(Spend):
    reason: RequiredMarkdown


class Ask(Spend):
    question: RequiredMarkdown
    to: WaitingOn = "user"


class RuntimeIdentity(View):
    id: str
    name: str
    capacity: int
    agent: ClaimedAgent


class Signal(View):
    """A frame on the runtime's socket. It only prompts: the HTTP routes hold the truth."""

    type: Literal["wake", "stop", "reload"]
    lease_id: str | None = None
    task_id: str | None = None
