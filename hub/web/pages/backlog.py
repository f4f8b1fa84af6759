"""The Jira queries that a project follows, and what a review offers to send to Jira."""

from typing import Any

from aiohttp import web

from hub.connectors.backlog import rules
from hub.connectors.backlog.offers import get_offer
from hub.connectors.sources.guarding import guarded
from hub.connectors.sources.service import sources_of
from hub.control_plane.access import administered_project, is_project_admin
from hub.errors import HubError
from hub.protocol.backlog import FollowedQueryChange, FollowQuery
from hub.protocol.tasks import SubmissionView
from hub.store.tables.people import Project
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

# The longest that a slow Jira holds up the page of a linked task in review.
OFFER_SECONDS = 4


@pages.panel("project", "backlog/project.html", order=30)
async def project_panel(visit: Visit, project: Project) -> dict[str, Any] | None:
    followed = (await visit.read(rules.list_queries, project.id)).items
    may_manage = await visit.read(is_project_admin, project.id)
    if not (followed or may_manage):
        return None
    connections = await visit.read(rules.jira_connections, project.id)
    return {
        "project": project,
        "followed": followed,
        "may_manage": may_manage,
        "connections": [(each.id, each.name) for each in connections],
        "directory": await visit.read(load_directory),
    }


@pages.post("/projects/{project}/jira-queries")
async def follow(visit: Visit) -> web.Response:
    key = (await visit.read(administered_project, visit.params["project"])).key
    new = visit.form(FollowQuery)
    await visit.hub.store.write(
        await rules.prepare_query(sources_of(visit.hub), visit.actor, key, new)
    )
    return visit.done(f"/projects/{key}/settings", "Following. Its issues are on their way.")


@pages.post("/jira-queries/{query}")
async def change(visit: Visit) -> web.Response:
    await visit.write(rules.change_query, visit.params["query"], visit.changes(FollowedQueryChange))
    return visit.back("/projects", "Saved.")


@pages.post("/jira-queries/{query}/check")
async def check(visit: Visit) -> web.Response:
    await visit.write(rules.check_now, visit.params["query"])
    return visit.back("/projects", "hub looks at Jira in a moment.")


@pages.post("/jira-queries/{query}/remove")
async def unfollow(visit: Visit) -> web.Response:
    await visit.write(rules.unfollow, visit.params["query"])
    return visit.back("/projects", "No longer followed. Its tasks stay.")


@pages.panel("submission", "backlog/offer.html")
async def offer_panel(visit: Visit, submission: SubmissionView) -> dict[str, Any] | None:
    return await offer_context(visit, submission.task_id) if submission.state == "pending" else None


async def offer_context(visit: Visit, task_id: str) -> dict[str, Any] | None:
    try:
        offer = await guarded(get_offer(visit.hub, visit.actor, task_id), OFFER_SECONDS)
    except HubError as error:
        return {"in_decision": True, "offer": None, "problem": error.detail}
    if offer is None:
        return None
    closing = [each.id for each in offer.transitions if each.closes]
    resolutions = {name: name for each in offer.transitions for name in each.resolutions}
    return {
        "in_decision": True,
        "offer": offer,
        "transitions": [(each.id, f"{each.name}, to {each.to}") for each in offer.transitions],
        # Among several, such as Done and Won't do, only a person knows the right one.
        "suggested": closing[0] if len(closing) == 1 else "",
        "resolutions": list(resolutions.items()),
    }
