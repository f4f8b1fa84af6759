"""The notifications that people asked to get in chat, as direct messages from the bot."""

from hub.chat.accounts import linked_chat_user, member_for
from hub.chat.deliveries import not_holding_the_thread, only_looking, queue_message
from hub.chat.outbound.once import Poster
from hub.chat.outbound.wording import label
from hub.chat.platform import ChatUser, Link, Note, Platform
from hub.chat.platforms import LABELS, is_chat_on, note_traffic
from hub.control_plane.connections import connections_of_kinds
from hub.control_plane.hub import Hub
from hub.control_plane.notifications import still_to_send
from hub.store.outbox import Delivery, Settle
from hub.store.tables.people import Person
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

# Short enough for one Slack message even if every character has to be escaped.
MAX_TEXT_CHARS = 400


def sending_connections(db: Db, org_id: str) -> list[Connection]:
    return connections_of_kinds(db, org_id, list(LABELS)) if is_chat_on(db, org_id) else []


async def queue_direct_messages(delivery: Delivery) -> Settle:
    """One for each workspace or tenant, so that one's outage neither delays nor repeats another."""

    def queue(tx: Tx) -> None:
        for connection in sending_connections(tx, delivery.org_id):
            stream = f"{delivery.stream}:{connection.id}"
            queue_message(
                tx, delivery.org_id, connection.id, stream, "chat.direct", delivery.payload
            )

    return queue


async def send_direct_message(
    hub: Hub, poster: Poster, platform: Platform, delivery: Delivery
) -> Settle | None:
    connection_id = delivery.payload["connection_id"]
    found = await hub.store.read(lambda db: still_to_send(db, delivery.payload["notification_id"]))
    if found is None:
        return None
    notification, person = found
    text = " ".join(label(notification.text).split())
    note = Note(
        call=text if len(text) <= MAX_TEXT_CHARS else text[: MAX_TEXT_CHARS - 1] + "…",
        link=Link("Open in hub", hub.settings.base_url + notification.path),
    )
    with not_holding_the_thread():
        with only_looking():
            if (user := await _chat_user(hub, platform, connection_id, person)) is None:
                return None
            place = await platform.direct_place(user)
        await poster.post(platform, delivery, place, note, delivery.id)
    return lambda tx: note_traffic(tx, connection_id, "last_message_at")


async def _chat_user(
    hub: Hub, platform: Platform, connection_id: str, person: Person
) -> ChatUser | None:
    linked = await hub.store.read(lambda db: linked_chat_user(db, connection_id, person.id))
    if (user := linked or await platform.user_by_email(person.email)) is None:
        return None
    # The account with this person's address may have been linked to another member.
    member = await hub.store.read(
        lambda db: member_for(db, db.get(Connection, connection_id), user)
    )
    return user if member and member.id == person.id else None
