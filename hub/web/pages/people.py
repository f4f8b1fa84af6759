"""The organization's people, and invitations to join it."""

from aiohttp import web

from hub.control_plane.access import owned
from hub.control_plane.accounts import invitations
from hub.control_plane.accounts.credentials import create_sign_in_link
from hub.control_plane.accounts.identities import all_identities
from hub.control_plane.accounts.people import all_people, change_person
from hub.protocol.accounts import NewInvitation, PersonChange
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.store.tables.identities import Identity
from hub.store.tables.people import Person
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav("People", "/people", icon="users", order=60)


@pages.get("/people")
async def people_page(visit: Visit) -> web.Response:
    invited = None
    linked: dict[str, list[Identity]] = {}
    if visit.actor.is_admin:
        for each in await visit.read(lambda db, actor: all_identities(db, actor.org_id)):
            linked.setdefault(each.person_id, []).append(each)
        query = visit.filters(PageQuery, limit=MAX_PAGE_SIZE)
        invited = await visit.read(invitations.list_invitations, query)
    people = await visit.read(lambda db, actor: all_people(db, actor.org_id))
    return await visit.render(
        "organization/people.html", people=people, invited=invited, identities=linked
    )


@pages.post("/invitations", audience="admin")
async def invite(visit: Visit) -> web.Response:
    base_url = visit.hub.settings.base_url
    invitation = await visit.write(invitations.invite, visit.form(NewInvitation), base_url)
    return visit.show_once("/people", (f"Invitation for {invitation.email}", invitation))


@pages.post("/invitations/{invitation}/revoke", audience="admin")
async def revoke_invitation(visit: Visit) -> web.Response:
    await visit.write(invitations.revoke_invitation, visit.params["invitation"])
    return visit.done("/people", "The invitation no longer works.")


@pages.post("/people/{person}/edit", audience="admin")
async def change(visit: Visit) -> web.Response:
    person = await visit.write(change_person, visit.params["person"], visit.form(PersonChange))
    standing = f"now has the {person.role} role" if person.active else "is deactivated"
    return visit.done("/people", f"{person.name} {standing}.")


@pages.post("/people/{person}/sign-in-link", audience="admin")
async def sign_in_link(visit: Visit) -> web.Response:
    link = await visit.write(
        create_sign_in_link, visit.params["person"], visit.hub.settings.base_url
    )
    person = await visit.read(owned, Person, visit.params["person"])
    return visit.show_once("/people", (f"One-time sign-in link for {person.name}", link))
