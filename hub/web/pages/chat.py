"""Chat: installing the app, a project's mirrors, diagnostics, and linking an account."""

import json
from typing import Any

from aiohttp import web
from yarl import URL

from hub.chat import accounts, diagnostics, mirrors, setup
from hub.chat.platforms import LABELS, chat_connection
from hub.chat.slack.manifest import manifest
from hub.control_plane import access
from hub.control_plane.connections import connections_of_kinds
from hub.errors import Invalid, Unavailable
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.chat import (
    ManifestQuery,
    MirrorChange,
    MirrorDraft,
    NewMirror,
    Retrial,
    Skip,
)
from hub.store.tables.people import Project
from hub.store.tables.system import Connection
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.connection_kind("slack", icon="hash", guide="chat/slack_guide.html")
pages.connection_kind("teams", icon="users", guide="chat/teams_guide.html")

EVERYTHING = PageQuery(limit=MAX_PAGE_SIZE)


@pages.get("/chat/slack-app", audience="admin")
async def slack_app_page(visit: Visit) -> web.Response:
    socket_mode = visit.filters(ManifestQuery).socket_mode
    if "socket_mode" not in visit.query:  # Slack calls only an https address.
        socket_mode = not visit.hub.settings.base_url.startswith("https://")
    app = manifest(socket_mode=socket_mode)
    create = URL("https://api.slack.com/apps").with_query(new_app=1, manifest_json=json.dumps(app))
    return await visit.render(
        "chat/slack_app.html",
        section="/connections",
        socket_mode=socket_mode,
        manifest=json.dumps(app, indent=2),
        create_url=str(create),
    )


@pages.panel("connection", "chat/connection.html")
async def connection_panel(visit: Visit, connection: Connection) -> dict[str, Any] | None:
    if connection.kind not in LABELS:
        return None
    mirrored = await visit.hub.store.read(
        lambda db: [
            (one, db.get(Project, one.project_id))
            for one in mirrors.connection_mirrors(db, connection.id)
        ]
    )
    return {
        "connection": connection,
        "report": await visit.read(diagnostics.diagnose, connection.id),
        "mirrored": mirrored,
        "events_url": setup.events_url(visit.hub, connection),
        "manifest": connection.kind == "slack" and setup.slack_manifest(visit.hub, connection),
    }


@pages.get("/connections/{chat_connection}/chat/app", audience="admin", repeatable=False)
async def download_app(visit: Visit) -> web.Response:
    content, headers = await visit.read(setup.app_file, visit.hub, visit.params["chat_connection"])
    return web.Response(body=content, headers=headers)


@pages.get("/connections/{chat_connection}/chat", audience="admin")
async def diagnostics_page(visit: Visit) -> web.Response:
    connection = await visit.read(chat_connection, visit.params["chat_connection"])
    return await visit.render(
        "chat/diagnostics.html",
        connection=connection,
        report=await visit.read(diagnostics.diagnose, connection.id),
    )


def _to_diagnostics(visit: Visit, message: str) -> web.Response:
    return visit.done(f"/connections/{visit.params['chat_connection']}/chat", message)


@pages.post("/connections/{chat_connection}/chat/test", audience="admin")
async def test_again(visit: Visit) -> web.Response:
    await diagnostics.check_again(visit.hub, visit.actor, visit.params["chat_connection"])
    return _to_diagnostics(visit, "The credentials work.")


@pages.post("/connections/{chat_connection}/chat/retry", audience="admin")
async def retry(visit: Visit) -> web.Response:
    await visit.write(
        diagnostics.retry_failures, visit.params["chat_connection"], visit.form(Retrial).failure_id
    )
    return _to_diagnostics(visit, "Trying again.")


@pages.post("/connections/{chat_connection}/chat/skip", audience="admin")
async def skip(visit: Visit) -> web.Response:
    connection = await visit.read(chat_connection, visit.params["chat_connection"])
    await visit.write(diagnostics.skip_failure, connection.id, visit.form(Skip).failure_id)
    return _to_diagnostics(visit, "Skipped.")


@pages.panel("project", "chat/mirrors.html", order=60)
async def mirrors_panel(visit: Visit, project: Project) -> dict[str, Any]:
    connections = await visit.hub.store.read(
        lambda db: connections_of_kinds(db, project.org_id, list(LABELS))
    )
    return {
        "project": project,
        "mirrors": (await visit.read(mirrors.list_mirrors, project.id, EVERYTHING)).items,
        "connections": connections if visit.actor.is_admin else [],
        "labels": LABELS,
        "may_manage": await visit.read(access.is_project_admin, project.id),
    }


@pages.get("/projects/{project}/mirrors/new/{chat_connection}", audience="admin")
async def new_mirror_page(visit: Visit) -> web.Response:
    """Picks a channel, and then says who would be able to read the project there."""
    project = await visit.read(access.visible_project, visit.params["project"])
    draft = visit.filters(MirrorDraft)
    connection = await visit.read(chat_connection, visit.params["chat_connection"])
    context: dict[str, Any] = {"channel": None, "channels": [], "problem": None}
    try:
        if draft.channel:
            channel = await mirrors.look_up_channel(
                visit.hub, visit.actor, connection.id, draft.channel
            )
            context |= {
                "channel": channel,
                "audience": mirrors.audience(connection.kind, channel.private, channel.external),
                "exposures": list(mirrors.exposures(project, channel.external).values()),
            }
        else:
            context["channels"] = await mirrors.list_channels(visit.hub, visit.actor, connection.id)
    except (Invalid, Unavailable) as problem:
        context["problem"] = problem.detail
    return await visit.render(
        "chat/new_mirror.html",
        section=f"/projects/{project.key}",
        project=project,
        connection=connection,
        **context,
    )


@pages.post("/projects/{project}/mirrors", audience="admin")
async def add_mirror(visit: Visit) -> web.Response:
    project = await visit.read(access.visible_project, visit.params["project"])
    save = await mirrors.prepare_mirror(visit.hub, visit.actor, project.id, visit.form(NewMirror))
    mirror = await visit.hub.store.write(save)
    return visit.done(
        f"/projects/{project.key}/settings#chat", f"Mirrored to {mirror.channel_name}."
    )


@pages.post("/mirrors/{mirror}")
async def change_mirror(visit: Visit) -> web.Response:
    await visit.write(mirrors.change_mirror, visit.params["mirror"], visit.form(MirrorChange))
    return visit.back("/projects", "Saved.")


@pages.post("/mirrors/{mirror}/delete")
async def delete_mirror(visit: Visit) -> web.Response:
    await visit.write(mirrors.delete_mirror, visit.params["mirror"])
    return visit.back("/projects", "The mirror is gone.")


@pages.get("/account/chat/link/{offer}")
async def link_page(visit: Visit) -> web.Response:
    token = visit.params["offer"]
    offer, connection = await visit.read(accounts.read_offer, visit.hub, token)
    return await visit.render("chat/link.html", token=token, offer=offer, connection=connection)


@pages.post("/account/chat/link/{offer}")
async def link(visit: Visit) -> web.Response:
    await visit.write(accounts.link_account, visit.hub, visit.params["offer"])
    return visit.done("/account#chat-accounts", "Linked. Write your message again to pass it on.")


@pages.panel("account", "chat/accounts.html", order=60)
async def accounts_panel(visit: Visit, _subject: object) -> dict[str, Any] | None:
    linked = (await visit.read(accounts.list_accounts, EVERYTHING)).items
    return {"accounts": linked} if linked else None


@pages.post("/account/chat/{chat_account}/delete")
async def unlink(visit: Visit) -> web.Response:
    await visit.write(accounts.unlink_account, visit.params["chat_account"])
    return visit.back("/account", "Unlinked.")
