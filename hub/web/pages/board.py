"""Tasks by status, as columns or as a list. Everything that narrows them is in the address."""

from typing import Any

from aiohttp import web

from hub.control_plane.access import visible_project
from hub.control_plane.actors import Actor
from hub.control_plane.overviews import MOST_COUNTED, labels_in_use
from hub.control_plane.tasks.bulk import change_tasks
from hub.control_plane.tasks.editing import change_task
from hub.control_plane.tasks.typed_filters import statuses_left, with_typed_filters
from hub.control_plane.teams import get_team
from hub.errors import Invalid
from hub.protocol.board import BulkChange
from hub.protocol.tasks import TaskChange, TaskQuery
from hub.protocol.wording import plural
from hub.protocol.words import STATUS_NAMES
from hub.store.transaction import Db
from hub.web.cards import load_columns, load_results
from hub.web.directory import load_directory
from hub.web.render.marks import marker
from hub.web.routing import Pages
from hub.web.visit import Visit, local_address

pages = Pages()
pages.nav("Board", "/", icon="board", group="work", order=10, key="g b")
pages.nav("My tasks", "/mine", icon="user", group="work", order=20, key="g m")

CARDS_AT_A_TIME = 25
FILTERS = (
    "q",
    "filters",
    "status",
    "priority",
    "agent_id",
    "accountable_id",
    "label",
    "project_id",
    "parent_id",
)


def _load(db: Db, actor: Actor, visit: Visit, fixed: dict[str, Any]) -> dict[str, Any]:
    def as_long_as_asked(query: TaskQuery, column: str, **changes: Any) -> TaskQuery:
        limit = min(max(visit.number(column), CARDS_AT_A_TIME), MOST_COUNTED)
        return query.model_copy(update={"limit": limit, **changes})

    asked, presence = visit.filters(TaskQuery, **fixed), visit.hub.presence
    if asked.project_id and "project_id" not in fixed:  # The address may give its key.
        asked.project_id = visible_project(db, actor, asked.project_id).id
    shown: dict[str, Any] = {"columns": [], "words": None, "problem": None, "query": asked}
    try:
        query = with_typed_filters(db, actor, asked)
        statuses = statuses_left(db, actor, query)
    except Invalid as half_typed:
        return shown | {"problem": half_typed.detail}
    shown["query"] = query
    if visit.request.headers.get("Hub-Menu") == "filter-label":
        shown["all_labels"] = labels_in_use(db, actor, query)
    if query.q:
        results = load_results(db, actor, as_long_as_asked(query, "results"), presence)
        return shown | {"columns": results, "words": query.q, "mark": marker(query.q)}
    queries = {status: as_long_as_asked(query, status, status=status) for status in statuses}
    return shown | {"columns": load_columns(db, actor, queries, visit.number("skip"), presence)}


async def _show(visit: Visit, title: str, fixed: dict[str, Any], **context: Any) -> web.Response:
    return await visit.render(
        "board/board.html",
        title=title,
        fixed=fixed,
        filters={name: value for name in FILTERS if (value := visit.query.get(name))},
        as_list=visit.query.get("view") == "list",
        directory=await visit.read(load_directory),
        **await visit.read_long(_load, visit, fixed),
        **{"project": None, "team": None, **context},
    )


@pages.get("/")
async def whole_board(visit: Visit) -> web.Response:
    return await _show(visit, "Board", {})


@pages.get("/mine")
async def my_board(visit: Visit) -> web.Response:
    return await _show(visit, "My tasks", {"accountable_id": visit.actor.id})


@pages.get("/projects/{project:(?!new$)[^/]+}")
async def project_board(visit: Visit) -> web.Response:
    project = await visit.read(visible_project, visit.params["project"])
    fixed = {"project_id": project.id}
    return await _show(
        visit, project.name, fixed, project=project, section=f"/projects/{project.key}"
    )


@pages.get("/teams/{team}")
async def team_board(visit: Visit) -> web.Response:
    team = await visit.read(get_team, visit.params["team"])
    return await _show(visit, team.name, {"team_id": team.id}, team=team)


@pages.post("/board/move")
async def move_card(visit: Visit) -> web.Response:
    task = await visit.write(change_task, visit.posted.get("task_id", ""), visit.form(TaskChange))
    return visit.back("/", f"{task.key} is now {STATUS_NAMES[task.status]}.")


@pages.post("/board/bulk")
async def change_selected(visit: Visit) -> web.Response:
    selected = visit.posted.get("selected", "").split() or visit.posted.getall("task_id", [])
    result = await visit.write(change_tasks, visit.form(BulkChange, task_ids=selected))
    if result.refused:
        return visit.show_once(local_address(visit.posted.get("_page", "")) or "/", result)
    which = plural(len(result.changed), "task") if result.changed[1:] else result.changed[0]
    return visit.back("/", f"{'Deleted' if 'delete' in visit.posted else 'Changed'} {which}.")
