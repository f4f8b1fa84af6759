"""An issue as one Markdown document. This runs in a worker process."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hub.connectors.atlassian.attachments import attachment_section
from hub.connectors.base import Attachment
from hub.connectors.convert.adf import adf_to_markdown
from hub.connectors.convert.markdown import heading, join_blocks, link
from hub.connectors.convert.result import ConversionError, Converted, finish
from hub.connectors.jira.replies import Comment, Issue
from hub.connectors.jira.values import is_rich_text, plain_value, utc_time
from hub.safety.escaping import escape, escape_inline

# In the order shown. Jira's other built-in fields are counters and copies of these.
SYSTEM_FIELDS = {
    "issuetype": "Type",
    "status": "Status",
    "resolution": "Resolution",
    "priority": "Priority",
    "assignee": "Assignee",
    "reporter": "Reporter",
    "labels": "Labels",
    "components": "Components",
    "versions": "Affects versions",
    "fixVersions": "Fix versions",
    "duedate": "Due date",
    "created": "Created",
    "resolutiondate": "Resolved",
    "timetracking": "Time tracking",
    "description": "Description",
    "environment": "Environment",
}
# Custom fields that hold Jira's own bookkeeping, which no screen shows as text.
_BOOKKEEPING = {"Rank", "Development", "[CHART] Time in Status", "Issue color", "Epic Color"}


@dataclass(frozen=True)
class IssueDocument:
    """Nothing in `comments` or `attachments` is restricted."""

    site_url: str
    issue: Issue
    open_relatives: frozenset[str]
    comments: list[Comment]
    attachments: list[Attachment]


def render_issue(document: IssueDocument) -> Converted:
    issue = document.issue
    warnings: list[str] = []
    facts, sections = [], []
    for name, value in _fields(issue):
        if is_rich_text(value) or (isinstance(value, str) and "\n" in value):
            if text := _text(value, name, 2, warnings):
                sections += [heading(2, escape_inline(name)), text]
        # A service desk's clock has no label but its field's name.
        elif (text := plain_value(value)) not in ("", name):
            facts.append(f"- {escape_inline(f'{name}: {text}')}")
    if related := "\n".join(_related(document)):
        sections += [heading(2, "Related issues"), related]
    sections += attachment_section(document.attachments)
    if document.comments:
        sections.append(heading(2, "Comments"))
    for comment in document.comments:
        author = comment.author.display_name if comment.author else "Anonymous"
        byline = ", ".join(filter(None, [author, utc_time(comment.created)]))
        sections.append(heading(3, escape_inline(byline)))
        sections.append(_text(comment.body, f"the comment by {byline}", 3, warnings))
    title = heading(1, escape_inline(f"{issue.key}: {issue.fields.summary}"))
    return finish(join_blocks([title, "\n".join(facts), *sections]), warnings)


def _fields(issue: Issue) -> Iterator[tuple[str, Any]]:
    values, names = issue.fields.model_extra or {}, issue.names or {}
    yield "Project", issue.fields.project.name or issue.fields.project.key
    for id, name in SYSTEM_FIELDS.items():
        yield name, values.get(id)
    # Jira sends fields in no fixed order, and the same content must give the same hash.
    for id in sorted(id for id in values if id.startswith("customfield_")):
        if names.get(id) not in _BOOKKEEPING:
            yield names.get(id, id), values[id]


def _text(value: Any, what: str, under_heading: int, warnings: list[str]) -> str:
    if not isinstance(value, dict):
        return escape(value or "")
    try:
        converted = adf_to_markdown(value, heading_offset=under_heading)
    except ConversionError as error:
        warnings.append(f"Left out {what}: {error.detail}")
        return ""
    warnings += [f"In {what}: {warning}" for warning in converted.warnings]
    return converted.markdown


def _related(document: IssueDocument) -> Iterator[str]:
    for relation, key, details in document.issue.shown_relatives(document.open_relatives):
        target = link(escape_inline(key), f"{document.site_url}/browse/{key}")
        yield f"- {escape_inline(relation)} {target}" + (details and f": {escape_inline(details)}")
