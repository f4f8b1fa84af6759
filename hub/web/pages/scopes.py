"""A source connection's scopes, with whom they expose it to, and its diagnostics."""

from typing import Any

from aiohttp import web

from hub.connectors.sources import diagnostics, scopes
from hub.connectors.sources.policy import SCOPES_OF_CONNECTION
from hub.connectors.sources.service import sources_of
from hub.control_plane.actors import Actor
from hub.control_plane.projects import visible_projects
from hub.errors import Conflict, HubError
from hub.protocol.sources import AllowUnverified, ChangeScope, EnableScope, ScopeView
from hub.store.tables.sources import EnabledScope
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx
from hub.web.edits import merged
from hub.web.pages.knowledge import preview_choices
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()


async def _about(visit: Visit, connection_id: str) -> dict[str, Any]:
    sources = sources_of(visit.hub)

    def load(db: Db) -> dict[str, Any]:
        connection = sources.connection(db, visit.actor, connection_id)
        return {
            "connection": connection,
            "kind": sources.kinds[connection.kind],
            "here": f"/connections/{connection.id}",
            "project_names": {each.id: each.name for each in visible_projects(db, visit.actor)},
            "scopes": db.all(SCOPES_OF_CONNECTION, connection_id=connection.id),
            "health": diagnostics.health_of(db, connection.id),
        }

    return await visit.hub.store.read(load)


@pages.panel("connection", "sources/connection_panel.html", order=10)
async def scopes_panel(visit: Visit, connection: Connection) -> dict[str, Any] | None:
    if connection.kind not in sources_of(visit.hub).kinds:
        return None
    return await _about(visit, connection.id)


@pages.get("/connections/{connection}/scopes/new", audience="admin")
async def new_scope_page(visit: Visit) -> web.Response:
    context = await _about(visit, visit.params["connection"])
    wanted = exposure = problem = None
    if visit.query.get("ref"):
        try:
            wanted = visit.filters(EnableScope)
            exposure = await scopes.preview_exposure(
                sources_of(visit.hub), visit.actor, context["connection"].id, wanted
            )
        except HubError as error:
            problem = error.detail
    return await visit.render(
        "sources/scope.html",
        scope=None,
        wanted=wanted,
        exposure=exposure,
        problem=problem,
        **context,
    )


@pages.post("/connections/{connection}/scopes", audience="admin")
async def enable(visit: Visit) -> web.Response:
    context = await _about(visit, visit.params["connection"])
    save = await scopes.prepare_scope(
        sources_of(visit.hub), visit.actor, context["connection"].id, visit.form(EnableScope)
    )
    scope = await visit.hub.store.write(save)
    return visit.done(context["here"], f"{scope.name} is enabled.")


def _choices(scope: EnabledScope) -> ChangeScope:
    return ChangeScope(project_ids=scope.project_ids, serve_unverified=scope.serve_unverified)


@pages.get("/scopes/{scope}", audience="admin")
async def scope_page(visit: Visit) -> web.Response:
    scope = await visit.read(scopes.get_scope, visit.params["scope"])
    problem = None
    try:
        change = merged(_choices(scope), visit.query, visit.zone)
    except Conflict:
        change = _choices(scope)
        problem = "Someone else has just changed its projects. They are as shown: choose again."
    wanted = EnableScope.model_validate({"ref": scope.ref, **change.model_dump(exclude_none=True)})
    return await visit.render(
        "sources/scope.html",
        scope=scope,
        wanted=wanted,
        exposure=await visit.read(scopes.exposure, scope.name, scope.url, wanted.project_ids),
        problem=problem,
        saved=_choices(scope),
        **await _about(visit, scope.connection_id),
    )


@pages.post("/scopes/{scope}/edit", audience="admin")
async def change(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor) -> ScopeView:
        scope = scopes.locked_scope(tx, actor, visit.params["scope"])
        return scopes.change_scope(tx, actor, scope.id, visit.over(_choices(scope)))

    scope = await visit.write(save)
    return visit.done(f"/connections/{scope.connection_id}", "Saved.")


@pages.post("/scopes/{scope}/disable", audience="admin")
async def disable(visit: Visit) -> web.Response:
    await visit.write(scopes.disable_scope, visit.params["scope"])
    return visit.back("/connections", "Disabled. Nothing in it is served any more.")


@pages.get("/connections/{connection}/diagnostics", audience="admin")
async def diagnostics_page(visit: Visit) -> web.Response:
    context = await _about(visit, visit.params["connection"])

    def load(db: Db) -> dict[str, Any]:
        found = diagnostics.diagnose(
            db, sources_of(visit.hub), visit.actor, context["connection"].id
        )
        return preview_choices(db, visit) | {"found": found}

    context |= await visit.hub.store.read_long(load)
    return await visit.render("sources/diagnostics.html", **context)


@pages.post("/connections/{connection}/diagnostics/test", audience="admin")
async def run_test(visit: Visit) -> web.Response:
    connection_id = visit.params["connection"]
    report = await diagnostics.run_test(sources_of(visit.hub), visit.actor, connection_id)
    return visit.show_once(f"/connections/{connection_id}/diagnostics", report)


@pages.get("/connections/{connection}/diagnostics/download", audience="admin")
async def download(visit: Visit) -> web.Response:
    sources, connection_id = sources_of(visit.hub), visit.params["connection"]
    report = await visit.hub.store.read_long(
        lambda db: diagnostics.shareable_report(db, sources, visit.actor, connection_id)
    )
    return web.Response(body=report, headers=diagnostics.REPORT_HEADERS)


@pages.post("/source-collections/{collection}/sync", audience="admin")
async def sync_now(visit: Visit) -> web.Response:
    collection = await visit.write(diagnostics.sync_now, visit.params["collection"])
    return visit.done(f"/connections/{collection.connection_id}/diagnostics", "Syncing.")


@pages.post("/source-documents/{document}/allow", audience="admin")
async def allow(visit: Visit) -> web.Response:
    allowed = visit.form(AllowUnverified).allowed
    document = await diagnostics.allow_unverified(
        sources_of(visit.hub), visit.actor, visit.params["document"], allowed
    )
    message = "It is served now." if allowed else "It is withheld again."
    return visit.done(f"/connections/{document.connection_id}/diagnostics", message)
