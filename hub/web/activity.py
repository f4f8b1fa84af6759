"""Events in words, for a task's history."""

from dataclasses import dataclass
from typing import Any

from hub.control_plane.overviews import Timeline
from hub.control_plane.tasks.editing import INSTRUCTION_FIELDS
from hub.protocol.words import STATUS_NAMES
from hub.store.tables.system import Event
from hub.store.tables.tasks import Comment
from hub.web.directory import Directory
from hub.web.wording import FIELD_NAMES, sentence_case

# The comment, or the event beside it, already says as much.
_UNSPOKEN = {"comment.added", "comment.edited", "run.replied", "task.submitted", "task.returned"}
_UNSPOKEN |= {"agent.mentioned", "question.asked", "proposal.sent", "proposal.delayed"}
_UNSPOKEN |= {"blocker.cleared", "subtasks.closed", "subtasks.reopened"}
_UNSPOKEN |= {"branch.conflicted", "pull_request.checked"}
_VERBS = {"proposal.conflicted": "found a conflict with", "proposal.failed": "could not apply"}
RUN_ENDINGS = {
    "failed": "reported that the run failed",
    "expired": "ended the run, because its runtime went silent",
    "asked": "paused to wait for an answer",
    "superseded": "ended the orchestrator's review",
    "over_allowance": "stopped the run, because it passed its allowance",
    "released": "handed the run back",
    "outage": "handed the run back, because it could not reach its model",
    "stopped": "stopped the run",
    "reloaded": "reloaded the run",
    "reassigned": "ended the run by reassigning the task",
    "moved": "ended the run by moving the task",
    "revoked": "ended the run by revoking its agent or runtime",
}
_PLAIN = {
    "task.created": ("plus", "created the task"),
    "task.archived": ("history", "archived the task"),
    "task.restored": ("undo", "restored the task from the archive"),
    "task.deleted": ("trash", "deleted the task"),
    "task.undeleted": ("undo", "restored the task from the trash"),
    "task.accepted": ("success", "accepted the work"),
    "breaker.tripped": ("pause", "paused automation, because the task was started too often"),
    "run.taken_on": ("play", "turned its reply into work"),
    "question.answered": ("play", "resumed the work with an answer"),
    "comment.deleted": ("trash", "deleted a comment"),
}
_NAMED_FIELDS = ("accountable_id", "agent_id", "orchestrator_id", "runtime_id")


@dataclass(frozen=True)
class Entry:
    event: Event
    comment: Comment | None = None
    icon: str = ""
    words: str = ""

    @property
    def replaced(self) -> list[tuple[str, str]]:
        """Texts as they were before this edit, since a script may overwrite one unawares."""
        changes = self.event.data["changes"] if self.event.kind == "task.updated" else {}
        return [
            (_noun(name), change["from"])
            for name, change in changes.items()
            if name in INSTRUCTION_FIELDS - {"title"} and change["from"]
        ]


def _noun(field: str) -> str:
    return FIELD_NAMES.get(field, sentence_case(field)).lower()


def _change(field: str, value: Any, directory: Directory) -> str:
    noun = _noun(field)
    if field == "automatic":
        return "set the agent to Automatic" if value else "turned Automatic off"
    if value in (None, "", []):
        return f"removed the {noun}"
    if field in _NAMED_FIELDS:
        return f"set the {noun} to {directory.name(value)}"
    if field in ("priority", "labels", "title"):
        return f"set the {noun} to {', '.join(value) if field == 'labels' else value}"
    return f"changed the {noun}"


def _describe(event: Event, directory: Directory) -> tuple[str, str]:
    data = event.data
    match event.kind:
        case "task.moved":
            return f"status-{data['status']}", f"moved it to {STATUS_NAMES[data['status']]}"
        case "task.updated":
            if data["changes"].get("automatic", {}).get("to"):
                data = {"changes": {k: v for k, v in data["changes"].items() if k != "agent_id"}}
            changes = data["changes"].items()
            return "edit", "; ".join(_change(name, each["to"], directory) for name, each in changes)
        case "run.queued" if data.get("trigger") == "roll_up":
            return "branch", "queued a run to combine and check the subtasks' branches"
        case "branch.merged":
            if event.actor_kind == "person":
                return "branch", "marked the branch as merged"
            return "branch", f"saw the branch merged into {data['base'] or 'its base'}"
        case "run.queued":
            run = "a run" if data["kind"] == "work" else f"a {data['kind']}"
            agent = directory.name(data["agent_id"]) if data["agent_id"] else "the best agent"
            return "clock", f"queued {run} for {agent}"
        case "run.routed":
            agent = directory.name(data["agent_id"])
            return "workflow", f"chose {agent} on {data['runtime']}, scoring {data['score']:.0f}"
        case "run.claimed":
            attempt = f", attempt {data['attempt']}" if data["attempt"] > 1 else ""
            first = data.get("kind") == "work" and data["attempt"] == 1
            started = "acknowledged, and started" if first else "started"
            return "play", f"{started} on {data['runtime']}{attempt}"
        case "task.escalated":
            return "alert", f"escalated the review. {data['reason']}"
        case "agent.asked":
            return "comment", f"asked {data['name']} to reply"
        case "run.ended":
            return "stop", RUN_ENDINGS.get(data["outcome"], "ended the run")
    if event.kind in _PLAIN:
        return _PLAIN[event.kind]
    # Other rooms' events are named noun.verb, as in "source.attached".
    noun, _, verb = event.kind.replace("_", " ").rpartition(".")
    verb = _VERBS.get(event.kind, verb)
    subject = data.get("title") or data.get("name")
    return "info", f"{verb} the {noun} {subject}" if subject else f"{verb} a {noun}"


def describe_timeline(timeline: Timeline, directory: Directory) -> list[Entry]:
    return [
        Entry(event, comment) if comment else Entry(event, None, *_describe(event, directory))
        for event, comment in timeline.entries
        if comment or event.kind not in _UNSPOKEN
    ]
