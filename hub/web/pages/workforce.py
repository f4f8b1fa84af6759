"""What all agents are doing and spending, and the controls that act on all of it at once."""

from typing import Any

from aiohttp import web

from hub.control_plane.access import is_project_admin
from hub.control_plane.accounts.organizations import change_settings
from hub.control_plane.actors import Actor
from hub.control_plane.runs import failures, oversight
from hub.control_plane.runs.presence import Presence
from hub.protocol.accounts import SettingsChange
from hub.protocol.oversight import LiveLeaseQuery, Retry, RunScope
from hub.protocol.wording import plural
from hub.store.tables.agents import Agent
from hub.store.tables.people import Project
from hub.store.transaction import Db
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

HERE = "/agents/workforce"

pages = Pages()


def _live(db: Db, actor: Actor, query: LiveLeaseQuery, presence: Presence) -> dict[str, Any]:
    project_id = oversight.scope_values(db, actor, query)["project_id"]
    return {
        "scope": query.model_dump(include=set(RunScope.model_fields), exclude_none=True),
        "leases": oversight.list_live_leases(db, actor, query, presence),
        "may_stop": is_project_admin(db, actor, project_id) if project_id else actor.is_admin,
        "directory": load_directory(db, actor),
    }


@pages.get(HERE)
async def workforce_page(visit: Visit) -> web.Response:
    query = visit.filters(LiveLeaseQuery)
    return await visit.render(
        "workforce/workforce.html",
        workforce=await visit.read(oversight.workforce),
        failures=(await visit.read_long(failures.list_failures, query)).items,
        **await visit.read(_live, query, visit.hub.presence),
    )


async def _panel(visit: Visit, query: LiveLeaseQuery) -> dict[str, Any] | None:
    context = await visit.read(_live, query, visit.hub.presence)
    return context if context["leases"].items else None


@pages.panel("agent", "workforce/panel.html", order=5)
async def agents_runs(visit: Visit, agent: Agent) -> dict[str, Any] | None:
    return await _panel(visit, LiveLeaseQuery(agent_id=agent.id))


@pages.panel("project", "workforce/panel.html", order=5)
async def projects_runs(visit: Visit, project: Project) -> dict[str, Any] | None:
    return await _panel(visit, LiveLeaseQuery(project_id=project.id))


@pages.post("/workforce/automation", audience="admin")
async def switch(visit: Visit) -> web.Response:
    settings = await visit.write(change_settings, visit.form(SettingsChange))
    return visit.back(HERE, f"Automation is {'on' if settings.automation_enabled else 'off'}.")


@pages.post("/workforce/stop")
async def stop_all(visit: Visit) -> web.Response:
    stopped = await visit.write(oversight.stop_all, visit.form(RunScope))
    return visit.back(HERE, f"Stopped {plural(len(stopped.task_keys), 'task')}.")


@pages.post("/workforce/retry")
async def retry(visit: Visit) -> web.Response:
    retry = visit.form(Retry, cause=visit.posted.get("cause", ""))
    started = await visit.write(failures.retry_failures, retry)
    return visit.back(HERE, f"Started {plural(len(started.task_keys), 'task')} again.")
