"""What agents would change in Jira, and a person's decision on it."""

from typing import Any

from aiohttp import web

from hub.connectors.proposals import commands, queries
from hub.connectors.proposals.signature import signature
from hub.control_plane.connections import get_connection
from hub.control_plane.diffs import FileDiff
from hub.protocol.proposals import FieldChange, ProposalDecision, ProposalQuery, ProposalRevision
from hub.store.tables.tasks import Task
from hub.web import forms
from hub.web.render.diff import text_diff
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav(
    "Proposals", "/proposals", icon="diff", group="work", order=35, count=queries.count_pending
)

ON_A_TASK_PAGE = 20
FIELD_PREFIX = "field."


def _text_diff(change: FieldChange) -> FileDiff:
    return text_diff(change.name, change.before.splitlines(), change.after.splitlines())


HELPERS = {"text_diff": _text_diff, "signature": signature}


@pages.get("/proposals")
async def proposals_page(visit: Visit) -> web.Response:
    page = await visit.read(queries.list_proposals, visit.filters(ProposalQuery))
    return await visit.render("proposals/list.html", page=page, connection=None)


@pages.get("/connections/{connection}/proposals", audience="admin")
async def audit_page(visit: Visit) -> web.Response:
    connection = await visit.read(get_connection, visit.params["connection"])
    query = visit.filters(ProposalQuery, connection_id=connection.id)
    page = await visit.read(queries.list_proposals, query)
    return await visit.render("proposals/list.html", page=page, connection=connection)


@pages.get("/proposals/{proposal}")
async def proposal_page(visit: Visit) -> web.Response:
    proposal = await visit.read(queries.get_proposal, visit.params["proposal"])
    steps = await visit.read(queries.list_steps, proposal.id)
    return await visit.render(
        "proposals/proposal.html", proposal=proposal, steps=steps.items, helpers=HELPERS
    )


@pages.get("/proposals/{proposal}/edit")
async def edit_page(visit: Visit) -> web.Response:
    proposal = await visit.read(queries.get_proposal, visit.params["proposal"])
    if not (proposal.revisable and visit.actor.may_write):
        return visit.done(f"/proposals/{proposal.id}")
    return await visit.render("proposals/edit.html", proposal=proposal, prefix=FIELD_PREFIX)


@pages.post("/proposals/{proposal}/edit")
async def revise(visit: Visit) -> web.Response:
    from hub.connectors.proposals.drafting import prepare_revision

    posted = dict(visit.posted.items())
    fields = {
        name.removeprefix(FIELD_PREFIX): value
        for name, value in posted.items()
        if name.startswith(FIELD_PREFIX)
    }
    parts = {name: posted[name] for name in ("body", "transition", "version") if name in posted}
    revision = forms.validate(ProposalRevision, parts | {"fields": fields})
    save = await prepare_revision(visit.hub, visit.actor, visit.params["proposal"], revision)
    proposal = await visit.hub.store.write(save)
    return visit.done(f"/proposals/{proposal.id}", "Saved. Nothing goes to Jira until you approve.")


@pages.post("/proposals/{proposal}/decision")
async def decide(visit: Visit) -> web.Response:
    decision = visit.form(ProposalDecision)
    proposal = await visit.write(commands.decide_proposal, visit.params["proposal"], decision)
    outcome = "Approved." if decision.decision == "approve" else "Rejected."
    return visit.back(f"/proposals/{proposal.id}", outcome)


@pages.panel("task", "proposals/panel.html", order=20)
async def task_panel(visit: Visit, task: Task) -> dict[str, Any] | None:
    query = ProposalQuery(task_id=task.id, limit=ON_A_TASK_PAGE)
    page = await visit.read(queries.list_proposals, query)
    return {"page": page, "task": task, "helpers": HELPERS} if page.items else None
