"""An agent's profile, its runtimes' claims, its record, and the org chart."""

from typing import Any

from aiohttp import web

from hub.control_plane import registry
from hub.control_plane.access import require_admin
from hub.control_plane.actors import Actor
from hub.control_plane.projects import visible_projects
from hub.control_plane.routing import history, profiles, runtime_claims
from hub.control_plane.routing.gates import profile_of
from hub.control_plane.routing.ranking import TrackRecord
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.profiles import ChartEntry, ClaimDecision, Manager, ProfileView
from hub.protocol.selection import OutcomeQuery
from hub.store.tables.agents import Agent
from hub.store.transaction import Db, Tx
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

LATEST_OUTCOMES = 8
DECIDED = {
    "apply_profile": "Applied.",
    "apply_tags": "Applied the tags.",
    "approve": "Approved. Routing is as it was.",
    "reject": "Rejected.",
}


def _about(db: Db, actor: Actor, agent: Agent) -> dict[str, Any]:
    everything = PageQuery(limit=MAX_PAGE_SIZE)
    latest = OutcomeQuery(agent_id=agent.id, limit=LATEST_OUTCOMES)
    return {
        "agent": agent,
        "view": profiles.get_profile(db, actor, agent.id),
        "claims": runtime_claims.pending_claims(db, actor, agent.id, everything).items
        if actor.is_admin
        else [],
        "record": history.track_records(db, [agent.id]).get(agent.id, TrackRecord()),
        "outcomes": history.list_outcomes(db, actor, latest),
        "directory": load_directory(db, actor),
        "projects": {each.id: each.name for each in visible_projects(db, actor)},
    }


@pages.panel("agent", "routing/agent_panel.html", order=10)
async def agent_panel(visit: Visit, agent: Agent) -> dict[str, Any]:
    return await visit.read(_about, agent)


@pages.get("/agents/{agent}/profile")
async def profile_page(visit: Visit) -> web.Response:
    agent = await visit.read(registry.visible, Agent, visit.params["agent"])
    require_admin(visit.actor)
    return await visit.render("routing/profile.html", agent=agent, profile=profile_of(agent))


@pages.post("/agents/{agent}/profile")
async def save_profile(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor) -> ProfileView:
        agent = registry.administered(tx, actor, Agent, visit.params["agent"])
        return profiles.save_profile(tx, actor, agent.id, visit.over(profile_of(agent)))

    view = await visit.write(save)
    return visit.done(f"/agents/{view.agent_id}", "Saved the profile.")


@pages.post("/agents/{agent}/profile/remove")
async def remove_profile(visit: Visit) -> web.Response:
    view = await visit.write(profiles.save_profile, visit.params["agent"], None)
    return visit.done(f"/agents/{view.agent_id}", "Removed the profile.")


@pages.post("/agents/{agent}/manager")
async def set_manager(visit: Visit) -> web.Response:
    manager_id = visit.form(Manager).manager_id
    agent = await visit.write(profiles.set_manager, visit.params["agent"], manager_id)
    return visit.done(f"/agents/{agent.id}", "Saved.")


@pages.get("/agents/{agent}/outcomes")
async def outcomes_page(visit: Visit) -> web.Response:
    agent = await visit.read(registry.visible, Agent, visit.params["agent"])
    query = visit.filters(OutcomeQuery, agent_id=agent.id)
    return await visit.render(
        "routing/outcomes.html",
        agent=agent,
        outcomes=await visit.read(history.list_outcomes, query),
        directory=await visit.read(load_directory),
    )


@pages.post("/runtime-claims/{claim}/decision")
async def decide_claim(visit: Visit) -> web.Response:
    decision = visit.form(ClaimDecision).decision
    claim = await visit.write(runtime_claims.decide_claim, visit.params["claim"], decision)
    return visit.done(f"/agents/{claim.agent_id}", DECIDED[decision])


@pages.get("/org-chart")
async def org_chart_page(visit: Visit) -> web.Response:
    reports: dict[str | None, list[ChartEntry]] = {}
    for entry in (await visit.read(profiles.org_chart)).items:
        reports.setdefault(entry.manager_id, []).append(entry)
    return await visit.render("routing/org_chart.html", reports=reports, section="/agents")
