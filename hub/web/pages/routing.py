"""A task's requirements and route, and each board's Orchestration Queue."""

from typing import Any

from aiohttp import web

from hub.control_plane.access import editable_task, visible_project, visible_task
from hub.control_plane.actors import Actor
from hub.control_plane.routing import dispatch, history
from hub.control_plane.routing.gates import saved_requirements
from hub.control_plane.routing.requirements import save_requirements
from hub.control_plane.teams import get_team
from hub.protocol.profiles import Requirements
from hub.protocol.selection import OutcomeQuery, QueueQuery
from hub.store.transaction import Db, Tx
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()


@pages.get("/queue")
async def queue_page(visit: Visit) -> web.Response:
    query = visit.filters(QueueQuery)
    page = await visit.read_long(dispatch.list_queue, query)
    board, live = ("Board", "/"), "tasks"
    if query.project_id:
        project = await visit.read(visible_project, query.project_id)
        board, live = (project.name, f"/projects/{project.key}"), f"project:{project.id}"
    elif query.team_id:
        team = await visit.read(get_team, query.team_id)
        board = (team.name, f"/teams/{team.id}")
    return await visit.render(
        "routing/queue.html",
        page=page,
        board=board,
        section=board[1],
        topic=live,
        directory=await visit.read(load_directory),
    )


def _load(db: Db, actor: Actor, key: str, query: OutcomeQuery) -> dict[str, Any]:
    task = visible_task(db, actor, key)
    return {
        "task": task,
        "project": visible_project(db, actor, task.project_id),
        "selection": dispatch.preview(db, actor, task.id),
        "dispatchable": dispatch.why_not_dispatchable(db, task) is None,
        "outcomes": history.list_outcomes(db, actor, query),
        "directory": load_directory(db, actor),
    }


@pages.get("/tasks/{task}/route")
async def route_page(visit: Visit) -> web.Response:
    key = visit.params["task"]
    context = await visit.read_long(_load, key, visit.filters(OutcomeQuery, task_id=key, limit=20))
    section = f"/projects/{context['project'].key}"
    panels = await visit.panels("requirements", context["task"])
    return await visit.render(
        "routing/route.html", section=section, requirement_panels=panels, **context
    )


@pages.post("/tasks/{task}/dispatch")
async def dispatch_task(visit: Visit) -> web.Response:
    selection = await visit.write(dispatch.dispatch, visit.params["task"])
    chosen, waiting = selection.chosen, selection.waiting
    said = f"Offered to {chosen.agent_name} on {chosen.runtime_name}." if chosen else "Queued."
    return visit.back("/queue", f"{said} {waiting.reason}" if waiting else said)


@pages.post("/tasks/{task}/requirements")
async def save(visit: Visit) -> web.Response:
    def save_edits(tx: Tx, actor: Actor) -> None:
        task = editable_task(tx, actor, visit.params["task"])
        wanted = visit.over(saved_requirements(task) or Requirements())
        save_requirements(tx, actor, task.id, wanted)

    await visit.write(save_edits)
    return visit.back(f"/tasks/{visit.params['task']}/route", "Saved. These are now gates.")


@pages.post("/tasks/{task}/requirements/forget")
async def forget(visit: Visit) -> web.Response:
    await visit.write(save_requirements, visit.params["task"], None)
    return visit.back(f"/tasks/{visit.params['task']}/route", "They are inferred again.")
