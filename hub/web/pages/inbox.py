"""The Inbox, and the choice of what also reaches a person by e-mail or in chat."""

import asyncio
from typing import Any

from aiohttp import web

from hub.chat.outbound.direct import sending_connections
from hub.connectors.backlog.offers import linked_among
from hub.control_plane import notifications
from hub.control_plane.actors import Actor
from hub.control_plane.overviews import failed_checks
from hub.orchestration import approvals
from hub.orchestration.inbox.decisions import count_inbox, waiting_decisions
from hub.orchestration.inbox.mail import KIND, has_server
from hub.protocol.approvals import Decide
from hub.protocol.base import PageQuery
from hub.store.tables.people import Person
from hub.store.transaction import Tx
from hub.web.pages.backlog import offer_context
from hub.web.pages.proposals import HELPERS
from hub.web.routing import Pages
from hub.web.visit import Visit

# Each costs calls to Jira whenever the page is drawn.
MAX_OFFERS = 5

pages = Pages()
pages.nav("Inbox", "/inbox", icon="inbox", group="work", order=25, key="g i", count=count_inbox)
pages.connection_kind(KIND, icon="mail")


@pages.get("/inbox")
async def inbox_page(visit: Visit) -> web.Response:
    waiting = await visit.read(waiting_decisions)
    submitted = [each.task_id for each in waiting.reviews if each.id]
    linked = await visit.read(lambda db, _: linked_among(db, submitted)) if submitted else []
    offers = await asyncio.gather(*(offer_context(visit, each) for each in linked[:MAX_OFFERS]))
    return await visit.render(
        "inbox/inbox.html",
        waiting=waiting,
        failed=await visit.read(lambda db, _: failed_checks(db, submitted)),
        linked=linked,
        offers=dict(zip(linked, offers, strict=False)),
        notices=await visit.read(notifications.list_notices, visit.filters(PageQuery)),
        helpers=HELPERS,
        topic_of=notifications.topic_of,
    )


@pages.post("/inbox/read")
async def mark_read(visit: Visit) -> web.Response:
    await visit.write(notifications.mark_all_read)
    return visit.done("/inbox")


@pages.post("/approvals/{approval}/decision")
async def decide(visit: Visit) -> web.Response:
    await visit.write(approvals.decide, visit.params["approval"], visit.form(Decide))
    return visit.back("/inbox", "Your decision is recorded.")


@pages.panel("account", "inbox/channels.html")
async def channels_panel(visit: Visit, subject: None) -> dict[str, Any]:
    return {
        "channels": await visit.read(notifications.get_channels),
        "has_server": await visit.read(lambda db, actor: has_server(db, actor.org_id)),
        "has_chat": await visit.read(lambda db, actor: bool(sending_connections(db, actor.org_id))),
    }


@pages.post("/account/channels")
async def set_channels(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor) -> None:
        tx.lock(Person, actor.id)
        notifications.set_channels(tx, actor, visit.over(notifications.get_channels(tx, actor)))

    await visit.write(save)
    return visit.done("/account", "Saved.")
