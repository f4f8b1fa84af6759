"""The three ways in (a password, a one-time link, an invitation) and the way out."""

from aiohttp import web

from hub.connectors.sso.flow import offered
from hub.control_plane.accounts import credentials, invitations
from hub.control_plane.accounts.identities import providers_of, require_passwords_allowed
from hub.control_plane.accounts.organizations import get_settings
from hub.control_plane.accounts.passwords import Passwords
from hub.control_plane.actors import system
from hub.protocol.accounts import Joining, SignIn
from hub.store.tables.people import Invitation, Person
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx
from hub.web.routing import Pages
from hub.web.visit import Visit, local_address

pages = Pages()


async def enter(visit: Visit, session: str, address: str) -> web.Response:
    if previous := visit.cookies.session:
        await visit.hub.store.write(lambda tx: credentials.end_session(tx, previous))
    visit.cookies.session = session
    return visit.done(address)


@pages.get("/sign-in", audience="anyone")
async def sign_in_page(visit: Visit) -> web.Response:
    wanted = local_address(visit.query.get("next", "")) or "/"
    if visit.signed_in:
        return visit.done(wanted)
    organization = visit.query.get("organization", "")
    providers = await visit.hub.store.read(lambda db: offered(db, organization))
    return await visit.render("sign_in/password.html", next=wanted, providers=providers)


@pages.post("/sign-in", audience="anyone")
async def sign_in(visit: Visit) -> web.Response:
    session = await visit.hub.service(Passwords).sign_in(visit.caller, visit.form(SignIn))
    return await enter(visit, session, local_address(visit.posted.get("next", "")) or "/")


@pages.get("/sign-in/{token}", audience="anyone", repeatable=False)
async def link_page(visit: Visit) -> web.StreamResponse:
    """It asks for a click, so that a mail scanner or a chat preview can't use the link up.

    None of those can reach a hub without a public address, where a link opened by hand just works.
    """
    headers = visit.request.headers
    by_hand = headers.get("Sec-Fetch-Site") == "none" and "Sec-Purpose" not in headers
    if by_hand and visit.hub.settings.public_url is None:
        return await use_link(visit)
    return await visit.render("sign_in/link.html")


@pages.post("/sign-in/{token}", audience="anyone")
async def use_link(visit: Visit) -> web.Response:
    token = visit.params["token"]
    session = await visit.hub.store.write(lambda tx: credentials.redeem_sign_in_link(tx, token))
    return await enter(visit, session, "/account#password" if "reset" in visit.query else "/")


def _invitation(db: Db, token: str) -> tuple[Invitation, str, list[Connection]]:
    invitation = invitations.open_invitation(db, token)
    providers = [] if invitation.role == "owner" else providers_of(db, invitation.org_id)
    return invitation, get_settings(db, system(invitation.org_id)).name, providers


@pages.get("/join/{token}", audience="anyone")
async def invitation_page(visit: Visit) -> web.Response:
    token = visit.params["token"]
    invitation, name, providers = await visit.hub.store.read(lambda db: _invitation(db, token))
    return await visit.render(
        "sign_in/join.html", invitation=invitation, organization=name, providers=providers, next="/"
    )


@pages.post("/join/{token}", audience="anyone")
async def join(visit: Visit) -> web.Response:
    token, joining = visit.params["token"], visit.form(Joining)
    await visit.hub.store.read(lambda db: invitations.open_invitation(db, token))
    password_hash = await visit.hub.service(Passwords).hash(visit.caller, joining.password)

    def accept(tx: Tx) -> str:
        actor = invitations.accept_invitation(tx, token, joining.name, password_hash)
        require_passwords_allowed(tx, tx.get(Person, actor.id))
        return credentials.start_session(tx, actor, "invitation")

    return await enter(visit, await visit.hub.store.write(accept), "/")


@pages.post("/sign-out")
async def sign_out(visit: Visit) -> web.Response:
    return await enter(visit, "", "/sign-in")
