"""The dashboard, the charts that its Agent Activity opens into, and the set-up checklist."""

from typing import Any

from aiohttp import web

from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.orchestration import checklist
from hub.orchestration.activity.summary import get_activity
from hub.orchestration.activity.timeline import get_timeline
from hub.protocol.activity import ActivityQuery
from hub.protocol.orchestrators import PersonalOrchestrator
from hub.protocol.wording import plural
from hub.store.transaction import Db
from hub.web import charts
from hub.web.activity import RUN_ENDINGS
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav("Dashboard", "/dashboard", icon="chart", group="work", order=5, key="g d")
pages.nav("Set-up", "/setup", icon="check", order=79, audience="admin")


def _load(db: Db, actor: Actor, hub: Hub, query: ActivityQuery) -> dict[str, Any]:
    return {
        "activity": get_activity(db, actor, hub, query),
        "directory": load_directory(db, actor),
    }


def _query(visit: Visit) -> ActivityQuery:
    # The browser's zone is already known to be one, and checking a name reads the zone database.
    return visit.filters(ActivityQuery).model_copy(update={"time_zone": str(visit.zone)})


@pages.get("/dashboard")
async def dashboard(visit: Visit) -> web.Response:
    context = await visit.read_long(_load, visit.hub, _query(visit))
    setup = await visit.read(checklist.get_checklist) if visit.actor.is_admin else None
    return await visit.render("dashboard/dashboard.html", setup=setup, charts=charts, **context)


@pages.get("/dashboard/activity")
async def activity_page(visit: Visit) -> web.Response:
    query = _query(visit)
    return await visit.render(
        "dashboard/activity.html",
        charts=charts,
        timeline=await visit.read_long(get_timeline, visit.hub, query),
        run_endings=RUN_ENDINGS,
        **await visit.read_long(_load, visit.hub, query),
    )


@pages.get("/setup", audience="admin")
async def setup_page(visit: Visit) -> web.Response:
    return await visit.render(
        "dashboard/setup.html",
        setup=await visit.read(checklist.get_checklist),
        orchestrators=(await visit.read(load_directory)).agent_options("orchestrator"),
    )


@pages.post("/setup/orchestrator", audience="admin")
async def give_orchestrator(visit: Visit) -> web.Response:
    given = await visit.write(checklist.give_orchestrator, visit.form(PersonalOrchestrator))
    return visit.done("/setup", f"Saved for {plural(given, 'member')}.")
