"""The words and colours that pages use for the control plane's codes."""

import re
from typing import Any, NamedTuple, get_args

from hub.protocol.words import CLOSED, STATUS_NAMES, Priority

GIST_CHARS = 150
_SPELLINGS = {
    word.lower(): word for word in ("API", "ID", "OAuth", "STARTTLS", "TLS", "URL", "USD")
}


class Look(NamedTuple):
    text: str
    tone: str
    icon: str


EXECUTION_STATES = {
    "idle": Look("Idle", "", "pause"),
    "queued": Look("Queued", "", "clock"),
    "running": Look("Running", "accent", "bot"),
    "waiting_on_dependency": Look("Blocked", "warn", "blocked"),
    "waiting_on_user": Look("Needs a person", "warn", "user"),
    "waiting_on_orchestrator": Look("Needs the orchestrator", "warn", "workflow"),
    "needs_reload": Look("Needs reload", "warn", "reload"),
    "awaiting_review": Look("Awaiting review", "good", "review"),
    "reviewing": Look("Being reviewed", "accent", "eye"),
    "paused": Look("Paused", "warn", "pause"),
}
# Why an idle task's agent is no longer on it.
HALTS = {
    "failed": Look("Failed", "bad", "failure"),
    "expired": Look("Runtime went silent", "bad", "failure"),
    "over_allowance": Look("Over its allowance", "bad", "failure"),
    "stopped": Look("Stopped", "", "stop"),
    "revoked": Look("Agent revoked", "warn", "blocked"),
}
# Reasons that a card names instead of "Queued", because the wait won't end by itself.
WAITS = {
    "no_runtime": "No runtime",
    "runtime_offline": "Runtime offline",
    "pinned_runtime_revoked": "Runtime revoked",
}
# Phases that a runtime reports by a shorter name. Any other is shown as it was sent.
_PHASES = {"reading": "Reading context", "checking git and ci": "Checking Git and CI"}
SUBMISSION_STATES = {
    "pending": Look("Awaiting review", "accent", "review"),
    "accepted": Look("Accepted", "good", "check"),
    "returned": Look("Returned", "warn", "undo"),
    "withdrawn": Look("Withdrawn", "", "x"),
}
APPROVALS = {
    "pending": Look("Awaiting approval", "warn", "clock"),
    "approved": Look("Approved", "good", "shield"),
    "revoked": Look("Revoked", "bad", "blocked"),
}
ROLES = {
    "viewer": "Reads tasks, and changes nothing.",
    "member": "Writes tasks, assigns agents and reviews their work.",
    "admin": "Also approves agents, and manages projects, connections and people.",
    "owner": "Also manages other owners.",
}
FIELD_NAMES = {
    "accountable_id": "Accountable person",
    "agent_id": "Agent",
    "orchestrator_id": "Orchestrator",
    "runtime_id": "Pinned runtime",
    "parent_id": "Parent task",
    "blocked_by": "Blockers",
    "due_at": "Due date",
    "agent_instructions": "Instructions for the agent",
    "review_instructions": "Instructions for the reviewer",
    "required_evidence": "Evidence required",
}
WORDING = {
    "FIELD_NAMES": FIELD_NAMES,
    "CLOSED": CLOSED,
    "STATUSES": STATUS_NAMES,
    "PRIORITIES": {priority: priority.capitalize() for priority in get_args(Priority)},
    "EXECUTION_STATES": EXECUTION_STATES,
    "HALTS": HALTS,
    "WAITS": WAITS,
    "SUBMISSION_STATES": SUBMISSION_STATES,
    "APPROVALS": APPROVALS,
    "ROLES": ROLES,
}


def sentence_case(code: str) -> str:
    words = " ".join(_SPELLINGS.get(word, word) for word in re.split("[_.]", code))
    return words[:1].upper() + words[1:]


def phase_name(phase: str) -> str:
    words = phase.replace("_", " ")
    return _PHASES.get(words.lower(), words[:1].upper() + words[1:])


def plainly(value: object) -> str:
    """A JSON value, without its punctuation."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(map(plainly, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {plainly(each)}" for name, each in value.items())
    return "none" if value is None else str(value)


def _with_names(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_with_names(each, names) for each in value]
    if isinstance(value, dict):
        return {
            re.sub("_id(s?)$", r"\1", key).replace("_", " "): _with_names(each, names)
            for key, each in value.items()
        }
    return names.get(value, value) if isinstance(value, str) else value


def gist(data: dict[str, Any], names: dict[str, str]) -> str:
    """An event's data on one line. An id gives way to its name, and is left out if it has none."""
    shown = {
        key: value
        for key, value in data.items()
        if value is not None and (not key.endswith("_id") or str(value) in names)
        if key != "name" or value not in names.values()
    }
    said = [f"{k}: {plainly(each)[:GIST_CHARS]}" for k, each in _with_names(shown, names).items()]
    return " · ".join(said) or "Details"
