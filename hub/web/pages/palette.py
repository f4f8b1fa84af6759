"""What the command palette finds on the server. It reads its commands from the page itself."""

from aiohttp import web

from hub.control_plane.actors import Actor
from hub.control_plane.projects import visible_projects
from hub.control_plane.registry import visible_agents
from hub.control_plane.tasks.search import find_hits
from hub.control_plane.tasks.typed_filters import with_typed_filters
from hub.control_plane.teams import all_teams
from hub.errors import Invalid
from hub.protocol.tasks import TaskQuery
from hub.store.transaction import Db
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

MOST_TASKS, MOST_PLACES = 8, 5

# The pages that the sidebar does not list, by who may open them.
FOR_ANYONE = {
    "Orchestration Queue": "/queue",
    "Runtimes": "/runtimes",
    "Workforce": "/agents/workforce",
    "Org chart": "/org-chart",
    "Agent Activity charts": "/dashboard/activity",
    "Import and export": "/transfer",
    "Trash of tasks": "/archive/trash",
    "Trash of files": "/files/trash",
    "Agent access to files": "/files/access",
}
FOR_MEMBERS = {
    "New project": "/projects/new",
    "New agent": "/agents/new",
    "New internal agent": "/internal-agents/new",
}
FOR_ADMINS = {
    "Invite someone": "/people",
    "New workflow": "/automations/new",
    "Governance": "/settings/governance",
    "Model calls": "/model-calls",
    "Slack app": "/chat/slack-app",
}


def _found(text: str, address: str, icon: str, note: str) -> dict[str, str]:
    return {"text": text, "address": address, "icon": icon, "note": note}


def _places(db: Db, actor: Actor, typed: str) -> list[dict[str, str]]:
    unlisted = FOR_ANYONE | (FOR_MEMBERS if actor.may_write else {})
    unlisted |= FOR_ADMINS if actor.is_admin else {}
    places = [
        *(_found(p.name, f"/projects/{p.key}", "hash", p.key) for p in visible_projects(db, actor)),
        *(_found(t.name, f"/teams/{t.id}", "users", "Team") for t in all_teams(db, actor)),
        *(_found(a.name, f"/agents/{a.id}", "bot", "Agent") for a in visible_agents(db, actor)),
        *(_found(text, address, "right", "Page") for text, address in unlisted.items()),
    ]
    words = typed.casefold().split()
    return [
        place
        for place in places
        if all(f" {word}" in f" {place['text']} {place['note']}".casefold() for word in words)
    ][:MOST_PLACES]


def _tasks(db: Db, actor: Actor, query: TaskQuery) -> list[dict[str, str]]:
    try:
        query = with_typed_filters(db, actor, query)
    except Invalid:  # The palette's last line leads to the page that explains it.
        return []
    return [
        _found(task.title, f"/tasks/{task.key}", f"status-{task.status}", task.key)
        for task in (hit.task for hit in find_hits(db, actor, query)[0])
    ]


def _look(db: Db, actor: Actor, query: TaskQuery) -> list[dict[str, str]]:
    return _places(db, actor, query.q) + _tasks(db, actor, query) if query.q else []


@pages.get("/palette", repeatable=False)
async def look_up(visit: Visit) -> web.Response:
    query = visit.filters(TaskQuery, limit=MOST_TASKS)
    return web.json_response({"found": await visit.read_long(_look, query)})
