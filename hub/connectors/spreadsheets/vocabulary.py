"""What headings, statuses and priorities are called in Jira, in other trackers and by hand."""

import re
from typing import TypeVar

from hub.protocol.transfer import ImportField
from hub.protocol.words import Priority, Status

Word = TypeVar("Word")

CONTINUED = " (continued)"
"""Ends the heading of a column that holds what did not fit in an Excel cell."""
IN_UTC = " (UTC)"


def plain(text: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", text[:500].casefold()) or text[:500].strip()


def _names(text: str) -> list[str]:
    return [plain(name) for name in text.split(",")]


def _by_name(words: dict[Word, str]) -> dict[str, Word]:
    return {name: word for word, names in words.items() for name in _names(names)}


# Where a file has several of a field's headings, the earliest here wins.
HEADINGS: dict[ImportField, list[str]] = {
    "title": _names("title, summary, task name, task title, card name, subject, task, name"),
    "description": _names("description, card description, details, body, notes"),
    "status": _names("status, state, list name, section/column, progress"),
    "priority": _names("priority"),
    "labels": _names("labels, label, tags, tag"),
    "due": _names("due, due date, due at, due on, due by, deadline, due (utc)"),
    "accountable": _names(
        "accountable email, assignee email, accountable, assignee, assigned to, owner"
    ),
    "key": _names("issue key, key, task id, card id, id"),
    "parent": _names("parent key, parent, parent id, parent issue, custom field (epic link)"),
    "blocked_by": _names("blocked by, inward issue link (blocks), depends on"),
    "comments": _names("comment, comments"),
    "agent_instructions": _names("agent instructions"),
    "review_instructions": _names("review instructions"),
    "required_evidence": _names("required evidence"),
}
HUB_ID, JIRA_ID, CATEGORY, RESOLUTION = _names("hub id, issue id, status category, resolution")
OTHER_DATES = _names("created, updated, resolved, created at, start date")

STATUSES: dict[str, Status] = _by_name(
    {
        "backlog": "backlog, icebox, triage, later",
        "todo": "to do, open, new, reopened, not started, ready, selected for development",
        "in_progress": "in progress, doing, started, active, in development, wip",
        "in_review": "in review, review, code review, under review",
        "done": "done, closed, resolved, complete, completed, finished",
        "cancelled": "cancelled, canceled, won't do, won't fix, duplicate, rejected, declined",
    }
)
# A followed Jira query reads these too. Where Jira has Major, it is the default.
PRIORITIES: dict[str, Priority] = _by_name(
    {
        "urgent": "urgent, highest, blocker, critical",
        "high": "high, important",
        "medium": "medium, major, normal, none, no priority",
        "low": "low, lowest, minor, trivial",
    }
)
