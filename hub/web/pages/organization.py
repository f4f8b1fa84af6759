"""The organization's settings and its audit log."""

from contextlib import suppress
from datetime import date, datetime, time

from aiohttp import web

from hub.control_plane.accounts.organizations import change_settings, get_settings
from hub.control_plane.audit import list_audit
from hub.control_plane.overviews import visible_tasks
from hub.errors import Invalid
from hub.protocol.accounts import AuditEntry, AuditQuery, SettingsChange
from hub.protocol.base import Page
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit
from hub.web.wording import sentence_case

# What an entry's kind begins with.
AUDIT_SUBJECTS = (
    "agent", "approval", "blocker", "branch", "breaker", "chat", "chat_account", "comment",
    "connection", "export", "file", "import", "invitation", "jira_query", "mirror", "model",
    "orchestrator", "organization", "password", "person", "project", "proposal", "pull_request",
    "question", "review", "rule_set", "run", "runs", "runtime", "scope", "settings", "sign_in_link",
    "source", "subtasks", "task", "team", "token", "workflow",
)  # fmt: skip

pages = Pages()
pages.nav("Settings", "/settings", icon="settings", order=80, audience="admin")
pages.nav("Audit log", "/audit", icon="history", order=90, audience="admin")


@pages.get("/settings", audience="admin")
async def settings_page(visit: Visit) -> web.Response:
    settings = await visit.read(get_settings)
    panels = await visit.panels("settings", settings)
    return await visit.render("organization/settings.html", settings=settings, panels=panels)


@pages.get("/settings/governance", audience="admin")
async def governance_page(visit: Visit) -> web.Response:
    settings = await visit.read(get_settings)
    return await visit.render("organization/governance.html", settings=settings)


@pages.post("/settings", audience="admin")
async def save(visit: Visit) -> web.Response:
    await visit.write(change_settings, visit.changes(SettingsChange))
    return visit.back("/settings", "Saved.")


def audit_period(visit: Visit) -> dict[str, datetime]:
    """A day in a form means its end, but the first day of a period counts from its start."""
    with suppress(ValueError):
        day = date.fromisoformat(visit.query.get("since", ""))
        return {"since": datetime.combine(day, time(), visit.zone)}
    return {}


@pages.get("/audit", audience="admin")
async def audit_page(visit: Visit) -> web.Response:
    events, problem = Page[AuditEntry](items=[], next=None), None
    try:
        events = await visit.read_long(list_audit, visit.filters(AuditQuery, **audit_period(visit)))
    except Invalid as refusal:
        problem = refusal.detail
    tasks = await visit.read(visible_tasks, [each.task_id for each in events.items if each.task_id])
    return await visit.render(
        "organization/audit.html",
        events=events,
        problem=problem,
        subjects=[(f"{each}.", sentence_case(each)) for each in AUDIT_SUBJECTS],
        task_keys={task.id: task.key for task in tasks},
        directory=await visit.read(load_directory),
    )
