"""Connections to outside services. Each kind's form is made from its models."""

from typing import Any

from aiohttp import web

from hub.control_plane import connections
from hub.control_plane.access import missing
from hub.control_plane.connections import ConnectionKind
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.connections import ConnectionChange, NewConnection
from hub.web import forms
from hub.web.edits import edited, refuse_overwriting
from hub.web.routing import ConnectionLook, Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav("Connections", "/connections", icon="plug", order=40, audience="admin")


def _kind(visit: Visit, name: str) -> ConnectionKind:
    if name not in visit.hub.connection_kinds:
        raise missing("kind of connection")
    return visit.hub.connection_kinds[name]


def _looks(visit: Visit) -> dict[str, ConnectionLook]:
    return dict.fromkeys(visit.hub.connection_kinds, ConnectionLook()) | visit.site.connection_looks


def _filled_in(visit: Visit, kind: ConnectionKind, part: str) -> dict[str, Any]:
    """A pasted password often brings a space with it."""
    values = forms.read_fields(getattr(kind, part), visit.posted, visit.zone, f"{part}.")
    return {
        name: value.strip() if isinstance(value, str) else value
        for name, value in values.items()
        if value not in ("", None)
    }


@pages.get("/connections", audience="admin")
async def connections_page(visit: Visit) -> web.Response:
    query = visit.filters(PageQuery, limit=MAX_PAGE_SIZE)
    return await visit.render(
        "connections/list.html",
        connections=await visit.read(connections.list_connections, query),
        kinds=visit.hub.connection_kinds,
        looks=_looks(visit),
    )


@pages.get("/connections/new/{kind}", audience="admin")
async def new_connection_page(visit: Visit) -> web.Response:
    kind = _kind(visit, visit.params["kind"])
    return await visit.render("connections/new.html", kind=kind, look=_looks(visit)[kind.name])


@pages.post("/connections/new/{kind}", audience="admin")
async def connect(visit: Visit) -> web.Response:
    kind = _kind(visit, visit.params["kind"])
    new = visit.form(
        NewConnection,
        kind=kind.name,
        config=_filled_in(visit, kind, "config"),
        secrets=_filled_in(visit, kind, "secrets"),
    )
    save = await connections.prepare_connection(visit.hub, visit.actor, new)
    connection = await visit.hub.store.write(save)
    return visit.done(f"/connections/{connection.id}", f"{kind.label} is connected.")


@pages.get("/connections/{connection}", audience="admin")
async def connection_page(visit: Visit) -> web.Response:
    connection = await visit.read(connections.get_connection, visit.params["connection"])
    return await visit.render(
        "connections/connection.html",
        connection=connection,
        kind=_kind(visit, connection.kind),
        panels=await visit.panels("connection", connection),
    )


@pages.post("/connections/{connection}/edit", audience="admin")
async def change(visit: Visit) -> web.Response:
    connection = await visit.read(connections.get_connection, visit.params["connection"])
    kind = _kind(visit, connection.kind)
    parts = {}
    if any(name.startswith("config.") for name in edited(visit.posted)):
        parts["config"] = _filled_in(visit, kind, "config")
    if secrets := _filled_in(visit, kind, "secrets"):
        parts["secrets"] = secrets
    edit = visit.changes(ConnectionChange, **parts)
    # The settings are saved whole, so even one that this person left alone may clash.
    replaced = {
        f"config.{name}": was for name, was in connection.config.items() if "config" in parts
    }
    refuse_overwriting(visit.posted, replaced | ({"name": connection.name} if edit.name else {}))
    save = await connections.prepare_change(visit.hub, visit.actor, connection.id, edit)
    await visit.hub.store.write(save)
    return visit.done(f"/connections/{connection.id}", "Tested and saved." if parts else "Saved.")


@pages.post("/connections/{connection}/delete", audience="admin")
async def delete(visit: Visit) -> web.Response:
    await visit.write(connections.delete_connection, visit.params["connection"])
    return visit.done("/connections", "The connection is gone.")
