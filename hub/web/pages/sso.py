"""Signing in through a provider, and linking one to an account."""

from typing import Any

from aiohttp import web

from hub.connectors.sso.flow import SingleSignOn
from hub.control_plane.accounts import identities
from hub.control_plane.actors import Actor
from hub.errors import HubError, RateLimited
from hub.protocol.sso import KIND
from hub.store.tables.people import Person
from hub.web.pages.sign_in import enter
from hub.web.routing import Pages
from hub.web.visit import Visit, local_address

pages = Pages()
pages.connection_kind(KIND, icon="key", guide="sso/guide.html")


async def _leave_for_provider(visit: Visit, address: str, linking: Actor | None) -> web.Response:
    url, visit.cookies.sign_on = await visit.hub.service(SingleSignOn).begin(
        visit.caller, visit.params["provider"], address, linking
    )
    return visit.done(url)


@pages.post("/sso/{provider}/start", audience="anyone")
async def start(visit: Visit) -> web.Response:
    wanted = local_address(visit.posted.get("next", "")) or "/"
    return await _leave_for_provider(visit, wanted, None)


@pages.post("/account/sso/{provider}/link")
async def link(visit: Visit) -> web.Response:
    return await _leave_for_provider(visit, "/account", visit.actor)


@pages.get("/sso/{host}/callback", audience="anyone", repeatable=False)
async def callback(visit: Visit) -> web.Response:
    cookie, visit.cookies.sign_on = visit.cookies.sign_on, ""
    try:
        session, address = await visit.hub.service(SingleSignOn).finish(
            visit.caller, cookie, visit.params["host"], visit.query, visit.signed_in
        )
    except RateLimited:
        raise
    except HubError as error:
        response = await visit.render("sso/refused.html", detail=error.detail)
        response.set_status(error.status)
        return response
    if session is None:
        return visit.done(address, "Linked. You can sign in with it from now on.")
    return await enter(visit, session, address)


@pages.post("/account/identities/{identity}/unlink")
async def unlink(visit: Visit) -> web.Response:
    await visit.write(identities.unlink, visit.params["identity"])
    return visit.back("/account", "Unlinked.")


@pages.panel("account", "sso/account.html", order=10)
async def account_panel(visit: Visit, person: Person) -> dict[str, Any] | None:
    providers = await visit.read(lambda db, actor: identities.providers_of(db, actor.org_id))
    if not providers:
        return None
    linked = await visit.read(identities.list_identities, person.id)
    by_issuer = {each.issuer.rstrip("/"): each for each in linked.items}
    return {"providers": [(each, by_issuer.get(each.config["issuer"])) for each in providers]}


@pages.panel("connection", "sso/connection.html")
async def connection_panel(visit: Visit, connection: Any) -> dict[str, Any] | None:
    if connection.kind != KIND:
        return None
    uri = visit.hub.service(SingleSignOn).redirect_uri(connection.config["issuer"])
    return {"provider": connection, "redirect_uri": uri}
