"""A forgotten password, and an admin's reset of one."""

from aiohttp import web

from hub.control_plane.access import owned
from hub.control_plane.accounts.passwords import reset_password
from hub.orchestration.inbox.password_resets import PasswordResets
from hub.protocol.accounts import Forgotten
from hub.store.tables.people import Person
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()


@pages.get("/forgot-password", audience="anyone")
async def forgotten_page(visit: Visit) -> web.Response:
    return await visit.render("sign_in/forgotten.html")


@pages.post("/forgot-password", audience="anyone")
async def ask(visit: Visit) -> web.Response:
    email = visit.form(Forgotten).email
    await visit.hub.service(PasswordResets).ask(visit.caller, email)
    return visit.done("/forgot-password?asked=1")


@pages.post("/people/{person}/reset-password", audience="admin")
async def reset(visit: Visit) -> web.Response:
    link = await visit.write(reset_password, visit.params["person"], visit.hub.settings.base_url)
    person = await visit.read(owned, Person, visit.params["person"])
    return visit.show_once("/people", (f"Link for {person.name} to choose a new password", link))
